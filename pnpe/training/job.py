"""A whole training job: hold rows out, search, fit, score, and fit again on everything."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from pnpe.analysis.importance import permutation_importance
from pnpe.analysis.schemas import Metrics
from pnpe.scoring.predictor import TrainedModel
from pnpe.scoring.scored import Judged, Scored
from pnpe.tables.profile import Profile
from pnpe.tables.table import Table
from pnpe.training.data.examples import Examples
from pnpe.training.data.holdout import hold_out
from pnpe.training.data.selection import choose_schema, leak_warnings
from pnpe.training.data.summaries import summarise
from pnpe.training.fit import can_start, fit, support_rows
from pnpe.training.planning.choice import choose_task
from pnpe.training.progress import JobProgress, Phase, Reporter
from pnpe.training.report import Report, SearchReport, Source
from pnpe.training.search import search
from pnpe.training.specification import Params, TrainRequest
from pnpe.training.tasks import TASKS

_IN_VALIDATION = "In the fit that the metrics come from: "
_LEAST_SHARE = 0.02  # a budget that is already spent still has to yield a model
_IMPORTANCE_SHARE_OF_FIT, _LEAST_IMPORTANCE_SECONDS = 0.5, 0.5


@dataclass(frozen=True)
class Materials:
    """What a request names, loaded."""

    table: Table
    profile: Profile
    test_table: Table | None
    sources: list[Source]
    parent: TrainedModel | None  # `from_model`


@dataclass(frozen=True)
class Trained:
    model: TrainedModel
    report: Report
    validation: Judged | None


def train(
    request: TrainRequest,
    params: Params,
    materials: Materials,
    on_progress: Callable[[JobProgress], None],
    started: float,
) -> Trained:
    """`request` is resolved; `params` are its own, within this worker's limits. The budget counts from
    `started`, on the monotonic clock."""
    return _Job(request, params, materials, Reporter(on_progress), started).run()


class _Job:
    def __init__(
        self, request: TrainRequest, params: Params, materials: Materials, reporter: Reporter, started: float
    ) -> None:
        assert request.task != "auto"
        self.request, self.params, self.materials, self.reporter = request, params, materials, reporter
        self.task = TASKS[request.task]
        self.deadline = started + (params.max_seconds or math.inf)
        self.notes: list[str] = []
        self.advice: list[str] = []  # the engine's, which comes first

    def run(self) -> Trained:
        request, parent = self.request, self.materials.parent
        examples = self._read()
        training, held_out = hold_out(request, examples, self.notes)
        searched = self._search(training)
        refits = request.refit and held_out is not None
        began = time.monotonic()
        model = self._fit(training, "validation" if refits else "final", parent, 0.5 if refits else 0.9)
        fit_seconds = time.monotonic() - began
        judged = self._judge(model, held_out)
        metrics = Metrics() if judged is None else self._metrics(judged, training, fit_seconds)
        if refits:
            training = examples
            model = self._fit(examples, "final", self._better_start(model, examples), 1.0)
        report = Report(
            task=self.task.name,
            task_reason=self._task_reason(),
            features=model.schema.features,
            columns={field.name: field.type for field in model.schema.fields},
            feature_summaries=summarise(model.schema, examples.inputs, self.materials.profile),
            classes=model.manifest.classes,
            params=self.params.model_copy(update={"gamma": float(model.svm.gamma_) or self.params.gamma}),
            search=searched,
            training_rows=len(training.weighted),
            support_vectors=len(model.svm.support_),
            inherited_vectors=self._inherited(model, training),
            metrics=metrics,
            certificate=model.svm.certificate_.as_dict(),
            warnings=list(dict.fromkeys(self.advice + self.notes + (judged.warnings if judged else []))),
            request=request,
            datasets=self.materials.sources,
            release=version("pnpe"),
        )
        return Trained(model, report, judged)

    def _read(self) -> Examples:
        request, table, profile = self.request, self.materials.table, self.materials.profile
        schema, warnings = choose_schema(request, profile)
        self.notes += warnings
        targets = self.task.read_targets(schema, table, request, self.notes)
        examples = Examples.read(request, schema, targets, table, profile, self.notes)
        self.notes += leak_warnings(schema, examples.inputs, examples.targets.strata)
        return examples

    def _search(self, training: Examples) -> SearchReport | None:
        """The winners become the parameters."""
        if self.request.search is None:
            return None
        seconds = min(self.request.search.max_seconds, self._seconds(0.5))
        request = self.request.model_copy(update={"params": self.params})
        report, advice = search(self.task, training, request, seconds, self.reporter.searching)
        self.params = self.params.model_copy(update=report.best)
        self.advice += advice
        return report

    def _fit(
        self, examples: Examples, phase: Phase, start: TrainedModel | None, share: float
    ) -> TrainedModel:
        params = self.params.model_copy(
            update={"max_seconds": self.params.max_seconds and self._seconds(share)}
        )
        request = self.request.model_copy(update={"params": params})
        model, advice, remarks = fit(
            self.task, examples, request, start, partial(self.reporter.fitting, phase)
        )
        if phase == "final":
            repeated = {_IN_VALIDATION + text for text in remarks}
            self.advice = advice + remarks + [text for text in self.advice if text not in repeated]
        else:
            self.advice[:0] = [_IN_VALIDATION + text for text in advice + remarks]
        return model

    def _judge(self, model: TrainedModel, held_out: Examples | None) -> Judged | None:
        if held_out is not None:
            scored = Scored.of_inputs(model, self.materials.table, held_out.rows, held_out.inputs, [])
            return self.task.judge(scored, held_out.targets.values)
        test_table = self.materials.test_table
        return None if test_table is None else self.task.judge_table(model, test_table, "The test dataset")

    def _metrics(self, judged: Judged, training: Examples, fit_seconds: float) -> Metrics:
        seconds = min(
            max(_IMPORTANCE_SHARE_OF_FIT * fit_seconds, _LEAST_IMPORTANCE_SECONDS), self._seconds(0.1)
        )
        measure = self.task.importance_measure(judged)
        return Metrics(
            validation=judged.metrics,
            baseline=self.task.baseline(training, judged),
            importance=measure and permutation_importance(judged, measure, self.request.seed, seconds),
        )

    def _better_start(self, validated: TrainedModel, examples: Examples) -> TrainedModel:
        """For the refit: the parent, if it solved the same problem on more of these rows."""
        parent = self.materials.parent
        if parent is None or _recipe(parent) != _recipe(validated):
            return validated
        return max(validated, parent, key=lambda model: np.isin(examples.digests, model.trained_on).sum())

    def _inherited(self, model: TrainedModel, training: Examples) -> int:
        parent = self.materials.parent
        if parent is None:
            if self.request.from_model is not None:
                self.notes.append("`from_model` was deleted meanwhile, so training started afresh.")
            return 0
        if not can_start(model.manifest, parent):
            self.notes.append("`from_model` has another task or other classes, so training started afresh.")
            return 0
        rows = support_rows(parent, training)
        return 0 if rows is None else int(np.count_nonzero(rows >= 0))

    def _task_reason(self) -> str | None:
        if self.request.target is None:
            return None
        chosen, reason = choose_task(self.materials.profile.by_name()[self.request.target])
        return reason if chosen == self.task.name else None

    def _seconds(self, share: float) -> float:
        """That share of what is left of `max_seconds`."""
        left = self.deadline - time.monotonic()
        return max(share * left, _LEAST_SHARE * (self.params.max_seconds or 0))


def _recipe(model: TrainedModel) -> list[Any]:
    """A gamma that follows the data moves a little with every row."""
    params = model.svm.get_params()
    shaping = [
        params.get(name) for name in ("C", "kernel", "degree", "coef0", "epsilon", "nu", "class_weight")
    ]
    return [model.manifest.classes, f"{model.svm.gamma_:.1e}", *shaping]
