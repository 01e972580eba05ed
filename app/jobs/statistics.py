"""Figures for monitoring. They are in the database, so any API process has those of every worker."""

import math
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.db.base import now
from app.db.engine import Database, insert
from app.jobs.tables import UNFINISHED, FitTimeRow, JobRow

_STATUSES = (*UNFINISHED, "succeeded", "failed", "cancelled")
_BOUNDS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0, math.inf)


class Statistics(NamedTuple):
    jobs: dict[str, int]  # by status
    longest_wait: float
    fits_within: dict[float, int]  # by seconds
    fit_seconds: float


def count_fit(session: Session, seconds: float) -> None:
    bound = next(bound for bound in _BOUNDS if seconds <= bound)
    one_more = {"fits": FitTimeRow.fits + 1, "seconds": FitTimeRow.seconds + seconds}
    first = insert(session, FitTimeRow).values(bound=bound, fits=1, seconds=seconds)
    session.execute(first.on_conflict_do_update(index_elements=["bound"], set_=one_more))


def read(database: Database) -> Statistics:
    with database.transaction() as session:
        counts = session.execute(
            select(JobRow.status, func.count().label("jobs")).group_by(JobRow.status)
        ).all()
        oldest = session.scalar(select(func.min(JobRow.created_at)).where(JobRow.status == "queued"))
        buckets = session.scalars(select(FitTimeRow)).all()
    fits = {bucket.bound: bucket.fits for bucket in buckets}
    return Statistics(
        dict.fromkeys(_STATUSES, 0) | {row.status: row.jobs for row in counts},
        (now() - oldest).total_seconds() if oldest else 0.0,
        dict(zip(_BOUNDS, accumulate(fits.get(bound, 0) for bound in _BOUNDS), strict=True)),
        sum(bucket.seconds for bucket in buckets),
    )
