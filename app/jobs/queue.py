"""The sending end of the durable queue, which DBOS keeps in our own database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy.orm import Session
from tenacity import stop_after_delay

from app.db import outages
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


class JobQueue:
    def __init__(self, database: Database) -> None:
        DBOS.migrate(database.url)
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )
        # DBOS has one concurrency for all executors, so each trainer is an executor of its own.
        self._client.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)

    def enqueue(self, session: Session, job_id: str) -> None:
        """Takes effect when the session commits, together with the job's row."""
        self._client.enqueue_in_transaction(
            session,
            {
                "queue_name": QUEUE,
                "workflow_name": WORKFLOW,
                "workflow_id": job_id,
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
        return JobQueue(database)

    with closing(Database(settings)) as database:
        try:
            queue = outages.patiently.copy(stop=stop_after_delay(_START_SECONDS))(connect)
        except outages.OUTAGES as error:
            detail = (
                f"Cannot open the database. Check PNPE_DATABASE_URL and PNPE_DATA_DIR. {outages.cause(error)}"
            )
            raise Unavailable("database_unavailable", detail) from None
        with closing(queue):
            yield database, queue
