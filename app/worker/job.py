"""Trains what a resolved request asks for, from the stored datasets."""

import gzip
import io
from collections.abc import Callable
from typing import NamedTuple

from app.datasets import service as datasets
from app.db.engine import Database
from app.settings import Settings
from app.training.output import write_validation
from app.training.progress import JobProgress
from app.training.report import Report
from app.training.request import Params, TrainRequest
from app.training.scoring import Judged
from app.training.train import train


class Outcome(NamedTuple):
    model_file: bytes
    validation: bytes | None  # gzipped CSV
    report: Report


def train_job(
    database: Database, settings: Settings, request: TrainRequest, on_progress: Callable[[JobProgress], None]
) -> Outcome:
    table = datasets.load_table(database, request.dataset_id)
    _, profile = datasets.load_profile(database, request.dataset_id)
    test_table = datasets.load_table(database, request.test_dataset_id) if request.test_dataset_id else None
    params = _within_limits(request.params, settings)
    trained = train(
        request, params, table, profile, test_table, lambda *report: on_progress(JobProgress.of(*report))
    )
    validation = _packed_csv(trained.validation) if trained.validation else None
    return Outcome(trained.model.to_bytes(), validation, trained.report)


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
