"""Runs a job from its row to its model, inside a trainer. A database outage only delays it."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from structlog.contextvars import bound_contextvars
from tenacity import retry_if_exception

from app.db import blobs, outages
from app.db.engine import Database
from app.errors import NO_DATABASE, Problem, problem_of
from app.ids import new_id
from app.jobs import lifecycle, statistics
from app.jobs import service as jobs
from app.jobs.tables import JobRow
from app.models import held_out
from app.models import service as models
from app.settings import MEGABYTE, Settings
from app.worker.job import JobResult, train_job
from app.worker.progress import ProgressWriter
from pnpe.errors import Error
from pnpe.training.progress import JobProgress
from pnpe_core.resources import available_threads, memory_bytes

logger = logging.getLogger(__name__)

# Waiting for room on a full disk would hold up the jobs that need less.
_unless_full = outages.patiently.copy(
    retry=retry_if_exception(lambda error: outages.as_problem(error) is NO_DATABASE)
)


class _Dropped(BaseException):
    """Not an Exception, so that nothing on the way up takes it for a failure of the fit."""


def share_of(settings: Settings, slots: int) -> Settings:
    """One slot's part of the machine, where the operator has not said."""
    threads = max(available_threads() // slots, 1) if slots > 1 else None
    memory_mb = max(int(2 * memory_bytes(None) / slots / MEGABYTE), 1) if slots > 2 else None
    return settings.model_copy(
        update={"threads": settings.threads or threads, "memory_mb": settings.memory_mb or memory_mb}
    )


class Runner:
    def __init__(
        self, database: Database, settings: Settings, trainer_id: str, announce: Callable[[str], None]
    ) -> None:
        self._database, self._settings = database, settings
        self._trainer_id, self._announce = trainer_id, announce
        self._dropped: str | None = None

    def drop(self, job_id: str) -> None:
        """Stops a job that has ended elsewhere, at its next report."""
        self._dropped = job_id

    def run(self, job_id: str) -> None:
        attempt = partial(
            lifecycle.start, self._database, job_id, self._trainer_id, self._settings.max_attempts
        )
        with bound_contextvars(job_id=job_id):
            if not outages.patiently(attempt):
                return
            self._announce(job_id)
            logger.info("The job has started.")
            try:
                _unless_full(self._store, job_id, *_unless_full(self._train, job_id))
            except _Dropped:
                logger.info("The job was stopped.")
            except Exception as error:
                problem = _as_problem(error)
                outages.patiently(lifecycle.fail, self._database, job_id, problem)
                logger.warning("The job has failed.", extra={"code": problem.code})

    def _train(self, job_id: str) -> tuple[JobResult, float]:
        request = jobs.get(self._database, job_id).request
        began = time.monotonic()
        writer = ProgressWriter(partial(lifecycle.record_progress, self._database, job_id, self._trainer_id))

        def on_progress(progress: JobProgress) -> None:
            if self._dropped == job_id:
                raise _Dropped
            writer(progress)

        with writer:
            outcome = train_job(self._database, self._settings, request, on_progress)
            return outcome, time.monotonic() - began

    def _store(self, job_id: str, outcome: JobResult, seconds: float) -> None:
        """The model and the job's success commit together, or not at all."""
        database, model_id = self._database, new_id("mdl")
        with ExitStack() as stack:
            files = outcome.model_file, *(outcome.held_out or ())
            blob_id, *held_out_ids = [stack.enter_context(blobs.staged(database, file)) for file in files]
            outcomes_id, cells_id = held_out_ids or (None, None)
            comparison = outcome.compare()
            session = stack.enter_context(database.transaction())
            if not lifecycle.succeed(session, job_id, model_id):
                return
            turn = JobRow.get(session, job_id).promotion_turn
            models.register(session, model_id, outcome.report, blob_id, outcomes_id, turn, comparison)
            if cells_id is not None:
                held_out.keep_cells(session, model_id, cells_id, outcome.report.request.scored_ids)
            statistics.count_fit(session, seconds)
        logger.info("The job has succeeded.", extra={"model_id": model_id, "seconds": round(seconds, 3)})


def _as_problem(error: Exception) -> Problem:
    if isinstance(error, Error):
        return problem_of(error)
    if isinstance(error, MemoryError):
        detail = "Training ran out of memory. Lower `params.memory_mb`, or train on fewer rows."
        return Problem.of(507, "out_of_memory", detail)
    logger.error("Training failed", exc_info=error)
    detail = "Training failed unexpectedly. The service's log has the cause."
    return outages.as_problem(error) or Problem.of(500, "internal_error", detail)
