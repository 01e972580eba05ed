"""A whole training job: hold rows out, tune, fit, score, and fit again on everything."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from pnpe.analysis.drift.fitting import UnseenOutputs, fit_reference
from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.importance import can_rank, permutation_importance
from pnpe.analysis.intervals import highest_level
from pnpe.analysis.remeasuring import HeldOutChances
from pnpe.analysis.schemas import Metrics
from pnpe.analysis.thresholds import cut_warnings, has_cuts
from pnpe.analysis.verdict import judge
from pnpe.features.inputs import Inputs
from pnpe.scoring.background import Background
from pnpe.scoring.predictor import ModelPart, TablePredictor
from pnpe.scoring.scored import Scored
from pnpe.tables.profile import Profile
from pnpe.tables.table import Table
from pnpe.training import boundary, conformal, out_of_fold, refit, retraining
from pnpe.training.budget import Budget, rows_within
from pnpe.training.cutting import Cutter
from pnpe.training.data.examples import Examples
from pnpe.training.data.groups import find_grouping
from pnpe.training.data.holdout import hold_out
from pnpe.training.data.selection import choose_schema, leak_warnings
from pnpe.training.data.summaries import summarise
from pnpe.training.planning.choice import choose_task
from pnpe.training.progress import JobProgress, Phase, Reporter, Stage
from pnpe.training.recipes.base import Fitted, Recipe
from pnpe.training.recipes.choice import make_recipe
from pnpe.training.report import RecordedSpecification, Report
from pnpe.training.specification import Specification, Split
from pnpe.training.tasks import task_for

_IN_VALIDATION = "In the fit that the metrics come from: "
_FEWEST_SCORED = 30
_LONG_ROWS = 100_000
# Shares of the time that is left when a step begins. The first fit gets most: a refit is only worth its time
# if it can finish.
_TUNING, _SCORED_FIT, _UNSCORED_FIT, _SCORING, _IMPORTANCE, _REFIT, _CHECK = (
    0.5,
    0.75,
    0.9,
    0.6,
    0.5,
    0.8,
    0.3,
)
# Shares of the whole.
_LEAST_FOR_FIT, _MOST_FOR_SCORING, _MOST_FOR_IMPORTANCE, _MOST_FOR_SPREAD = 0.1, 0.2, 0.1, 0.02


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

    recipe: Recipe
    cutter: Cutter

    def __init__(
        self,
        spec: Specification,
        data: TrainingData,
        on_progress: Callable[[JobProgress], None],
        started: float,
    ) -> None:
        assert spec.task != "auto"
        self.request, self.data, self.task = spec, data, task_for(spec.task, spec.params)
        self.spec = spec  # gains the split that the rows turn out to call for
        self.reporter, self.budget = Reporter(on_progress), Budget(spec.params.max_seconds, started)
        self.warnings: list[str] = []
        self._fit_seconds = self._row_seconds = 0.0  # of the latest fit, and to score one row

    def run(self) -> Trained:
        self._announce("reading")
        examples = self._read()
        spec, parent = self.spec, self.data.parent
        self.recipe = make_recipe(self.task, spec, self.reporter)
        self.cutter = Cutter(self.recipe, self.budget)
        training, held_out = hold_out(spec, examples, self.warnings)
        self.warnings[:0] = self.recipe.tune(training, self.budget.allowance(_TUNING))
        refits = spec.refit and held_out is not None
        share = _UNSCORED_FIT if held_out is None and self.data.test_table is None else _SCORED_FIT
        seconds = self.budget.allowance(share, least=_LEAST_FOR_FIT)
        fitted = self._fit(training, "validation" if refits else "final", parent, seconds)
        self._announce("scoring")
        evaluation = self._evaluate(fitted.predictor, held_out)
        metrics, verdict = (Metrics(), []) if evaluation is None else self._metrics(evaluation, training)
        parts = self._from_unseen_rows(fitted, training, evaluation, held_out)
        unseen = self._unseen_outputs(fitted, evaluation)
        if refits and evaluation and (better := self._refit(fitted, examples, training, evaluation, metrics)):
            fitted, training = better, examples
        predictor = self._with_parts(fitted.predictor.with_parts(*parts), training, unseen)
        cut, cut_curve = self.cutter.describe(fitted, training)
        warnings = [
            *verdict,
            *fitted.warnings,
            *self.warnings,
            *cut_warnings(cut, predictor.manifest.classes),
            *retraining.differences(predictor, parent, spec.threshold, examples, self.data.table),
            *(evaluation.warnings if evaluation else []),
        ]
        report = Report(
            task=self.task.name,
            task_reason=self._task_reason(),
            features=predictor.schema.features,
            columns={field.name: field.type for field in predictor.schema.fields},
            feature_summaries=summarise(predictor.schema, examples.inputs, self.data.profile),
            classes=predictor.manifest.classes,
            cut=cut,
            cut_curve=cut_curve,
            max_interval=highest_level(predictor),
            split=None if held_out is None else spec.split,
            training_rows=fitted.sampled or len(training.weighted),
            support_vectors=len(predictor.svm.support_),
            inherited_vectors=retraining.inherited_vectors(predictor, parent, training),
            metrics=metrics,
            certificate=predictor.svm.certificate_.as_dict(),
            warnings=warnings,
            request=RecordedSpecification(**self.request.model_dump()),
            release=version("pnpe"),
            **self.recipe.describe(predictor),
        )
        return Trained(predictor, report, evaluation)

    def _from_unseen_rows(
        self, fitted: Fitted, training: Examples, evaluation: Evaluation | None, held_out: Examples | None
    ) -> list[ModelPart | None]:
        """What only the first fit can tell, since a refit sees every row."""
        unseen = None if evaluation is None else out_of_fold.held_out(evaluation, held_out)
        most = rows_within(self.budget.allowance(_CHECK, most=_MOST_FOR_SPREAD), self._row_seconds)
        calibration = conformal.calibrate(fitted, training, unseen, self.spec, most)
        if not has_cuts(fitted.predictor):
            return [calibration]
        self.cutter.held_out = [] if unseen is None else [unseen]
        return [calibration, HeldOutChances() if evaluation is None else HeldOutChances.of(evaluation)]

    def _unseen_outputs(self, fitted: Fitted, evaluation: Evaluation | None) -> UnseenOutputs | None:
        model = fitted.predictor
        if evaluation is not None:
            return UnseenOutputs(model, evaluation.scored.outputs)
        if fitted.left_out is None or self.task.name == "novelty":
            return None
        return UnseenOutputs(model, out_of_fold.left_out(model, fitted.left_out).outputs)

    def _with_parts(
        self, model: TablePredictor, training: Examples, unseen: UnseenOutputs | None
    ) -> TablePredictor:
        """`training` are the served model's rows."""
        most = rows_within(self.budget.allowance(_CHECK), self._row_seconds)
        model = model.with_parts(fit_reference(model, training.inputs, unseen, self.spec.seed, most))
        model = model.with_parts(Background.of(model, training.inputs, training.shares, self.spec.seed, most))
        return model

    def _announce(self, stage: Stage) -> None:
        """Only a long table's steps outside the recipe take long enough to tell of."""
        if self.data.table.rows >= _LONG_ROWS:
            phase: Phase = "validation" if self.spec.refit and self.spec.validation else "final"
            self.reporter.stepping(phase, stage, 0, 1, 0.0)

    def _read(self) -> Examples:
        spec, table, profile = self.spec, self.data.table, self.data.profile
        schema, warnings = choose_schema(spec, profile)
        about_rows: list[str] = []
        targets = self.task.read_targets(schema, table, spec, about_rows)
        group = None
        if grouping := find_grouping(spec, table, profile, targets):
            is_ours = (
                spec.split is None and self.data.test_table is None
            )  # else the user has said what is new
            is_code = profile.by_name()[grouping.column].codes
            is_used = grouping.column in schema.used and len(schema.used) > 1
            if is_dropped := is_used and not grouping.is_feature and (is_ours or is_code):
                schema, warnings = choose_schema(spec, profile, unused=grouping.column)
            if is_ours:
                group = grouping.column
                self.spec = spec = spec.model_copy(update={"split": Split(group=group)})
            warnings += grouping.warnings(is_ours and spec.validation > 0, is_dropped)
        self.warnings += warnings + about_rows
        examples = Examples.read(spec, schema, targets, table, profile, self.warnings)
        self.warnings += leak_warnings(schema, examples.inputs, examples.targets.strata, group)
        return examples

    def _fit(self, examples: Examples, phase: Phase, start: TablePredictor | None, seconds: float) -> Fitted:
        began = time.monotonic()
        fitted = self.recipe.fit(examples, phase, start, seconds)
        self._fit_seconds = time.monotonic() - began
        fitted = self.cutter.cut(fitted, examples, phase)
        return fitted._replace(predictor=boundary.settled(fitted.predictor, examples, self.spec.params.nu))

    def _evaluate(self, model: TablePredictor, held_out: Examples | None) -> Evaluation | None:
        if held_out is not None:
            held_out = held_out[self._rows_to_score(model, self.data.table, held_out.inputs)]
            scored = Scored.of_inputs(model, self.data.table, held_out.rows, held_out.inputs, [])
            is_grouped = self.spec.split is not None and self.spec.split.group is not None
            return self.task.evaluate(
                scored, held_out.targets.values, held_out.groups if is_grouped else None
            )
        if (table := self.data.test_table) is None:
            return None
        return self.task.evaluate_table(
            model, table, "The test dataset", lambda inputs: self._rows_to_score(model, table, inputs)
        )

    def _rows_to_score(self, model: TablePredictor, table: Table, inputs: Inputs) -> np.ndarray:
        """As many as there is time to score, and to store afterwards."""
        budget = self.budget
        self._row_seconds = budget.seconds_to_score(model, inputs)
        outputs = 5 + 2 * len(model.manifest.classes)
        to_store = budget.seconds_to_store(len(table.columns) + sum(model.schema.widths.values()) + outputs)
        affordable = rows_within(
            budget.allowance(_SCORING, most=_MOST_FOR_SCORING), self._row_seconds + to_store
        )
        count = int(min(max(affordable, _FEWEST_SCORED), inputs.rows))
        budget.set_aside(count * to_store)
        if count < inputs.rows:
            self.warnings.append(
                f"To keep within `max_seconds`, the metrics come from a random {count:,} of the "
                f"{inputs.rows:,} rows to score."
            )
        return np.sort(np.random.default_rng(self.spec.seed).permutation(inputs.rows)[:count])

    def _metrics(self, evaluation: Evaluation, training: Examples) -> tuple[Metrics, list[str]]:
        """With a warning if the model is no better than its baseline."""
        baseline, importance = self.task.baseline(training, evaluation), None
        if measure := self.task.importance_measure(evaluation):
            most = rows_within(
                self.budget.allowance(_IMPORTANCE, most=_MOST_FOR_IMPORTANCE), self._row_seconds
            )
            importance = permutation_importance(evaluation, measure, self.spec.seed, most)
            if importance is None and math.isfinite(most) and can_rank(evaluation):
                self.warnings.append("`max_seconds` left no time to rank the columns by importance.")
        beats_baseline, warnings = judge(evaluation.metrics, baseline)
        metrics = Metrics(
            validation=evaluation.metrics,
            baseline=baseline,
            beats_baseline=beats_baseline,
            importance=importance,
        )
        return metrics, warnings

    def _refit(
        self,
        validated: Fitted,
        examples: Examples,
        training: Examples,
        evaluation: Evaluation,
        metrics: Metrics,
    ) -> Fitted | None:
        """None if the validated model is the one to serve."""
        count = validated.sampled or len(training.weighted)
        kept = f"This is the model that was scored, trained on {count:,} of the rows:"
        if (seconds := self.budget.allowance(_REFIT, least=0)) <= self._fit_seconds:
            self.warnings.append(f"{kept} `max_seconds` left no time to fit it again on all.")
            return None
        start = retraining.better_start(validated.predictor, self.data.parent, examples)
        final = self._fit(examples, "final", start, seconds)
        if self._fit_seconds >= seconds:
            objection: str | None = "was cut short by `max_seconds`"
        else:
            objection = refit.objection(
                final.predictor,
                evaluation,
                self.task.importance_measure(evaluation),
                training.inputs if metrics.beats_baseline else None,
                self.spec.seed,
                rows_within(self.budget.allowance(_CHECK), 3 * self._row_seconds),  # it scores three samples
            )
        if objection:
            self.warnings.append(f"{kept} the fit on all of them {objection}.")
            return None
        earlier = [_IN_VALIDATION + text for text in validated.warnings if text not in final.warnings]
        return final._replace(warnings=final.warnings + earlier)

    def _task_reason(self) -> str | None:
        if (target := self.spec.sole_target) is None:
            return None
        chosen, reason = choose_task(target, self.data.profile)
        return reason if chosen == self.task.name else None
