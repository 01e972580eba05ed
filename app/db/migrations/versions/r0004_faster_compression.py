"""PostgreSQL compresses new files with LZ4 where it can, because its default is slow beside a short fit."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_HAS_LZ4 = sa.text("SELECT 'lz4' = ANY(enumvals) FROM pg_settings WHERE name = 'default_toast_compression'")


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "postgresql" and connection.scalar(_HAS_LZ4):
        op.execute("ALTER TABLE blob_chunks ALTER COLUMN data SET COMPRESSION lz4")
