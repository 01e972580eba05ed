"""Who is alive. DBOS does not notice a dead worker by itself."""

from datetime import datetime, timedelta

from sqlalchemy import String, delete, func, or_, select
from sqlalchemy.orm import Mapped, mapped_column

from app.db.base import Base
from app.db.engine import Database

BEAT_SECONDS = 1.0
SILENCE = timedelta(seconds=5)


class WorkerRow(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(String(40), primary_key=True)
    seen_at: Mapped[datetime | None]  # by the database's clock; None after an orderly shutdown


def beat(database: Database, worker_id: str) -> None:
    with database.transaction() as session:
        session.merge(WorkerRow(id=worker_id, seen_at=func.now()))


def leave(database: Database, worker_id: str) -> None:
    with database.transaction() as session:
        session.merge(WorkerRow(id=worker_id, seen_at=None))


def silent_workers(database: Database) -> list[str]:
    with database.transaction() as session:
        cutoff = session.execute(select(func.now())).scalar_one() - SILENCE
        silent = or_(WorkerRow.seen_at.is_(None), WorkerRow.seen_at < cutoff)
        return list(session.scalars(select(WorkerRow.id).where(silent)))


def forget(database: Database, worker_ids: list[str]) -> None:
    with database.transaction() as session:
        session.execute(delete(WorkerRow).where(WorkerRow.id.in_(worker_ids)))
