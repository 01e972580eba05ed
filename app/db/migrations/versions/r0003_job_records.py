"""A digest of each job's request, and the histogram of fit times."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("request_digest", sa.String(64)))
    op.create_table(
        "fit_times",
        sa.Column("bound", sa.Double, nullable=False),
        sa.Column("fits", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("bound", name="pk_fit_times"),
    )
