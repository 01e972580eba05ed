"""Reads and deletes datasets."""

from collections.abc import Iterable

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.abridging import for_list
from app.datasets.schemas import Dataset
from app.datasets.tables import DatasetRow
from app.db import blobs
from app.db.engine import Database
from app.db.pages import Page, PageRequest, read_page
from pnpe.data import ParsedTable
from pnpe.tables.options import Expected, Limits, ReadAs
from pnpe.tables.profile import ColumnProfile, Profile
from pnpe.tables.reading import read_table
from pnpe.tables.stored import read_stored
from pnpe.tables.table import Table

_LISTED_INDICES = 1000


def get(database: Database, dataset_id: str) -> Dataset:
    with database.transaction() as session:
        return describe(DatasetRow.get(session, dataset_id))


def list_page(database: Database, request: PageRequest) -> Page[Dataset]:
    def listed(row: DatasetRow) -> Dataset:
        return for_list(describe(row)) if row.abridged is None else Dataset.model_validate(row.abridged)

    return read_page(database, DatasetRow, request, listed, unread=[DatasetRow.profile])


def load_profile(database: Database, dataset_id: str) -> tuple[str, Profile]:
    """The dataset's name and profile."""
    with database.transaction() as session:
        row = DatasetRow.get(session, dataset_id)
    return row.name, Profile.model_validate(row.profile)


def load(database: Database, dataset_id: str) -> ParsedTable:
    with database.transaction() as session:
        row = DatasetRow.get(session, dataset_id)
    read_as = ReadAs.model_validate(row.read_as)

    def read(expected: Expected | None = None) -> Table:
        return read_table(read_blob(database, dataset_id, row.blob_id), read_as, Limits(), expected)

    parsed_id = row.parsed_blob_id
    table = read_stored(read_blob(database, dataset_id, parsed_id), read_as) if parsed_id else read()
    return ParsedTable(table, row.id, Profile.model_validate(row.profile), read if read_as.guessed else None)


def read_to_score(database: Database, dataset_id: str, expected: Expected) -> Table:
    """From the file itself, whose cells and form the answer repeats."""
    with database.transaction() as session:
        row = DatasetRow.get(session, dataset_id)
    data = read_blob(database, dataset_id, row.blob_id)
    return read_table(data, ReadAs.model_validate(row.read_as), Limits(), expected)


def read_blob(database: Database, dataset_id: str, blob_id: str) -> bytes:
    with database.transaction() as session:
        if data := blobs.read(session, blob_id):
            return data
    raise DatasetRow.not_found(dataset_id)


def hold(session: Session, dataset_ids: Iterable[str]) -> None:
    """Keeps the datasets from being deleted until the session commits the job that needs them."""
    for dataset_id in dataset_ids:
        held = select(DatasetRow.id).where(DatasetRow.id == dataset_id).with_for_update(read=True)
        if session.scalar(held) is None:
            raise DatasetRow.not_found(dataset_id)


def remove(session: Session, dataset_id: str) -> None:
    row = DatasetRow.get(session, dataset_id)
    session.execute(delete(DatasetRow).where(DatasetRow.id == row.id))
    blobs.keep(session, row.blob_id)  # for its lock: of two that share it and go at once, one must be last
    is_shared = session.scalar(select(DatasetRow.id).where(DatasetRow.blob_id == row.blob_id).limit(1))
    blobs.remove(session, None if is_shared else row.blob_id, row.parsed_blob_id)


def describe(row: DatasetRow, profile: Profile | None = None) -> Dataset:
    profile = profile or Profile.model_validate(row.profile)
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
