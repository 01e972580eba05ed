"""A model's held-out rows, as two gzipped CSV files.

One has each row's place, label and prediction, and lasts as long as the model. The other has the rows' own
cells too, and goes with the first of their datasets to be deleted. Deleting thus needs no room and no time.
"""

import gzip
import io
from collections.abc import Iterable, Iterator

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.db import blobs
from app.models.tables import HeldOutCellsRow, ModelRow
from pnpe.errors import NotFound


def keep_cells(session: Session, model_id: str, blob_id: str, dataset_ids: Iterable[str]) -> None:
    blobs.keep(session, blob_id)
    session.add_all(
        HeldOutCellsRow(blob_id=blob_id, dataset_id=dataset_id, model_id=model_id)
        for dataset_id in dataset_ids
    )


def remove_cells_from(session: Session, dataset_id: str) -> None:
    blobs.remove(session, *_blob_ids(session, HeldOutCellsRow.dataset_id == dataset_id))


def remove(session: Session, model: ModelRow) -> None:
    blobs.remove(session, model.validation_blob_id, *_blob_ids(session, HeldOutCellsRow.model_id == model.id))


def read(session: Session, model: ModelRow) -> Iterator[bytes]:
    """The CSV, in pieces."""
    if model.validation_blob_id is None:
        raise NotFound(
            "no_validation",
            "This version has no held-out rows. Train one here, with `validation` above 0.",
        )
    with_cells = _blob_ids(session, HeldOutCellsRow.model_id == model.id)
    packed = (with_cells and blobs.read(session, with_cells[0])) or blobs.read(
        session, model.validation_blob_id
    )
    stream = gzip.GzipFile(fileobj=io.BytesIO(packed))
    return iter(lambda: stream.read(blobs.CHUNK_BYTES), b"")


def _blob_ids(session: Session, condition: ColumnElement[bool]) -> list[str]:
    return list(session.scalars(select(HeldOutCellsRow.blob_id).where(condition)))
