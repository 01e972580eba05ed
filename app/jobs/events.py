"""A job's history, which any API process can replay and then follow."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from sqlalchemy import select

from app.db.engine import Database
from app.db.outages import OUTAGES
from app.jobs.schemas import Job
from app.jobs.tables import UNFINISHED, EventRow, JobRow
from app.models.service import NAME_SECONDS
from pnpe.errors import NotFound

_POLL_SECONDS = 0.1
_KEEP_ALIVE_SECONDS = 10


class Event(NamedTuple):
    number: int
    name: str
    data: dict[str, Any]


def is_over(database: Database, job_id: str, seen: int) -> bool:
    """Whether a client that has seen this event has seen the end."""
    with database.transaction() as session:
        job = JobRow.get(session, job_id)
        return job.status not in UNFINISHED and seen > job.last_event


async def follow(database: Database, job_id: str, seen: int) -> AsyncIterator[Event | None]:
    """The events after `seen`, up to `end`. None now and then keeps a quiet connection open."""
    last_word = time.monotonic()
    while True:
        try:
            news = await asyncio.to_thread(_after, database, job_id, seen)
        except NotFound:
            return
        except OUTAGES:
            news = []  # the database will be back, and the job with it
        for event in news:
            if event.name == "end":
                await asyncio.sleep(NAME_SECONDS)  # by then every API process follows a promotion
                yield event
                return
            yield event
            seen, last_word = event.number, time.monotonic()
        if time.monotonic() - last_word > _KEEP_ALIVE_SECONDS:
            yield None
            last_word = time.monotonic()
        await asyncio.sleep(_POLL_SECONDS)


def _after(database: Database, job_id: str, seen: int) -> list[Event]:
    with database.transaction() as session:
        job = JobRow.get(session, job_id)  # first: if it has ended, all of its events are there
        stored = select(EventRow).where(EventRow.job_id == job_id, EventRow.number > seen)
        news = [Event(row.number, row.name, row.data) for row in session.scalars(stored.order_by("number"))]
    if job.status not in UNFINISHED:
        news.append(Event(job.last_event + 1, "end", Job.model_validate(job).model_dump(mode="json")))
    return news
