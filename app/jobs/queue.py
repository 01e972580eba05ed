"""The sending end of the durable queue, which DBOS keeps in our own database."""

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy.orm import Session

from app.db.engine import Database

# Queued jobs carry these four, so changing one would strand them.
APPLICATION = "pnpe"
QUEUE = "training"
WORKFLOW = "train"
WORKFLOW_VERSION = "1"


class JobQueue:
    def __init__(self, database: Database) -> None:
        DBOS.migrate(database.url)
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
        )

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

    def close(self) -> None:
        self._client.destroy()
