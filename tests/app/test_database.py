"""Migrations, and what differs between the two databases."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

import app.main  # noqa: F401  (defines every table)
from app.db.base import Base, now
from app.db.migrate import migrate
from app.jobs.tables import JobRow
from app.worker import heartbeats
from pnpe.errors import Unavailable
from tests.app.server import ok, until

pytestmark = pytest.mark.database


def test_the_migrations_build_the_tables_that_the_code_expects(database):
    migrate(database)
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_of_a_later_release_is_refused(database):
    with database.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="later release"):
        migrate(database)


def test_values_are_read_back_alike_from_either_database(database):
    with database.transaction() as session:
        session.add(
            JobRow(id="job", request={"text": "a\0\ud800é", "numbers": [math.nan, -math.inf, 1e-300]})
        )
    with database.transaction() as session:
        row = session.scalar(select(JobRow))
    assert row.request == {"text": "a\0\ud800é", "numbers": [None, None, 1e-300]}
    assert row.created_at.utcoffset() == timedelta(0)


def test_silence_counts_only_while_the_database_is_in_reach(database, monkeypatch):
    clock = [0]
    monkeypatch.setattr(heartbeats, "monotonic", lambda: clock[0])
    pulse = heartbeats.Pulse(database)
    with database.transaction() as session:
        session.add(heartbeats.WorkerRow(id="silent", seen_at=now() - timedelta(1)))
    for clock[0] in (1, 2, 60, 61, 62, 63, 64, 65):  # with an outage of a minute
        pulse.beat(["beating"])
    assert heartbeats.alive(database) == {"beating", "silent"}
    clock[0] = 66
    pulse.beat(["beating"])
    assert heartbeats.alive(database) == {"beating"}


def test_one_key_sent_many_times_at_once_makes_one_job(server):
    dataset = server.dataset("x,y\n1,a\n2,a\n8,b\n9,b\n")

    def submit(_):
        request = {"dataset_id": dataset["id"], "target": "y"}
        return ok(server.post("/train", json=request, headers={"Idempotency-Key": "at once"}), 202)["id"]

    with ThreadPoolExecutor(8) as threads:
        [job_id] = set(threads.map(submit, range(8)))
    server.model_of({"id": job_id})
    assert server.delete(f"/datasets/{dataset['id']}").status_code == 204
    assert submit(None) == job_id
    with server.database() as database, database.transaction() as session:
        entries = text(f"SELECT count(*) FROM {'' if database.is_sqlite else 'dbos.'}workflow_status")
        until(lambda: session.scalar(entries) == 0)  # the queue keeps nothing of a job that has ended
