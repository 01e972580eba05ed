"""Files in the database, written a chunk at a time so that no transaction holds up other writers."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from sqlalchemy import ForeignKey, String, delete, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column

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
def staged(database: Database, data: bytes) -> Iterator[str]:
    """Writes a blob, and removes it again unless the block commits a call of `keep`."""
    blob_id = new_id("blob")
    with database.transaction() as session:
        session.add(BlobRow(id=blob_id, staged_at=now()))
    try:
        for position, start in enumerate(range(0, len(data), CHUNK_BYTES)):
            with database.transaction() as session:
                session.add(
                    ChunkRow(blob_id=blob_id, position=position, data=data[start : start + CHUNK_BYTES])
                )
        yield blob_id
    finally:
        with suppress(*OUTAGES), database.transaction() as session:  # or else `remove_abandoned` does
            session.execute(delete(BlobRow).where(BlobRow.id == blob_id, BlobRow.staged_at.is_not(None)))


def keep(session: Session, *blob_ids: str | None) -> None:
    session.execute(update(BlobRow).where(BlobRow.id.in_(blob_ids)).values(staged_at=None))


def read(session: Session, blob_id: str) -> bytes:
    """The blob's bytes; none if it has been removed."""
    chunks = select(ChunkRow.data).where(ChunkRow.blob_id == blob_id).order_by(ChunkRow.position)
    return b"".join(session.scalars(chunks))


def remove(session: Session, *blob_ids: str | None) -> None:
    session.execute(delete(BlobRow).where(BlobRow.id.in_(blob_ids)))


def give_space_back(database: Database) -> None:
    """SQLite's file shrinks when its log is written back. PostgreSQL's autovacuum needs no telling."""
    if database.is_sqlite:
        with suppress(*OUTAGES), database.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def remove_abandoned(database: Database) -> None:
    """Frees what killed processes left staged."""
    with database.transaction() as session:
        session.execute(delete(BlobRow).where(BlobRow.staged_at < now() - ABANDONED_AFTER))
