"""A job's history, which any API process can replay and then follow."""

import asyncio
import json
from collections.abc import AsyncIterator
from functools import partial
from typing import NamedTuple

from sqlalchemy import select

from app.db.engine import Database
from app.db.outages import OUTAGES
from app.jobs.schemas import Job
from app.jobs.tables import UNFINISHED, EventRow, JobRow
from app.jobs.watching import JobWatcher
from app.models.service import NAME_SECONDS
from pnpe.errors import NotFound

_EVENTS_AT_ONCE = 200
_OUTAGE_SECONDS = 1


class Event(NamedTuple):
    number: int
    name: str
    data: str  # JSON


def is_over(database: Database, job_id: str, seen: int) -> bool:
    """Whether a client that has seen this event has seen the end."""
    try:
        with database.transaction() as session:
            job = JobRow.get(session, job_id)
    except OUTAGES:
        return False  # after any status but 200, an EventSource gives up for good
    return job.status not in UNFINISHED and seen > job.last_event


async def follow(watcher: JobWatcher, job_id: str, seen: int) -> AsyncIterator[list[Event]]:
    """The events after `seen`, up to `end`. An empty list now and then keeps a quiet connection open."""
    with watcher.watch(job_id) as watch:
        while not watcher.is_closed:
            known = watch.standing
            try:
                news, end = await watch.read_once(seen, partial(_after, watcher.database, job_id, seen))
            except NotFound:
                return
            except OUTAGES:  # the database will be back, and the job with it
                yield []
                await asyncio.sleep(_OUTAGE_SECONDS)
                continue
            yield news
            if end is not None:
                await asyncio.sleep(NAME_SECONDS)  # by then every API process follows a promotion
                yield [end] * (end.number > seen)
                return
            seen = news[-1].number if news else seen
            if len(news) < _EVENTS_AT_ONCE and not watcher.is_closed:
                await watch.change_from(known)


def _after(database: Database, job_id: str, seen: int) -> tuple[list[Event], Event | None]:
    """The next events, and `end` if no other follows them."""
    stored = select(EventRow).where(EventRow.job_id == job_id, EventRow.number > seen)
    with database.transaction() as session:
        job = JobRow.get(session, job_id)  # first: if it has ended, all of its events are there
        rows = session.scalars(stored.order_by("number").limit(_EVENTS_AT_ONCE))
        news = [Event(row.number, row.name, json.dumps(row.data)) for row in rows]
    if job.status in UNFINISHED or len(news) == _EVENTS_AT_ONCE:
        return news, None
    return news, Event(job.last_event + 1, "end", json.dumps(Job.model_validate(job).model_dump(mode="json")))
