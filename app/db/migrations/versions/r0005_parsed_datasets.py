"""A second blob for a dataset, for its parsed table. Existing datasets are read from the first."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    # Alembic adds a foreign key to a table of SQLite only by copying the table.
    op.execute(
        "ALTER TABLE datasets ADD COLUMN parsed_blob_id VARCHAR(40) "
        "CONSTRAINT fk_datasets_parsed_blob_id REFERENCES blobs (id)"
    )
