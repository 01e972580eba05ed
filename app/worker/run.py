"""Runs one job from its row to its model, inside the training process."""

import logging
from functools import partial

from app.db.engine import Database
from app.errors import Problem, ServiceError
from app.jobs import lifecycle
from app.jobs import service as jobs
from app.settings import Settings
from app.worker.job import train_job
from app.worker.progress import ProgressWriter

logger = logging.getLogger(__name__)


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
    with ProgressWriter(partial(lifecycle.record_progress, database, job_id)) as progress:
        outcome = train_job(database, settings, request, progress)
    lifecycle.succeed(database, job_id, *outcome)
