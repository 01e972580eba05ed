"""The receiving end of the queue, inside a trainer. It also puts dead trainers' jobs back in the queue."""

import logging
import threading
import time
from collections.abc import Callable

from dbos import DBOS, DBOSPortableJSONSerializer

from app.db import outages
from app.db.engine import Database
from app.jobs.queue import APPLICATION, WORKFLOW, WORKFLOW_VERSION
from app.worker import heartbeats

logger = logging.getLogger(__name__)


def start(database: Database, trainer_id: str, run: Callable[[str], None]) -> None:
    """`run` takes a job's id, and returns only once that job has ended."""
    outages.patiently(heartbeats.Pulse(database).beat, [trainer_id])
    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": database.url,
            "sys_db_pool_size": 3,
            "application_version": WORKFLOW_VERSION,
            "executor_id": trainer_id,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "ERROR",  # it warns at each poll of an outage
        }
    )

    # The job's row counts the attempts instead, so that giving up leaves an error there.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    def train(job_id: str) -> None:
        run(job_id)

    DBOS.launch()
    threading.Thread(target=_keep_tidy, args=[database, trainer_id], daemon=True).start()


def _keep_tidy(database: Database, trainer_id: str) -> None:
    while True:
        try:
            outages.patiently(_tidy, database, trainer_id)
        except Exception:
            logger.exception("Could not look for abandoned jobs; trying again")
        time.sleep(heartbeats.BEAT_SECONDS)


def _tidy(database: Database, trainer_id: str) -> None:
    entries = DBOS.list_workflows(
        status=["PENDING", "SUCCESS", "CANCELLED"], load_input=False, load_output=False
    )
    # Read first: a trainer has its row before it takes a job, so one without a row now has gone.
    holders = {entry.executor_id for entry in entries if entry.status == "PENDING" and entry.executor_id}
    if holders and (dead := holders - heartbeats.alive(database) - {trainer_id}):
        for handle in DBOS.recover_workflows(list(dead)):
            logger.info(
                "Took the job back from a trainer that has gone.", extra={"job_id": handle.workflow_id}
            )
    if spent := [entry.workflow_id for entry in entries if entry.status != "PENDING"]:
        DBOS.delete_workflows(spent[:500])
