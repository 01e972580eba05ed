"""Stores, reads and deletes datasets."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from hashlib import file_digest
from tempfile import TemporaryFile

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
from pnpe.tables.options import Expected, Limits, ReadAs
from pnpe.tables.profile import ColumnProfile, Profile, parse_table
from pnpe.tables.reading import read_file, read_table
from pnpe.tables.stored import read_stored, write_stored
from pnpe.tables.table import Table

MAX_NAME_LENGTH = 255
_LISTED_INDICES = 1000


def create(database: Database, settings: Settings, order: DatasetOrder) -> Dataset:
    """Runs in a reading process."""

    def read() -> tuple[Table, Profile]:
        return parse_table(read_file(order.path, order.options, settings.limits))

    with ThreadPoolExecutor(1) as other_core, order.path.open("rb") as file, ExitStack() as stack:
        reading = other_core.submit(read)
        digest = file_digest(file, "sha256").hexdigest()
        if reading.done():
            reading.result()  # an early refusal does not wait for the file to be stored
        blob_id = stack.enter_context(blobs.staged(database, file))
        table, profile = reading.result()
        parsed_blob_id = stack.enter_context(_staged_table(database, table))
        row = DatasetRow(
            id=new_id("ds"),
            name="".join(filter(str.isprintable, order.name[:MAX_NAME_LENGTH])) or "dataset",
            size_bytes=order.path.stat().st_size,
            sha256=digest,
            read_as=table.read_as.model_dump(),
            profile=profile.model_dump(exclude_defaults=True),
            warnings=table.warnings + profile.warnings(),
            blob_id=blob_id,
            parsed_blob_id=parsed_blob_id,
        )
        with database.transaction() as session:
            blobs.keep(session, blob_id, parsed_blob_id)
            session.add(row)
    return _describe(row)


@contextmanager
def _staged_table(database: Database, table: Table) -> Iterator[str | None]:
    """None for Parquet in which nothing had to be parsed, since that is as quick to read."""
    if table.read_as.format == "parquet" and not any(column.is_parsed for column in table.columns.values()):
        yield None
        return
    with TemporaryFile() as file:
        write_stored(table, file)
        with blobs.staged(database, file) as blob_id:
            yield blob_id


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
    read_as = ReadAs.model_validate(row.read_as)

    def stored(blob_id: str) -> bytes:
        with database.transaction() as session:
            if data := blobs.read(session, blob_id):
                return data
        raise DatasetRow.not_found(dataset_id)

    def read(expected: Expected | None = None) -> Table:
        return read_table(stored(row.blob_id), read_as, Limits(), expected)

    table = read_stored(stored(row.parsed_blob_id), read_as) if row.parsed_blob_id else read()
    return ParsedTable(table, row.id, Profile.model_validate(row.profile), read if read_as.guessed else None)


def hold(session: Session, dataset_ids: Iterable[str]) -> None:
    """Keeps the datasets from being deleted until the session commits the job that needs them."""
    for dataset_id in dataset_ids:
        held = select(DatasetRow.id).where(DatasetRow.id == dataset_id).with_for_update(read=True)
        if session.scalar(held) is None:
            raise DatasetRow.not_found(dataset_id)


def remove(session: Session, dataset_id: str) -> None:
    row = DatasetRow.get(session, dataset_id)
    session.execute(delete(DatasetRow).where(DatasetRow.id == row.id))
    blobs.remove(session, row.blob_id, row.parsed_blob_id)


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
