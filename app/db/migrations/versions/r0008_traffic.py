"""Counts of the rows that each model is asked about, by the hour."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "traffic",
        sa.Column(
            "model_id",
            sa.String(40),
            sa.ForeignKey("models.id", ondelete="CASCADE", name="fk_traffic_model_id"),
        ),
        sa.Column("hour", sa.DateTime(timezone=True), index=True),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("model_id", "hour", name="pk_traffic"),
    )
