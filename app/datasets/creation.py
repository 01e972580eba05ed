"""Makes a dataset of an upload, or of the file that another dataset has."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from hashlib import file_digest
from tempfile import TemporaryFile
from typing import NamedTuple

from pydantic_core import to_json
from sqlalchemy.exc import IntegrityError

from app.abridging import abridge
from app.datasets import service
from app.datasets.schemas import Dataset
from app.datasets.tables import DatasetRow
from app.db import blobs
from app.db.base import now
from app.db.engine import Database
from app.ids import new_id
from app.processes.orders import Context, Order, Receipt
from pnpe.tables.options import ReadOptions
from pnpe.tables.profile import Profile, parse_table
from pnpe.tables.reading import read_file
from pnpe.tables.stored import write_stored
from pnpe.tables.table import Table

MAX_NAME_LENGTH = 255


class _StoredFile(NamedTuple):
    blob_id: str
    sha256: str
    size_bytes: int


class DatasetOrder(Order):
    name: str | None
    options: ReadOptions
    source_id: str | None
    keeps_encoding: bool  # the source's, which is a fact of the bytes and cannot be detected

    def run(self, context: Context) -> Receipt:
        dataset = self._from_input(context) if self.source_id is None else self._from(self.source_id, context)
        context.output.write_bytes(to_json(dataset))
        return Receipt(id=dataset.id)

    def _from_input(self, context: Context) -> Dataset:
        with ThreadPoolExecutor(1) as other_core, context.input.open("rb") as file, ExitStack() as stack:
            reading = other_core.submit(_read, context, self.options)
            digest = file_digest(file, "sha256").hexdigest()
            if reading.done():
                reading.result()  # an early refusal does not wait for the file to be stored
            blob_id = stack.enter_context(blobs.staged(context.database, file))
            stored = _StoredFile(blob_id, digest, context.input.stat().st_size)
            return _add(context.database, self.name or "", stored, *reading.result())

    def _from(self, source_id: str, context: Context) -> Dataset:
        with context.database.transaction() as session:
            source = DatasetRow.get(session, source_id)
        context.input.write_bytes(service.read_blob(context.database, source_id, source.blob_id))
        encoding = source.read_as["encoding"] if self.keeps_encoding else self.options.encoding
        table, profile = _read(context, self.options.model_copy(update={"encoding": encoding}))
        stored = _StoredFile(source.blob_id, source.sha256, source.size_bytes)
        try:
            return _add(context.database, self.name or source.name, stored, table, profile)
        except IntegrityError:  # the file went meanwhile, with the last dataset that had it
            raise DatasetRow.not_found(source_id) from None


def _read(context: Context, options: ReadOptions) -> tuple[Table, Profile]:
    return parse_table(read_file(context.input, options, context.settings.limits))


def _add(database: Database, name: str, file: _StoredFile, table: Table, profile: Profile) -> Dataset:
    row = DatasetRow(
        id=new_id("ds"),
        created_at=now(),
        name="".join(filter(str.isprintable, name[:MAX_NAME_LENGTH])) or "dataset",
        read_as=table.read_as.model_dump(),
        profile=profile.model_dump(exclude_defaults=True),
        warnings=table.warnings + profile.warnings(),
        **file._asdict(),
    )
    dataset = service.describe(row, profile)
    row.abridged = abridge(dataset)
    with _staged_table(database, table) as row.parsed_blob_id, database.transaction() as session:
        blobs.keep(session, row.blob_id, row.parsed_blob_id)
        session.add(row)
    return dataset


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
