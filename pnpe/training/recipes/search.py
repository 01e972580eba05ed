"""Chooses parameters by cross-validation, with the feature pipeline fitted inside each fold."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from pnpe.features.arrays import Matrix
from pnpe.features.pipeline import Pipeline
from pnpe.features.scaling import Scale
from pnpe.training.data.examples import Examples
from pnpe.training.data.holdout import search_folds
from pnpe.training.progress import SearchState
from pnpe.training.recipes.engine import engine_warnings, estimator_arguments
from pnpe.training.report import Candidate, SearchReport
from pnpe.training.specification import Specification
from pnpe.training.tasks import Task
from pnpe_core import SearchProgress

_REPORT_SECONDS = 0.15  # a cancel is heard only at a report


@dataclass(frozen=True)
class _Transformer:
    """The pipeline, in the shape that the engine's search takes."""

    scale: Scale
    pipeline: Pipeline | None = None

    def fit(self, part: Examples, y: object) -> "_Transformer":
        return replace(self, pipeline=Pipeline.fit(part.schema, part.inputs, self.scale))

    def transform(self, part: Examples) -> Matrix:
        assert self.pipeline is not None
        return self.pipeline.encode(part.inputs)


def search(
    task: Task,
    examples: Examples,
    spec: Specification,
    seconds: float,
    on_progress: Callable[[SearchState, float], None],
) -> tuple[SearchReport, list[str]]:
    """What was tried, and warnings. `on_progress` also gets the seconds so far."""
    assert spec.search is not None
    examples = examples[examples.weighted]
    problem, metric = task.pose(examples, spec), str(spec.search.metric)
    unit = task.score_unit(metric, problem)
    folds, groups = search_folds(spec, examples, spec.search.folds)

    latest, due = SearchProgress([], spec.search.size if spec.search.grid else 0, 0.0), 0.0

    def tell() -> None:
        candidates = _candidates(latest.candidates, unit)
        on_progress(SearchState(metric=metric, candidates=candidates, planned=latest.planned), latest.elapsed)

    def tell_if_due(progress: SearchProgress) -> None:
        """Each report lists every candidate, and one comes after every fit."""
        nonlocal latest, due
        latest = progress
        if progress.elapsed >= due:
            tell()  # first: if it raises on a cancel, the other lanes' reports stay due
            due = progress.elapsed + _REPORT_SECONDS

    tell()
    arguments = estimator_arguments(task, spec.params, problem) | {"max_seconds": seconds}
    arguments |= spec.search.grid or dict.fromkeys(("C", "gamma"))  # None lets it pick the range
    with engine_warnings() as warnings:
        selection = task.searcher(
            folds=folds,
            metric=metric,
            transformer=_Transformer(spec.scale),
            **arguments,
        ).select(examples, problem.y, sample_weight=examples.weights, groups=groups, callback=tell_if_due)
    tell()
    report = SearchReport(
        best=selection.best,
        candidates=_candidates(selection.candidates, unit),
        metric=metric,
        folds=selection.folds,
        seconds=selection.seconds,
        complete=selection.complete,
    )
    return report, selection.warnings + warnings


def _candidates(candidates: Iterable[Any], unit: float) -> list[Candidate]:
    def scaled(value: float) -> float | None:
        return value * unit if math.isfinite(value * unit) else None

    return [
        Candidate.model_validate(vars(each) | {"score": scaled(each.score), "spread": scaled(each.spread)})
        for each in candidates
    ]
