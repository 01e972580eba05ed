"""One poll of the database for all who wait on jobs in this process."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

from anyio import to_thread
from cachetools import LRUCache
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from app.db.engine import Database
from app.jobs.tables import UNFINISHED, JobRow

Result = TypeVar("Result")

# A short job's end is noticed sooner: the pause is a share of the newest watch's age, within these.
_PAUSE_SHARE, _SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 0.05, 0.2
_QUIET_SECONDS = 10
_SHARED_READS = 4


class JobState(NamedTuple):
    last_event: int
    is_over: bool


_DELETED = JobState(0, is_over=True)


class Watch:
    """What the watchers of one job share."""

    def __init__(self) -> None:
        self.standing: JobState | None = None  # until the first poll
        self.watchers = 0
        self.began = self._woken = time.monotonic()
        self._sleepers: list[asyncio.Future[None]] = []
        self._reads: LRUCache[int, asyncio.Task[Any]] = LRUCache(_SHARED_READS)

    async def change_from(self, known: JobState | None) -> None:
        """Also returns after a quiet while, and when the service stops."""
        if self.standing == known:
            self._sleepers.append(asyncio.get_running_loop().create_future())
            await self._sleepers[-1]

    async def read_once(self, key: int, read: Callable[[], Result]) -> Result:
        """Those who ask under one key get one result, until the job changes."""
        if (reading := self._reads.get(key)) is None or (reading.done() and reading.exception()):
            reading = self._reads[key] = asyncio.create_task(to_thread.run_sync(read))
        return await asyncio.shield(reading)

    async def update(self, standing: JobState | None) -> None:
        if standing != self.standing:
            self.standing = standing
            self._reads.clear()
            await self.wake()
        elif time.monotonic() - self._woken > _QUIET_SECONDS:
            await self.wake()

    async def wake(self) -> None:
        sleepers, self._sleepers, self._woken = self._sleepers, [], time.monotonic()
        for sleeper in sleepers:
            if not sleeper.done():
                sleeper.set_result(None)
                await asyncio.sleep(0)  # one at a time, so that predictions get their turns in between


class JobWatcher:
    """For the event loop only. It polls while anyone watches, and rides out an outage."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.is_closed = False
        self._watches: dict[str, Watch] = {}
        self._polling: asyncio.Task[None] | None = None

    @contextmanager
    def watch(self, job_id: str) -> Iterator[Watch]:
        watch = self._watches.setdefault(job_id, Watch())
        watch.watchers += 1
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            yield watch
        finally:
            watch.watchers -= 1
            if not watch.watchers:
                del self._watches[job_id]

    async def await_end(self, job_id: str, seconds: float) -> None:
        """Or until the time is up, or the service stops."""
        with self.watch(job_id) as watch, suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (self.is_closed or (watch.standing and watch.standing.is_over)):
                    await watch.change_from(watch.standing)

    async def close(self) -> None:
        self.is_closed = True
        for watch in list(self._watches.values()):
            await watch.wake()

    async def _poll(self) -> None:
        while self._watches:
            age = time.monotonic() - max(watch.began for watch in self._watches.values())
            await asyncio.sleep(min(max(_PAUSE_SHARE * age, _SHORTEST_PAUSE), _LONGEST_PAUSE))
            watches = dict(self._watches)
            try:
                standings = await to_thread.run_sync(self._standings, list(watches))
            except SQLAlchemyError:
                standings = {job_id: watch.standing for job_id, watch in watches.items()}
            for job_id, watch in watches.items():
                await watch.update(standings.get(job_id, _DELETED))

    def _standings(self, job_ids: list[str]) -> dict[str, JobState | None]:
        query = select(JobRow.id, JobRow.last_event, JobRow.status).where(JobRow.id.in_(job_ids))
        with self.database.transaction() as session:
            return {
                job.id: JobState(job.last_event, job.status not in UNFINISHED)
                for job in session.execute(query)
            }
