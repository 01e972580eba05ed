"""Which trainers are alive: those with a row. DBOS does not notice a dead one by itself."""

from datetime import datetime, timedelta
from time import monotonic

from sqlalchemy import String, delete, func, or_, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.db.base import Base
from app.db.engine import Database, insert

BEAT_SECONDS = 1.0
SILENCE_SECONDS = 5.0


class WorkerRow(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(String(40), primary_key=True)
    seen_at: Mapped[datetime | None]  # by the database's clock


class Pulse:
    """Beats for some trainers, and strikes off those that nobody beats for."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_beat = self._in_touch_since = monotonic()

    def beat(self, trainer_ids: list[str]) -> None:
        with self._database.transaction() as session:
            cutoff = session.execute(select(func.now())).scalar_one() - timedelta(seconds=SILENCE_SECONDS)
            for trainer_id in trainer_ids:
                row = insert(session, WorkerRow).values(id=trainer_id, seen_at=func.now())
                session.execute(
                    row.on_conflict_do_update(index_elements=["id"], set_={"seen_at": func.now()})
                )
        # After an outage everybody looks silent. Silence counts only while a beat could have got through.
        moment = monotonic()
        if moment - self._last_beat > SILENCE_SECONDS / 2:
            self._in_touch_since = moment
        self._last_beat = moment
        if moment - self._in_touch_since > SILENCE_SECONDS:
            with self._database.transaction() as session:
                silent = or_(WorkerRow.seen_at.is_(None), WorkerRow.seen_at < cutoff)
                session.execute(delete(WorkerRow).where(silent))


def leave(session: Session, trainer_id: str) -> None:
    session.execute(delete(WorkerRow).where(WorkerRow.id == trainer_id))


def alive(database: Database) -> set[str]:
    with database.transaction() as session:
        return set(session.scalars(select(WorkerRow.id)))
