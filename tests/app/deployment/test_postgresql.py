"""Connections to PostgreSQL, direct and through PgBouncer."""

import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import make_url, text

from app.db.engine import Database
from app.jobs.queue import JobQueue, opened
from app.settings import Settings
from benchmarks.postgresql import Cluster, find_pgbouncer
from pnpe.errors import Unavailable


@pytest.fixture(scope="module")
def cluster(needs_postgresql):
    if find_pgbouncer() is None:
        pytest.skip("needs PgBouncer")
    with Cluster(pooled=True) as running:
        yield running


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's socket options")
def test_both_ends_notice_a_lost_host_in_seconds(cluster):
    url = cluster.create_database(direct=True)
    with closing(Database(Settings(database_url=url))) as database, database.engine.connect() as connection:
        with socket.socket(fileno=os.dup(connection.connection.driver_connection.fileno())) as ours:
            options = socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT
            client = [ours.getsockopt(socket.IPPROTO_TCP, option) for option in options]
        connection.rollback()
        server = [
            int(connection.scalar(text(f"SHOW tcp_keepalives_{name}")))
            for name in ("idle", "interval", "count")
        ]
    for idle, interval, count in (client, server):
        assert idle + interval * count <= 15


def test_processes_that_start_together_behind_a_pooler_migrate_the_queue_in_turn(cluster):
    def start(_):
        with closing(Database(settings)) as database, closing(JobQueue(database)) as queue:
            queue.migrate()
            with database.transaction() as session:
                queue.enqueue(session, os.urandom(4).hex())

    settings = Settings(database_url=cluster.create_database())
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(start, range(4)))
    with psycopg.connect(settings.database_url) as connection:
        assert connection.execute("SELECT count(*) FROM dbos.workflow_status").fetchone() == (4,)


def test_a_user_who_may_not_create_tables_is_told_so(cluster):
    url = cluster.create_database(direct=True)
    with psycopg.connect(url) as connection:
        connection.execute("CREATE USER guest PASSWORD 'secret'; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    guests = make_url(url).set(username="guest", password="secret").render_as_string(hide_password=False)
    with (
        pytest.raises(Unavailable, match="permission denied") as refusal,
        opened(Settings(database_url=guests)),
    ):
        pass
    assert "secret" not in refusal.value.detail
