"""The stored counts, to which every API process adds."""

import zlib
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
from sqlalchemy import delete, func, select, update
from sqlalchemy.exc import IntegrityError

from app.db.base import now
from app.db.engine import Database, insert
from app.drift.tables import TrafficRow
from app.models.tables import ModelRow

USUAL_HOURS, KEPT_HOURS = 24, 30 * 24


def hour_of(hours_ago: int = 0) -> datetime:
    return now().replace(minute=0, second=0, microsecond=0) - timedelta(hours=hours_ago)


def add(database: Database, model_id: str, hour: datetime, counts: np.ndarray) -> None:
    """The counts of a model that was deleted meanwhile are dropped."""
    key = TrafficRow.model_id == model_id, TrafficRow.hour == hour
    with suppress(IntegrityError), database.transaction() as session:
        # It changes nothing in a row that exists, but locks it, on either database.
        locking = insert(session, TrafficRow).values(model_id=model_id, hour=hour, counts=b"")
        locking = locking.on_conflict_do_update(index_elements=["model_id", "hour"], set_={"hour": hour})
        if stored := session.scalar(locking.returning(TrafficRow.counts)):
            counts = counts + _unpacked(stored)
        packed = zlib.compress(counts.astype("<i8").tobytes(), 1)
        session.execute(update(TrafficRow).where(*key).values(counts=packed))


def forget_old(database: Database) -> None:
    with database.transaction() as session:
        session.execute(delete(TrafficRow).where(TrafficRow.hour < hour_of(KEPT_HOURS)))


def total(database: Database, model_id: str, since: datetime, size: int) -> np.ndarray:
    wanted = select(TrafficRow.counts).where(TrafficRow.model_id == model_id, TrafficRow.hour >= since)
    with database.transaction() as session:
        return sum(map(_unpacked, session.scalars(wanted)), np.zeros(size, np.int64))


def latest_models(database: Database, since: datetime, most: int) -> list[tuple[str, str, int]]:
    """The id, name and version of those with traffic. The ones that were used last come first."""
    columns = ModelRow.id, ModelRow.name, ModelRow.version
    used = select(*columns).join(TrafficRow).where(TrafficRow.hour >= since).group_by(*columns)
    ordered = used.order_by(func.max(TrafficRow.hour).desc(), func.max(ModelRow.sequence).desc())
    with database.transaction() as session:
        return list(session.execute(ordered.limit(most)).tuples())


def _unpacked(stored: bytes) -> np.ndarray:
    return np.frombuffer(zlib.decompress(stored), "<i8")
