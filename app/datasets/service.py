"""Stores, reads and deletes datasets."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from hashlib import sha256

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.datasets.schemas import Dataset, DatasetOrder
from app.datasets.tables import DatasetRow
from app.db import blobs
from app.db.engine import Database
from app.db.pages import Page, PageRequest, read_page
from app.ids import new_id
from app.settings import Settings
from pnpe.data import ParsedTable
from pnpe.tables.options import Limits, ReadAs
from pnpe.tables.profile import ColumnProfile, Profile, profile_table
from pnpe.tables.reading import read_table
from pnpe.tables.table import Table

MAX_NAME_LENGTH = 255
_LISTED_INDICES = 1000


def create(database: Database, settings: Settings, order: DatasetOrder) -> Dataset:
    """Runs in a reading process."""
    data = order.path.read_bytes()

    def read() -> tuple[Table, Profile]:
        table = read_table(data, order.options, settings.limits)
        return table, profile_table(table)

    with ThreadPoolExecutor(1) as other_core, ExitStack() as stack:
        reading = other_core.submit(read)
        digest = sha256(data).hexdigest()
        if reading.done():
            reading.result()  # an early refusal does not wait for the file to be stored
        blob_id = stack.enter_context(blobs.staged(database, data))
        table, profile = reading.result()
        row = DatasetRow(
            id=new_id("ds"),
            name="".join(filter(str.isprintable, order.name[:MAX_NAME_LENGTH])) or "dataset",
            size_bytes=len(data),
            sha256=digest,
            read_as=table.read_as.model_dump(),
            profile=profile.model_dump(exclude_defaults=True),
            warnings=table.warnings + profile.warnings(),
            blob_id=blob_id,
        )
        with database.transaction() as session:
            blobs.keep(session, blob_id)
            session.add(row)
    return _describe(row)


def get(database: Database, dataset_id: str) -> Dataset:
    with database.transaction() as session:
        return _describe(DatasetRow.get(session, dataset_id))


def list_page(database: Database, request: PageRequest) -> Page[Dataset]:
    return read_page(database, DatasetRow, request, _describe)


def load_profile(database: Database, dataset_id: str) -> tuple[str, Profile]:
    """The dataset's name and profile."""
    with database.transaction() as session:
        row = DatasetRow.get(session, dataset_id)
    return row.name, Profile.model_validate(row.profile)


def load(database: Database, dataset_id: str) -> ParsedTable:
    with database.transaction() as session:
        row = DatasetRow.get(session, dataset_id)
        data = blobs.read(session, row.blob_id)
    if not data:
        raise DatasetRow.not_found(dataset_id)
    read_as = ReadAs.model_validate(row.read_as)
    read = partial(read_table, data, read_as, Limits())
    return ParsedTable(read(), row.id, Profile.model_validate(row.profile), read if read_as.guessed else None)


def hold(session: Session, dataset_ids: Iterable[str]) -> None:
    """Keeps the datasets from being deleted until the session commits the job that needs them."""
    for dataset_id in dataset_ids:
        held = select(DatasetRow.id).where(DatasetRow.id == dataset_id).with_for_update(read=True)
        if session.scalar(held) is None:
            raise DatasetRow.not_found(dataset_id)


def remove(session: Session, dataset_id: str) -> None:
    row = DatasetRow.get(session, dataset_id)
    session.execute(delete(DatasetRow).where(DatasetRow.id == row.id))
    blobs.remove(session, row.blob_id)


def _describe(row: DatasetRow) -> Dataset:
    profile = Profile.model_validate(row.profile)
    indices = [
        ColumnProfile(name=str(index), type="numeric", sparse=True)
        for index in profile.indices[:_LISTED_INDICES]
    ]
    return Dataset(
        id=row.id,
        name=row.name,
        created_at=row.created_at,
        size_bytes=row.size_bytes,
        sha256=row.sha256,
        rows=profile.rows,
        column_count=len(profile.columns) + profile.index_count,
        columns=profile.columns + indices,
        read_as=profile.reported(ReadAs.model_validate(row.read_as)),
        warnings=row.warnings,
    )
