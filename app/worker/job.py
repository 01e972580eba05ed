"""Trains what a resolved request asks for, from the stored datasets."""

import gzip
import io
import time
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO, NamedTuple, cast

import pnpe
from app.datasets import service as datasets
from app.db.engine import Database
from app.models import service as models
from app.settings import Settings
from app.specification import DatasetUsed, LiveComparison, StoredReport, TrainRequest
from app.worker.comparing import compare_with_live, seconds_to_compare
from pnpe.errors import NotFound
from pnpe.training.progress import JobProgress
from pnpe.training.specification import Params, Specification


class JobResult(NamedTuple):
    model_file: bytes
    held_out: tuple[bytes, bytes] | None  # gzipped CSV, without the rows' cells and with them
    report: StoredReport
    compare: Callable[[], LiveComparison | None]  # at the last moment, since the live version may change


def train_job(
    database: Database, settings: Settings, request: TrainRequest, on_progress: Callable[[JobProgress], None]
) -> JobResult:
    started = time.monotonic()
    parent, warnings = None, []
    try:
        parent = None if request.from_model is None else models.load(database, request.from_model)
    except NotFound:  # its request was inherited when the job was queued
        warnings.append("`from_model` was deleted meanwhile, so training started afresh.")
    fields = request.model_dump(include=set(Specification.model_fields))
    fields["params"] = _within_limits(request.params, settings).model_dump()
    model = pnpe.train(
        [datasets.load(database, each) for each in request.training_ids],
        test=request.test_dataset_id and datasets.load(database, request.test_dataset_id),
        from_model=parent,
        progress=on_progress,
        started=started - seconds_to_compare(request),
        **fields,
    )
    used = [
        DatasetUsed.model_validate(datasets.get(database, each), from_attributes=True)
        for each in request.dataset_ids
    ]
    own: dict[str, Any] = {"request": request, "datasets": used, "warnings": model.warnings + warnings}
    model.report = StoredReport(**dict(model.report) | own)
    held_out = None
    if (rows := model.held_out) is not None:
        held_out = _packed(partial(rows.write_outcomes, targets=request.targets)), _packed(rows.write_csv)
    return JobResult(
        model.export(), held_out, model.report, partial(compare_with_live, database, request, model)
    )


def _packed(write: Callable[[BinaryIO], None]) -> bytes:
    packed = io.BytesIO()
    with gzip.open(packed, "wb", compresslevel=1) as output:
        write(cast(BinaryIO, output))
    return packed.getvalue()


def _within_limits(params: Params, settings: Settings) -> Params:
    """The operator's settings are both the defaults and the most that a request gets."""
    asked = {"memory_mb": params.memory_mb, "n_jobs": None if params.n_jobs == -1 else params.n_jobs}
    limits = {"memory_mb": settings.memory_mb, "n_jobs": settings.threads}
    return params.model_copy(
        update={name: min(asked[name] or limit, limit) for name, limit in limits.items() if limit is not None}
    )
