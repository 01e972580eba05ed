"""Blobs, datasets, jobs, models, evaluations and workers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _create_resource(table: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        sa.Column("sequence", sa.Integer, nullable=False),
        sa.Column("id", sa.String(40), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *columns,
        sa.PrimaryKeyConstraint("sequence", name=f"pk_{table}"),
        sa.UniqueConstraint("id", name=f"uq_{table}_id"),
    )


def _blob_id(table: str, on_delete: str | None = None) -> sa.Column[str]:
    key = sa.ForeignKey("blobs.id", name=f"fk_{table}_blob_id", ondelete=on_delete)
    return sa.Column("blob_id", sa.String(40), key, nullable=False)


def upgrade() -> None:
    op.create_table(
        "blobs",
        sa.Column("id", sa.String(40), nullable=False),
        sa.Column("staged_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id", name="pk_blobs"),
    )
    op.create_table(
        "blob_chunks",
        _blob_id("blob_chunks", on_delete="CASCADE"),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("blob_id", "position", name="pk_blob_chunks"),
    )
    _create_resource(
        "datasets",
        sa.Column("name", sa.String, nullable=False),
        sa.Column("size_bytes", sa.BigInteger, nullable=False),
        sa.Column("sha256", sa.String(64), nullable=False),
        sa.Column("read_as", sa.JSON, nullable=False),
        sa.Column("profile", sa.JSON, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        _blob_id("datasets"),
    )
    _create_resource(
        "jobs",
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("idempotency_key", sa.String(255)),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("progress", sa.JSON),
        sa.Column("model_id", sa.String(40)),
        sa.Column("error", sa.JSON),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.UniqueConstraint("idempotency_key", name="uq_jobs_idempotency_key"),
    )
    op.create_index("ix_jobs_status", "jobs", ["status"])
    op.create_table(
        "model_names",
        sa.Column("name", sa.String(100), nullable=False),
        sa.Column("last_version", sa.Integer, nullable=False),
        sa.Column("live_version", sa.Integer),
        sa.PrimaryKeyConstraint("name", name="pk_model_names"),
    )
    _create_resource(
        "models",
        sa.Column(
            "name", sa.String(100), sa.ForeignKey("model_names.name", name="fk_models_name"), nullable=False
        ),
        sa.Column("version", sa.Integer, nullable=False),
        _blob_id("models"),
        sa.Column(
            "validation_blob_id",
            sa.String(40),
            sa.ForeignKey("blobs.id", name="fk_models_validation_blob_id"),
        ),
        sa.Column("report", sa.JSON, nullable=False),
        sa.UniqueConstraint("name", "version", name="uq_models_name"),
    )
    model_key = sa.ForeignKey("models.id", name="fk_evaluations_model_id", ondelete="CASCADE")
    _create_resource(
        "evaluations",
        sa.Column("model_id", sa.String(40), model_key, nullable=False),
        sa.Column("dataset_id", sa.String(40), nullable=False),
        sa.Column("metrics", sa.JSON, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
    )
    op.create_index("ix_evaluations_model_id", "evaluations", ["model_id"])
    op.create_table(
        "workers",
        sa.Column("id", sa.String(40), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
