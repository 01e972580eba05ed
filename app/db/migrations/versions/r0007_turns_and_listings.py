"""The order of requests to go live, and what a list shows of a large dataset or model."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for table, column in (
        ("model_names", "last_turn"),
        ("model_names", "live_turn"),
        ("jobs", "promotion_turn"),
    ):
        op.add_column(table, sa.Column(column, sa.Integer, nullable=False, server_default="0"))
    for table in ("datasets", "models"):
        op.add_column(table, sa.Column("abridged", sa.JSON))
