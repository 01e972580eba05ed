"""A whole training job: hold rows out, tune, fit, score, and fit again on everything."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.importance import permutation_importance
from pnpe.analysis.schemas import Metrics
from pnpe.scoring.predictor import TablePredictor
from pnpe.scoring.scored import Scored
from pnpe.tables.profile import Profile
from pnpe.tables.table import Table
from pnpe.training.data.examples import Examples
from pnpe.training.data.holdout import hold_out
from pnpe.training.data.selection import choose_schema, leak_warnings
from pnpe.training.data.summaries import summarise
from pnpe.training.planning.choice import choose_task
from pnpe.training.progress import JobProgress, Reporter
from pnpe.training.recipes.plain import PlainRecipe
from pnpe.training.report import RecordedSpecification, Report
from pnpe.training.specification import Specification
from pnpe.training.tasks import TASKS
from pnpe.training.warm_start import can_start, support_rows

_IN_VALIDATION = "In the fit that the metrics come from: "
_LEAST_SHARE = 0.02  # a budget that is already spent still has to yield a model
_IMPORTANCE_SHARE_OF_FIT, _LEAST_IMPORTANCE_SECONDS = 0.5, 0.5


@dataclass(frozen=True)
class TrainingData:
    table: Table
    profile: Profile
    test_table: Table | None
    parent: TablePredictor | None  # `from_model`


class Trained(NamedTuple):
    predictor: TablePredictor
    report: Report
    validation: Evaluation | None


class TrainingJob:
    """`spec` is resolved. Its `max_seconds` counts from `started`, on the monotonic clock."""

    def __init__(
        self,
        spec: Specification,
        data: TrainingData,
        on_progress: Callable[[JobProgress], None],
        started: float,
    ) -> None:
        assert spec.task != "auto"
        self.spec, self.data, self.task = spec, data, TASKS[spec.task]
        self.recipe = PlainRecipe(self.task, spec, Reporter(on_progress))
        self.deadline = started + (spec.params.max_seconds or math.inf)
        self.warnings: list[str] = []

    def run(self) -> Trained:
        spec, recipe = self.spec, self.recipe
        examples = self._read()
        training, held_out = hold_out(spec, examples, self.warnings)
        self.warnings[:0] = recipe.tune(training, self._seconds(0.5))
        refits = spec.refit and held_out is not None
        began = time.monotonic()
        predictor, fit_warnings, _ = recipe.fit(
            training,
            "validation" if refits else "final",
            self.data.parent,
            self._seconds(0.5 if refits else 0.9),
        )
        fit_seconds = time.monotonic() - began
        evaluation = self._evaluate(predictor, held_out)
        metrics = Metrics() if evaluation is None else self._metrics(evaluation, training, fit_seconds)
        if refits:
            training, start = examples, self._better_start(predictor, examples)
            predictor, final, _ = recipe.fit(examples, "final", start, self._seconds(1.0))
            fit_warnings = final + [_IN_VALIDATION + text for text in fit_warnings if text not in final]
        inherited = self._inherited(predictor, training)
        report = Report(
            task=self.task.name,
            task_reason=self._task_reason(),
            features=predictor.schema.features,
            columns={field.name: field.type for field in predictor.schema.fields},
            feature_summaries=summarise(predictor.schema, examples.inputs, self.data.profile),
            classes=predictor.manifest.classes,
            training_rows=len(training.weighted),
            support_vectors=len(predictor.svm.support_),
            inherited_vectors=inherited,
            metrics=metrics,
            certificate=predictor.svm.certificate_.as_dict(),
            warnings=fit_warnings + self.warnings + (evaluation.warnings if evaluation else []),
            request=RecordedSpecification(**spec.model_dump()),
            release=version("pnpe"),
            **recipe.describe(predictor),
        )
        return Trained(predictor, report, evaluation)

    def _read(self) -> Examples:
        spec, table, profile = self.spec, self.data.table, self.data.profile
        schema, warnings = choose_schema(spec, profile)
        self.warnings += warnings
        targets = self.task.read_targets(schema, table, spec, self.warnings)
        examples = Examples.read(spec, schema, targets, table, profile, self.warnings)
        self.warnings += leak_warnings(schema, examples.inputs, examples.targets.strata)
        return examples

    def _evaluate(self, model: TablePredictor, held_out: Examples | None) -> Evaluation | None:
        if held_out is not None:
            scored = Scored.of_inputs(model, self.data.table, held_out.rows, held_out.inputs, [])
            return self.task.evaluate(scored, held_out.targets.values)
        test_table = self.data.test_table
        return None if test_table is None else self.task.evaluate_table(model, test_table, "The test dataset")

    def _metrics(self, evaluation: Evaluation, training: Examples, fit_seconds: float) -> Metrics:
        seconds = min(
            max(_IMPORTANCE_SHARE_OF_FIT * fit_seconds, _LEAST_IMPORTANCE_SECONDS), self._seconds(0.1)
        )
        measure = self.task.importance_measure(evaluation)
        return Metrics(
            validation=evaluation.metrics,
            baseline=self.task.baseline(training, evaluation),
            importance=measure and permutation_importance(evaluation, measure, self.spec.seed, seconds),
        )

    def _better_start(self, validated: TablePredictor, examples: Examples) -> TablePredictor:
        """For the refit: the parent, if it solved the same problem on more of these rows."""
        parent = self.data.parent
        if parent is None or _problem(parent) != _problem(validated):
            return validated
        return max(validated, parent, key=lambda model: np.isin(examples.digests, model.trained_on).sum())

    def _inherited(self, model: TablePredictor, training: Examples) -> int:
        parent = self.data.parent
        if parent is None:
            return 0
        if not can_start(model.manifest, parent):
            self.warnings.append(
                "`from_model` has another task or other classes, so training started afresh."
            )
            return 0
        rows = support_rows(parent, training)
        return 0 if rows is None else int(np.count_nonzero(rows >= 0))

    def _task_reason(self) -> str | None:
        if self.spec.target is None:
            return None
        chosen, reason = choose_task(self.data.profile.by_name()[self.spec.target])
        return reason if chosen == self.task.name else None

    def _seconds(self, share: float) -> float:
        """That share of what is left of `max_seconds`."""
        left = self.deadline - time.monotonic()
        return max(share * left, _LEAST_SHARE * (self.spec.params.max_seconds or 0))


def _problem(model: TablePredictor) -> list[Any]:
    """A gamma that follows the data moves a little with every row."""
    params = model.svm.get_params()
    shaping = [
        params.get(name) for name in ("C", "kernel", "degree", "coef0", "epsilon", "nu", "class_weight")
    ]
    return [model.manifest.classes, f"{model.svm.gamma_:.1e}", *shaping]
