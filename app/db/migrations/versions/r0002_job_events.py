"""The history of each job, and the worker that has it."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("last_event", sa.Integer, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("run_id", sa.String(40)))
    job_key = sa.ForeignKey("jobs.id", name="fk_job_events_job_id", ondelete="CASCADE")
    op.create_table(
        "job_events",
        sa.Column("job_id", sa.String(40), job_key, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("name", sa.String(16), nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("job_id", "number", name="pk_job_events"),
    )
