"""Trains what a resolved request asks for, from the stored datasets."""

import gzip
import io
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from app.datasets import service as datasets
from app.db.engine import Database
from app.models import service as models
from app.settings import Settings
from pnpe.errors import NotFound
from pnpe.scoring.output import write_validation
from pnpe.scoring.scored import Judged
from pnpe.tables.joining.profiles import Part, join_profiles
from pnpe.tables.joining.tables import join_tables
from pnpe.training.job import Materials, train
from pnpe.training.progress import JobProgress
from pnpe.training.report import Report, Source
from pnpe.training.specification import Params, TrainRequest


class Outcome(NamedTuple):
    model_file: bytes
    validation: bytes | None  # gzipped CSV
    report: Report


def train_job(
    database: Database, settings: Settings, request: TrainRequest, on_progress: Callable[[JobProgress], None]
) -> Outcome:
    started = time.monotonic()
    params = _within_limits(request.params, settings)
    trained = train(request, params, _load(database, request), on_progress, started)
    validation = _packed_csv(trained.validation) if trained.validation else None
    return Outcome(trained.model.to_bytes(), validation, trained.report)


def _load(database: Database, request: TrainRequest) -> Materials:
    parts = [Part(each, datasets.load_profile(database, each)[1]) for each in request.training_ids]
    profile = join_profiles(parts, request.ignore)
    tables = [datasets.load_table(database, part.id) for part in parts]
    described = [datasets.get(database, each) for each in request.dataset_ids]
    parent = None
    if request.from_model is not None:
        with suppress(NotFound):  # its request was inherited when the job was queued
            parent = models.load(database, request.from_model)[0]
    return Materials(
        table=join_tables(tables, [part.profile for part in parts], profile),
        profile=profile,
        test_table=datasets.load_table(database, request.test_dataset_id)
        if request.test_dataset_id
        else None,
        sources=[Source.model_validate(each, from_attributes=True) for each in described],
        parent=parent,
    )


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
