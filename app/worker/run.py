"""Runs one job from its row to its model, inside the training process."""

import logging
import time

from sqlalchemy.exc import OperationalError

from app.db.engine import Database
from app.errors import Problem, ServiceError
from app.jobs import lifecycle
from app.jobs import service as jobs
from app.settings import Settings
from app.training.progress import JobProgress
from app.worker.job import train_job

logger = logging.getLogger(__name__)

_PROGRESS_SECONDS = 0.25


class _ProgressWriter:
    """Passes a few of the solver's many reports on to the job's row."""

    def __init__(self, database: Database, job_id: str) -> None:
        self._database, self._job_id = database, job_id
        self._latest: JobProgress | None = None
        self._due = 0.0

    def __call__(self, progress: JobProgress) -> None:
        self._latest = progress
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        if self._latest is None:
            return
        try:
            lifecycle.record_progress(self._database, self._job_id, self._latest)
        except OperationalError:
            logger.warning("Could not record the progress of %s", self._job_id, exc_info=True)
        self._due = time.monotonic() + _PROGRESS_SECONDS


def run_job(database: Database, settings: Settings, job_id: str) -> None:
    try:
        _train_and_store(database, settings, job_id)
    except ServiceError as error:
        lifecycle.fail(database, job_id, error.problem)
    except MemoryError:
        detail = "Training ran out of memory. Lower `params.memory_mb`, or train on fewer rows."
        lifecycle.fail(database, job_id, Problem.of(507, "out_of_memory", detail))
    except Exception:
        logger.exception("Job %s failed", job_id)
        detail = "Training failed unexpectedly. The service's log has the cause."
        lifecycle.fail(database, job_id, Problem.of(500, "internal_error", detail))


def _train_and_store(database: Database, settings: Settings, job_id: str) -> None:
    request = jobs.get(database, job_id).request
    progress = _ProgressWriter(database, job_id)
    outcome = train_job(database, settings, request, progress)
    progress.flush()
    lifecycle.succeed(database, job_id, *outcome)
