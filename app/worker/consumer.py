"""The receiving end of the queue, inside a trainer. It also sees that no unfinished job is forgotten."""

import logging
import threading
import time
from collections.abc import Callable

from dbos import DBOS, DBOSPortableJSONSerializer, WorkflowStatus
from sqlalchemy import select

from app.db import outages
from app.db.engine import Database
from app.errors import Problem
from app.jobs import lifecycle
from app.jobs.queue import APPLICATION, WORKFLOW, WORKFLOW_VERSION, Entry, JobQueue
from app.jobs.tables import UNFINISHED, JobRow
from app.worker import heartbeats

logger = logging.getLogger(__name__)

_ENDED = ["SUCCESS", "CANCELLED", "ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_MOST_AT_ONCE = 500
# DBOS only logs a failure between taking an entry and starting it. Starting takes milliseconds.
STALLED_SECONDS = 30.0


class Consumer:
    def __init__(self, database: Database, trainer_id: str, max_attempts: int) -> None:
        self._database, self._trainer_id, self._max_attempts = database, trainer_id, max_attempts
        self._queue = outages.patiently(JobQueue, database)
        self._running: str | None = None
        self._idle_since: dict[str, float] = {}  # the entries that this trainer has taken but is not running
        self._closed = threading.Event()
        self._tidying = threading.Thread(target=self._keep_tidy, daemon=True)

    def start(self, run: Callable[[str], None]) -> None:
        """`run` takes a job's id, and returns only once that job has ended."""
        outages.patiently(heartbeats.Pulse(self._database).beat, [self._trainer_id])
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_engine": self._database.engine,
                "use_listen_notify": False,  # no job sends messages, and a pooler would lose them
                "application_version": WORKFLOW_VERSION,
                "executor_id": self._trainer_id,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "log_level": "ERROR",  # it warns at each poll of an outage
            }
        )

        # The job's row counts the attempts instead, so that giving up leaves an error there.
        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def train(job_id: str) -> None:
            self._running = DBOS.workflow_id
            try:
                run(job_id)
            finally:
                self._running = None

        DBOS.launch()
        outages.patiently(self._enqueue_missing)
        self._tidying.start()

    def close(self) -> None:
        self._closed.set()
        self._tidying.join()
        DBOS.destroy(destroy_registry=True)
        self._queue.close()

    def _enqueue_missing(self) -> None:
        """As after a restore that left out DBOS's tables."""
        unfinished = self._unfinished()  # first: a job commits together with its entry
        entries = DBOS.list_workflows(load_input=False, load_output=False)
        for job_id in unfinished - {Entry.parse(entry.workflow_id).job_id for entry in entries}:
            with self._database.transaction() as session:
                self._queue.enqueue(session, job_id)

    def _keep_tidy(self) -> None:
        while not self._closed.is_set():
            try:
                outages.patiently(self._tidy)
            except Exception:
                logger.exception("Could not look for abandoned jobs; trying again")
            self._closed.wait(heartbeats.BEAT_SECONDS)

    def _tidy(self) -> None:
        entries = DBOS.list_workflows(status=["PENDING", *_ENDED], load_input=False, load_output=False)
        taken = [entry for entry in entries if entry.status == "PENDING"]
        self._recover(taken)
        ended = [entry.workflow_id for entry in entries if entry.status != "PENDING"]
        if spent := (self._stalled(taken) + ended)[:_MOST_AT_ONCE]:
            unfinished = self._unfinished()
            for entry in map(Entry.parse, spent):
                if entry.job_id in unfinished:
                    self._try_again(entry)
            DBOS.delete_workflows(spent)  # last, so that a crash leaves no job without an entry

    def _recover(self, taken: list[WorkflowStatus]) -> None:
        # Read first: a trainer has its row before it takes a job, so one without a row now has gone.
        holders = {entry.executor_id for entry in taken if entry.executor_id} - {self._trainer_id}
        if holders and (dead := holders - heartbeats.alive(self._database)):
            for handle in DBOS.recover_workflows(list(dead)):
                job_id = Entry.parse(handle.workflow_id).job_id
                logger.info("Took the job back from a trainer that has gone.", extra={"job_id": job_id})

    def _stalled(self, taken: list[WorkflowStatus]) -> list[str]:
        now = time.monotonic()
        idle = {entry.workflow_id for entry in taken if entry.executor_id == self._trainer_id} - {
            self._running
        }
        self._idle_since = {each: self._idle_since.get(each, now) for each in idle if each}
        return [each for each, since in self._idle_since.items() if now - since > STALLED_SECONDS]

    def _try_again(self, entry: Entry) -> None:
        """Trainers that do this at once make the same entry, which DBOS keeps once."""
        if entry.number < self._max_attempts:
            logger.warning(
                "The queue dropped the job, so it is queued again.", extra={"job_id": entry.job_id}
            )
            with self._database.transaction() as session:
                self._queue.enqueue(session, entry.job_id, entry.number + 1)
        else:
            detail = (
                f"The queue could not run the job in {entry.number} tries. The service's log has the cause."
            )
            lifecycle.fail(self._database, entry.job_id, Problem.of(500, "internal_error", detail))

    def _unfinished(self) -> set[str]:
        with self._database.transaction() as session:
            return set(session.scalars(select(JobRow.id).where(JobRow.status.in_(UNFINISHED))))
