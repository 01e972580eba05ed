"""Those who wait for a job, or follow its events, share one poll."""

import asyncio
from contextlib import aclosing, contextmanager
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from app.ids import new_id
from app.jobs import events, lifecycle, service
from app.jobs.tables import JobRow
from app.jobs.watching import JobWatcher
from app.web.observing import Observe

pytestmark = pytest.mark.database


@pytest.fixture
def job_id(database):
    row = JobRow(id=new_id("job"), request={"dataset_id": "ds"})
    with database.transaction() as session:
        session.add(row)
    lifecycle.start(database, row.id, "run", 1)
    return row.id


def report(database, job_id, count):
    fields = {"phase": "final", "stage": "newton", "problem": 0, "problems": 1, "support_vectors": 0}
    progress = fields | dict.fromkeys(["primal", "dual", "gap", "elapsed"], 1)
    lifecycle.record_progress(database, job_id, "run", [progress] * count)


def cancel(database, job_id):
    with database.transaction() as session:
        lifecycle.cancel(session, job_id)


def statements_of(database):
    statements = []
    event.listen(database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    return statements


@contextmanager
def outage(database):
    working, database.transaction = (
        database.transaction,
        Mock(side_effect=OperationalError("", (), OSError())),
    )
    yield
    database.transaction = working


async def followed(watcher, job_id, seen=0):
    return [(each.number, each.name) async for news in events.follow(watcher, job_id, seen) for each in news]


def test_many_streams_get_every_event_from_a_few_reads(database, job_id):
    statements = statements_of(database)

    async def main():
        watcher = JobWatcher(database)
        streams = [asyncio.create_task(followed(watcher, job_id)) for _ in range(200)]
        for count in (3, 450):
            await asyncio.sleep(0.2)
            report(database, job_id, count)
        cancel(database, job_id)
        return await asyncio.gather(*streams, followed(watcher, job_id, seen=400))

    *whole, resumed = asyncio.run(main())
    expected = list(enumerate(["status", *["progress"] * 453, "end"], 1))
    assert (whole, resumed) == ([expected] * 200, expected[400:])
    assert len(statements) < 200


def test_the_poll_stops_with_the_last_caller(database, job_id):
    async def main():
        watcher = JobWatcher(database)
        callers = [asyncio.create_task(watcher.await_end(job_id, 600)) for _ in range(200)]
        callers.append(asyncio.create_task(followed(watcher, job_id)))
        await asyncio.sleep(0.2)
        for caller in callers:
            caller.cancel()
        async with asyncio.timeout(60):
            while len(asyncio.all_tasks()) > 1:
                await asyncio.sleep(0.02)

    statements = statements_of(database)
    asyncio.run(main())
    assert 0 < len(statements) < 50


def test_a_wait_ends_with_the_job_the_time_or_the_service(database, job_id):
    async def main():
        watcher, stopping = JobWatcher(database), JobWatcher(database)
        assert (await service.wait_for(watcher, job_id, 0.1)).status == "running"
        long, cut = (asyncio.create_task(service.wait_for(each, job_id, 600)) for each in (watcher, stopping))
        stream = asyncio.create_task(followed(stopping, job_id))
        await asyncio.sleep(0.2)
        await stopping.close()
        assert ((await cut).status, await stream) == ("running", [(1, "status")])
        cancel(database, job_id)
        assert (await long).status == "cancelled"

    asyncio.run(main())


def test_a_stream_that_starts_in_an_outage_goes_on_after_it(database, job_id):
    cancel(database, job_id)

    async def main():
        async with aclosing(events.follow(JobWatcher(database), job_id, 0)) as stream:
            with outage(database):
                assert not events.is_over(database, job_id, 0)
                assert await anext(stream) == []
            return [each.name async for news in stream for each in news]

    assert asyncio.run(main()) == ["status", "end"]


def test_a_request_that_outlasts_the_shutdown_gets_a_problem():
    async def main():
        async def send(message):
            sent.append(message)

        scope = {"type": "http", "method": "POST", "path": "/datasets", "headers": [], "app": Mock()}
        request = asyncio.create_task(Observe(lambda *_: asyncio.sleep(600))(scope, None, send))
        await asyncio.sleep(0)
        request.cancel()
        await request

    sent = []
    asyncio.run(main())
    start, body = (SimpleNamespace(**message) for message in sent)
    assert (start.status, dict(start.headers)[b"content-type"]) == (503, b"application/problem+json")
    assert b"shutting_down" in body.body
