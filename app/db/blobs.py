"""Files in the database, written a chunk at a time so that no transaction holds up other writers."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import BinaryIO

from sqlalchemy import ColumnElement, ForeignKey, String, delete, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.db import sqlite
from app.db.base import Base, now
from app.db.engine import Database
from app.db.outages import OUTAGES
from app.ids import new_id

CHUNK_BYTES = 4 << 20
ABANDONED_AFTER = timedelta(hours=1)


class BlobRow(Base):
    __tablename__ = "blobs"

    id: Mapped[str] = mapped_column(String(40), primary_key=True)
    staged_at: Mapped[datetime | None]  # None once a row owns the blob


class ChunkRow(Base):
    __tablename__ = "blob_chunks"

    blob_id: Mapped[str] = mapped_column(ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


@contextmanager
def staged(database: Database, data: bytes | BinaryIO) -> Iterator[str]:
    """Writes a blob, and removes it again unless the block commits a call of `keep`."""
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    blob_id = new_id("blob")
    with database.transaction() as session:
        session.add(BlobRow(id=blob_id, staged_at=now()))
    try:
        for position, start in enumerate(range(0, size, CHUNK_BYTES)):
            chunk = file.read(CHUNK_BYTES)
            with database.transaction() as session:
                # First, for SQLite's write lock: two writers must not both count on the same room.
                session.execute(update(BlobRow).where(BlobRow.id == blob_id).values(staged_at=now()))
                if database.file:  # for all that is left, and for this chunk in the log
                    sqlite.check_room(database.file, size - start + len(chunk))
                session.add(ChunkRow(blob_id=blob_id, position=position, data=chunk))
        yield blob_id
    finally:
        with suppress(*OUTAGES):  # or else `remove_abandoned` does it
            if _remove_staged(database, BlobRow.id == blob_id):
                give_space_back(database)


def keep(session: Session, *blob_ids: str | None) -> None:
    session.execute(update(BlobRow).where(BlobRow.id.in_(blob_ids)).values(staged_at=None))


def read(session: Session, blob_id: str) -> bytes:
    """The blob's bytes; none if it has been removed."""
    chunks = select(ChunkRow.data).where(ChunkRow.blob_id == blob_id).order_by(ChunkRow.position)
    return b"".join(session.scalars(chunks))


def remove(session: Session, *blob_ids: str | None) -> None:
    session.execute(delete(BlobRow).where(BlobRow.id.in_(blob_ids)))


def give_space_back(database: Database) -> None:
    """Call it after a deletion has committed. PostgreSQL's autovacuum needs no telling."""
    if database.file:
        sqlite.shrink(database.file)


def remove_abandoned(database: Database) -> None:
    """Frees what killed processes left staged, and the space that a backup kept from being given back."""
    try:
        _remove_staged(database, BlobRow.staged_at < now() - ABANDONED_AFTER)
    finally:
        if database.file and sqlite.has_slack(database.file):
            sqlite.shrink(database.file)


def _remove_staged(database: Database, which: ColumnElement[bool]) -> bool:
    with database.transaction() as session:
        staged = delete(BlobRow).where(BlobRow.staged_at.is_not(None), which)
        return bool(session.scalars(staged.returning(BlobRow.id)).all())
