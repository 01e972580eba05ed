"""The database: connections, migrations, blobs and paging."""
