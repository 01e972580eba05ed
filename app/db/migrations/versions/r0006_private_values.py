"""Held-out cells go with their datasets, and reports lose the values of the columns that are not used.

A model's file of held-out rows is replaced by one of places, labels and predictions. The old file is kept
beside it only if its datasets are all still there.
"""

import csv
import gzip
import io
import re
import sys
import uuid
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_CHUNK_BYTES = 4 << 20
_KEPT_OUTPUTS = ("prediction", "correct", "residual", "row")

_blobs = sa.table("blobs", sa.column("id"))
_chunks = sa.table(
    "blob_chunks", sa.column("blob_id"), sa.column("position"), sa.column("data", sa.LargeBinary)
)
_datasets = sa.table("datasets", sa.column("id"))
_models = sa.table("models", sa.column("id"), sa.column("validation_blob_id"), sa.column("report", sa.JSON))


def upgrade() -> None:
    blob_key = sa.ForeignKey("blobs.id", name="fk_held_out_cells_blob_id", ondelete="CASCADE")
    cells = op.create_table(
        "held_out_cells",
        sa.Column("blob_id", sa.String(40), blob_key, nullable=False),
        sa.Column("dataset_id", sa.String(40), nullable=False),
        sa.Column("model_id", sa.String(40), nullable=False),
        sa.PrimaryKeyConstraint("blob_id", "dataset_id", name="pk_held_out_cells"),
    )
    for column in ("dataset_id", "model_id"):
        op.create_index(f"ix_held_out_cells_{column}", "held_out_cells", [column])

    connection = op.get_bind()
    datasets = set(connection.scalars(sa.select(_datasets.c.id)))
    for model_id, old_id in connection.execute(sa.select(_models.c.id, _models.c.validation_blob_id)).all():
        is_this = _models.c.id == model_id
        report = connection.execute(sa.select(_models.c.report).where(is_this)).scalar_one()
        for summary in report.get("feature_summaries", ()):
            if not summary["used"]:
                summary.update(typical=None, levels=[], min=None, max=None)
        new_id = old_id and _store(_without_cells(_load(old_id), report["request"].get("target")))
        connection.execute(_models.update().where(is_this).values(report=report, validation_blob_id=new_id))
        if old_id is None:
            continue
        if (sources := _sources(report["request"])) <= datasets:
            op.bulk_insert(
                cells, [{"blob_id": old_id, "dataset_id": each, "model_id": model_id} for each in sources]
            )
        else:
            connection.execute(_blobs.delete().where(_blobs.c.id == old_id))


def _sources(request: dict[str, Any]) -> set[str]:
    ids = request.get("test_dataset_id") or request["dataset_id"]
    return {ids} if isinstance(ids, str) else set(ids)


def _without_cells(packed: bytes, target: str | None) -> bytes:
    output, limit = io.BytesIO(), csv.field_size_limit(sys.maxsize)
    with (
        gzip.open(io.BytesIO(packed), "rt", encoding="utf-8", newline="") as old,
        gzip.open(output, "wt", compresslevel=1, encoding="utf-8", newline="") as new,
    ):
        rows, writer = csv.reader(old), csv.writer(new)
        header = next(rows)
        places = _label_place(header[: header.index("prediction")], target)
        places += [
            place
            for place in range(header.index("prediction"), len(header))
            if header[place] in _KEPT_OUTPUTS
        ]
        writer.writerow([header[place] for place in places])
        writer.writerows([row[place] for place in places] for row in rows)
    csv.field_size_limit(limit)
    return output.getvalue()


def _label_place(names: list[str], target: str | None) -> list[int]:
    """The file may have put a prefix on the name, and a test set may spell it otherwise."""

    def folded(name: str) -> str:
        return re.sub(r"[\W_]", "", name).casefold()

    if target is None:
        return []
    if target in names:
        return [names.index(target)]
    alike = [
        place
        for place, name in enumerate(names)
        if name == f"input_{target}" or folded(name) == folded(target)
    ]
    return alike if len(alike) == 1 else []


def _load(blob_id: str) -> bytes:
    chunks = sa.select(_chunks.c.data).where(_chunks.c.blob_id == blob_id).order_by(_chunks.c.position)
    return b"".join(op.get_bind().scalars(chunks))


def _store(data: bytes) -> str:
    blob_id = f"blob_{uuid.uuid4().hex}"
    op.execute(_blobs.insert().values(id=blob_id))
    for position, start in enumerate(range(0, len(data), _CHUNK_BYTES)):
        op.execute(
            _chunks.insert().values(
                blob_id=blob_id, position=position, data=data[start : start + _CHUNK_BYTES]
            )
        )
    return blob_id
