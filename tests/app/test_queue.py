"""No job stays in the queue for ever, whatever becomes of its entry. The consumer runs in this process."""

from collections import Counter
from contextlib import closing

import pytest
from dbos import DBOS

from app.ids import new_id
from app.jobs import lifecycle
from app.jobs.queue import opened
from app.jobs.tables import JobRow
from app.settings import Settings
from app.worker import consumer, heartbeats
from tests.app.server import Server, until

pytestmark = pytest.mark.database

# What becomes of each run of a job, until one succeeds.
FATES = {
    "raises once": [RuntimeError],
    "returns too soon": [None],
    "never reports": [SystemExit],
    "always raises": [RuntimeError] * 99,
    "has no entry": [],
    "ended in an error before": [],
}


def test_a_job_that_the_queue_drops_runs_again_or_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(heartbeats, "BEAT_SECONDS", 0.05)
    monkeypatch.setattr(consumer, "STALLED_SECONDS", 3)
    kinds, runs = {new_id("job"): kind for kind in FATES}, Counter()

    def run(job_id):
        with database.transaction() as session:
            if JobRow.get(session, job_id).status != "queued":
                return
            runs[kind := kinds[job_id]] += 1
            if runs[kind] > len(FATES[kind]):
                lifecycle.succeed(session, job_id, "model")
            elif fate := FATES[kind][runs[kind] - 1]:
                raise fate

    url = Server.cluster and Server.cluster.create_database()
    with opened(Settings(data_dir=tmp_path, database_url=url)) as (database, queue):
        with database.transaction() as session:
            for job_id, kind in kinds.items():
                session.add(JobRow(id=job_id, request={}))
                if kind != "has no entry":
                    queue.enqueue(session, job_id), queue.enqueue(session, job_id)
            table = "workflow_status" if database.is_sqlite else "dbos.workflow_status"
            last = f"UPDATE {table} SET status = 'ERROR' WHERE workflow_uuid = '{job_id}'"
            session.connection().exec_driver_sql(last)
        with closing(consumer.Consumer(database, "trainer", max_attempts=3)) as consuming:
            consuming.start(run)
            until(lambda: not DBOS.list_workflows())
        with database.transaction() as session:
            jobs = {kind: JobRow.get(session, job_id) for job_id, kind in kinds.items()}

    failed = jobs.pop("always raises")
    assert (failed.status, failed.error["code"]) == ("failed", "internal_error")
    assert {job.status for job in jobs.values()} == {"succeeded"}
    assert runs == {kind: min(len(fates) + 1, 3) for kind, fates in FATES.items()}
