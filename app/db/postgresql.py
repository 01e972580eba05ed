"""Connections to PostgreSQL that notice a lost peer, and that work through a pooler such as PgBouncer.

In transaction mode a pooler gives each transaction any of its connections. So nothing may depend on what
outlives one: prepared statements, session locks or LISTEN.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import Connection
from sqlalchemy import URL, Engine, event
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

# A host that has vanished is noticed within 15 seconds, not in TCP's own minutes or hours.
_OPTIONS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "5",
    "tcp_user_timeout": "15000",
    "client_encoding": "utf8",
}
# The server's end, or a lost worker's open transaction would keep its job's row locked for two hours.
_SERVER_OPTIONS = (
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5;"
    "SET tcp_user_timeout = 30000"
)


def with_defaults(url: URL) -> URL:
    return url.set(drivername="postgresql+psycopg", query={**_OPTIONS, **url.query})


def configure(connection: Connection, _record: object) -> None:
    connection.execute(_SERVER_OPTIONS)
    connection.commit()


# On the dialect and not on our engine, because DBOS makes an engine of its own for its migrations.
@event.listens_for(PGDialect_psycopg, "do_connect")
def _prepare_nothing(_dialect: object, _record: object, _arguments: object, options: dict[str, Any]) -> None:
    options["prepare_threshold"] = None


@contextmanager
def locked(engine: Engine, key: int) -> Iterator[None]:
    """One process at a time, for work that is done on other connections.

    CREATE INDEX CONCURRENTLY waits for every older snapshot. A process that blocked on the lock would have
    one, and so would a statement with parameters, so this polls in plain text.
    """
    while True:
        with engine.begin() as connection:
            if connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({key:d})").scalar():
                yield
                return
        time.sleep(0.1)
