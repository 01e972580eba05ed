"""Runs the job of each of several targets in turn, within one `max_seconds`."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from pnpe.multi_target import naming
from pnpe.scoring.predictor import TablePredictor
from pnpe.training.budget import Budget
from pnpe.training.job import Trained, TrainingData, TrainingJob
from pnpe.training.progress import JobProgress, TargetProgress
from pnpe.training.specification import Specification

_LEAST_SHARE = 0.05  # of an even share, for a target that finds the time spent


def train_each(
    specs: Mapping[str, Specification],
    data: TrainingData,
    parents: Mapping[str, TablePredictor | None],
    on_progress: Callable[[JobProgress], None],
    started: float,
) -> dict[str, Trained]:
    """Each gets an even share of the time that is left, so what one does not need goes to the rest."""
    budget = Budget(next(iter(specs.values())).params.max_seconds, started)
    trained = {}

    def report(place: TargetProgress, progress: JobProgress) -> None:
        on_progress(progress.model_copy(update={"target": place}))

    for done, (name, spec) in enumerate(specs.items()):
        seconds = budget.allowance(1 / (len(specs) - done), least=_LEAST_SHARE / len(specs))
        if math.isfinite(seconds):
            spec = spec.model_copy(update={"params": spec.params.model_copy(update={"max_seconds": seconds})})
        place = TargetProgress(name=name, number=done + 1, of=len(specs))
        job = TrainingJob(spec, replace(data, parent=parents[name]), partial(report, place), time.monotonic())
        with naming(name):
            trained[name] = job.run()
        budget.set_aside(job.budget.kept_for_later)
    return trained
