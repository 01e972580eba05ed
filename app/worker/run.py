"""Runs one job from its row to its model, inside the training process."""

import gzip
import io
import logging
import math
import time
from dataclasses import asdict

from sqlalchemy.exc import OperationalError

from app.datasets import service as datasets
from app.db.engine import Database
from app.errors import Problem, ServiceError
from app.jobs import lifecycle
from app.jobs import service as jobs
from app.jobs.schemas import JobProgress
from app.settings import Settings
from app.training.output import write_validation
from app.training.request import Params
from app.training.scoring import Judged
from app.training.train import Phase, train
from pnpe_core import Progress

logger = logging.getLogger(__name__)

_PROGRESS_SECONDS = 0.25


class _ProgressWriter:
    """Passes a few of the solver's many reports on to the job's row."""

    def __init__(self, database: Database, job_id: str) -> None:
        self._database, self._job_id = database, job_id
        self._latest: tuple[Phase, Progress] | None = None
        self._due = 0.0

    def __call__(self, phase: Phase, progress: Progress) -> None:
        self._latest = phase, progress
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        if self._latest is None:
            return
        phase, progress = self._latest
        fields = asdict(progress)
        fields.update({name: None for name in ("primal", "dual", "gap") if not math.isfinite(fields[name])})
        try:
            lifecycle.record_progress(self._database, self._job_id, JobProgress(phase=phase, **fields))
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
    table = datasets.load_table(database, request.dataset_id)
    _, profile = datasets.load_profile(database, request.dataset_id)
    test_table = datasets.load_table(database, request.test_dataset_id) if request.test_dataset_id else None
    progress = _ProgressWriter(database, job_id)
    params = _within_limits(request.params, settings)
    trained = train(request, params, table, profile, test_table, progress)
    progress.flush()
    validation = _packed_csv(trained.validation) if trained.validation else None
    lifecycle.succeed(database, job_id, trained.classifier.to_bytes(), validation, trained.report)


def _packed_csv(judged: Judged) -> bytes:
    packed = io.BytesIO()
    with gzip.open(packed, "wt", compresslevel=1, encoding="utf-8", newline="") as output:
        write_validation(output, judged)
    return packed.getvalue()


def _within_limits(params: Params, settings: Settings) -> Params:
    """The operator's settings are both the defaults and the most that a request gets."""
    asked = {"memory_mb": params.memory_mb, "n_jobs": None if params.n_jobs == -1 else params.n_jobs}
    limits = {"memory_mb": settings.memory_mb, "n_jobs": settings.threads}
    return params.model_copy(
        update={name: min(asked[name] or limit, limit) for name, limit in limits.items() if limit is not None}
    )
