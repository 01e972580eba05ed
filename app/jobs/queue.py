"""The sending end of the durable queue, which DBOS keeps in our own database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import NamedTuple, Self

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from dbos import error as dbos_error
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session
from tenacity import retry_if_exception, stop_after_delay

from app.db import outages, postgresql
from app.db.engine import Database
from app.db.migrate import migrate
from app.settings import Settings
from pnpe.errors import Unavailable

# Queued jobs carry these four, so changing one would strand them.
APPLICATION = "pnpe"
QUEUE = "training"
WORKFLOW = "train"
WORKFLOW_VERSION = "1"

_POLL_SECONDS = 0.1
_START_SECONDS = 60
_MIGRATION_LOCK = int.from_bytes(b"pnpe/q")


class Entry(NamedTuple):
    """A job's place in the queue. DBOS never runs an id again once it has ended, so a retry has a number."""

    job_id: str
    number: int = 1

    @classmethod
    def parse(cls, workflow_id: str) -> Self:
        job_id, _, number = workflow_id.partition("/")
        return cls(job_id, int(number or 1))

    @property
    def workflow_id(self) -> str:
        return self.job_id if self.number == 1 else f"{self.job_id}/{self.number}"


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def migrate(self) -> None:
        # DBOS takes a lock of its own, but that belongs to a session, which a pooler shares out.
        database = self._database
        with nullcontext() if database.is_sqlite else postgresql.locked(database.engine, _MIGRATION_LOCK):
            DBOS.migrate(database.url)
        # DBOS has one concurrency for all executors, so each trainer is an executor of its own.
        self._client.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)

    def enqueue(self, session: Session, job_id: str, number: int = 1) -> None:
        """Takes effect when the session commits, together with the job's row."""
        self._client.enqueue_in_transaction(
            session,
            {
                "queue_name": QUEUE,
                "workflow_name": WORKFLOW,
                "workflow_id": Entry(job_id, number).workflow_id,
                "app_version": WORKFLOW_VERSION,
            },
            job_id,
        )

    def withdraw(self, job_id: str) -> None:
        """Spares a trainer the look at a job that was cancelled while it waited."""
        with suppress(*outages.OUTAGES):
            self._client.cancel_workflow(job_id)

    def close(self) -> None:
        self._client.destroy()


@contextmanager
def opened(settings: Settings) -> Iterator[tuple[Database, JobQueue]]:
    """The database and its queue, both migrated. A database that is still starting is waited for."""

    def connect() -> JobQueue:
        migrate(database)
        queue = JobQueue(database)
        queue.migrate()
        return queue

    patiently = outages.patiently.copy(
        retry=retry_if_exception(outages.may_pass), stop=stop_after_delay(_START_SECONDS)
    )
    with closing(Database(settings)) as database:
        try:
            queue = patiently(connect)
        except (SQLAlchemyError, sqlite3.Error, OSError, dbos_error.DBOSException) as error:
            setting = "PNPE_DATA_DIR" if database.folder else "PNPE_DATABASE_URL"
            detail = f"Cannot open the database. Check {setting}. {outages.cause(error)}"
            raise Unavailable("database_unavailable", detail) from None
        with closing(queue):
            yield database, queue
