"""The receiving end of the queue: gives jobs to slots, and takes over those of dead workers."""

import logging
import threading
from contextlib import suppress
from queue import Empty, Queue

from dbos import DBOS, DBOSPortableJSONSerializer

from app.db.engine import Database
from app.ids import new_id
from app.jobs import lifecycle
from app.jobs.queue import APPLICATION, QUEUE, WORKFLOW, WORKFLOW_VERSION
from app.jobs.tables import UNFINISHED
from app.settings import Settings
from app.worker import heartbeats
from app.worker.slot import Slot

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1


class _HandedBack(BaseException):
    """Not an Exception, so DBOS records no outcome and the job stays open for the next worker."""


class Worker:
    """One to a process, because DBOS is global."""

    def __init__(self, settings: Settings, database: Database, slots: int) -> None:
        self._id = new_id("wrk")
        self._database = database
        self._stopping = threading.Event()
        self._slots = [Slot(settings, database.url) for _ in range(slots)]
        self._idle: Queue[Slot] = Queue()
        for slot in self._slots:
            self._idle.put(slot)
        self._watchman = threading.Thread(target=self._keep_watch, daemon=True)

    def await_warm(self) -> None:
        for slot in self._slots:
            slot.warmed.wait()

    def start(self) -> None:
        heartbeats.beat(self._database, self._id)
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": self._database.url,
                "application_version": WORKFLOW_VERSION,
                "executor_id": self._id,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
            }
        )

        @DBOS.step(name="run", retries_allowed=True, max_attempts=10)
        def run(job_id: str) -> None:
            self._run(job_id)

        # The job's row counts the attempts instead, so that giving up leaves an error there.
        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def train(job_id: str) -> None:
            run(job_id)

        DBOS.launch()
        DBOS.register_queue(
            QUEUE,
            worker_concurrency=len(self._slots),
            polling_interval_sec=_POLL_SECONDS,
            on_conflict="always_update",
        )
        self._watchman.start()

    def stop(self) -> None:
        self._stopping.set()
        self._watchman.join()
        for _ in self._slots:
            self._idle.get().stop()
        DBOS.destroy(destroy_registry=True)
        heartbeats.leave(self._database, self._id)

    def _run(self, job_id: str) -> None:
        slot = self._take_slot()
        try:
            while lifecycle.start(self._database, job_id):
                slot.begin(job_id)
                self._supervise(slot, job_id)
        except Exception:
            slot.restart()  # the step is retried, and must not find this fit still running
            raise
        finally:
            self._idle.put(slot)

    def _take_slot(self) -> Slot:
        while not self._stopping.is_set():
            with suppress(Empty):
                return self._idle.get(timeout=_POLL_SECONDS)
        raise _HandedBack

    def _supervise(self, slot: Slot, job_id: str) -> None:
        """Returns when the job has ended or the child has died."""
        while not self._stopping.wait(_POLL_SECONDS):
            status = lifecycle.status(self._database, job_id)
            if status in ("cancelled", None):
                slot.restart()
            if status not in UNFINISHED or not slot.alive:
                return
        slot.stop()
        lifecycle.hand_back(self._database, job_id)
        raise _HandedBack

    def _keep_watch(self) -> None:
        while not self._stopping.is_set():
            try:
                heartbeats.beat(self._database, self._id)
                if dead := heartbeats.silent_workers(self._database):
                    DBOS.recover_workflows(dead)
                    heartbeats.forget(self._database, dead)
            except Exception:
                logger.exception("The heartbeat failed; trying again")
            self._stopping.wait(heartbeats.BEAT_SECONDS)
