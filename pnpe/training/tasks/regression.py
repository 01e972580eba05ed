"""A numeric target, which the SVM sees standardised."""

from types import MappingProxyType
from typing import ClassVar

import numpy as np

from pnpe.analysis import regression as metrics
from pnpe.analysis.evaluation import Evaluation, unlabelled_warnings
from pnpe.analysis.importance import Measure
from pnpe.analysis.schemas import Baseline
from pnpe.errors import Invalid, listed, quoted
from pnpe.features.inputs import Values
from pnpe.features.schema import Schema
from pnpe.scoring.predictor import TablePredictor
from pnpe.scoring.scored import Scored
from pnpe.tables.profile import ColumnProfile
from pnpe.tables.table import Table
from pnpe.training.data.examples import Examples, Targets
from pnpe.training.specification import Search, Spec, Specification
from pnpe.training.tasks.base import PosedProblem, Task
from pnpe_core import SVR, SVRCV

_MOST_STRATA = 10
_ROWS_PER_STRATUM = 50
_WILD_RANGES = 20
# The scorers that do not depend on the target's zero, with the power of its unit that they are in.
_METRIC_POWERS = {
    "r2": 0,
    "neg_root_mean_squared_error": 1,
    "neg_mean_absolute_error": 1,
    "neg_mean_squared_error": 2,
    "neg_median_absolute_error": 1,
    "neg_max_error": 1,
    "explained_variance": 0,
    "d2_absolute_error_score": 0,
}


class Regression(Task):
    name = "regression"
    estimator, searcher = SVR, SVRCV
    own_fields: ClassVar[tuple[str, ...]] = ("search",)
    own_params = MappingProxyType({"C": 1.0, "epsilon": 0.1})

    def resolve(self, spec: Spec, target: ColumnProfile | None) -> Spec:
        assert target is not None
        if target.type != "numeric":
            raise Invalid(
                "unsupported_task",
                f"Regression needs a target of numbers, but {quoted(target.name)} is {target.type}. "
                "Change `task`, or make the column numeric with the reading option `types`.",
            )
        if target.distinct < 2:
            raise Invalid(
                "constant_target",
                f"The target {quoted(target.name)} never varies, so there is nothing to learn. "
                "Check that it is the right column.",
            )
        return spec

    def search_metric(self, search: Search, target: ColumnProfile) -> str:
        if search.metric is not None and search.metric not in _METRIC_POWERS:
            raise Invalid(
                "invalid_request",
                f"`search.metric`: for regression, give one of {listed(list(_METRIC_POWERS))}.",
            )
        return search.metric or "r2"

    def score_unit(self, metric: str, problem: PosedProblem) -> float:
        return problem.manifest["target_scale"] ** _METRIC_POWERS[metric]

    def read_targets(self, schema: Schema, table: Table, spec: Specification, warnings: list[str]) -> Targets:
        values = schema.read_numbers(table, "The file", warnings)
        present = values[~np.isnan(values)]
        count = min(_MOST_STRATA, len(present) // _ROWS_PER_STRATUM)
        strata = np.searchsorted(np.quantile(present, np.linspace(0, 1, count + 1)[1:-1]), values)
        return Targets(values, np.where(np.isnan(values), -1, strata), [])

    def pose(self, examples: Examples, spec: Specification) -> PosedProblem:
        values = examples.targets.numbers
        weights = examples.shares
        wild = _wild(values, weights)
        usual = (weights > 0) & ~wild
        offset = float(np.average(values[usual], weights=weights[usual]))
        # Not by squares, which a target in tiny or huge units would lose.
        deviation = np.hypot.reduce((values[usual] - offset) * np.sqrt(weights[usual] / weights[usual].sum()))
        scale = float(deviation) if np.ptp(values[usual]) else 1.0
        manifest = {"classes": [], "spellings": [], "target_offset": offset, "target_scale": scale}
        warnings = []
        if wild.any():
            warnings.append(
                f"Targets far from all the others, such as {values[wild][0]:g}, were left out of the "
                "target's mean and deviation. If they mean no value, name them in the reading option "
                "`missing`."
            )
        return PosedProblem((values - offset) / scale, {}, manifest, warnings)

    def read_truth(self, model: TablePredictor, table: Table, where: str, warnings: list[str]) -> Values:
        return model.schema.read_numbers(table, where, warnings)

    def evaluate(self, scored: Scored, truth: Values, groups: np.ndarray | None = None) -> Evaluation:
        assert isinstance(truth, np.ndarray)
        known, predicted = np.flatnonzero(~np.isnan(truth)), scored.outputs.predicted
        warnings = unlabelled_warnings(len(known), len(truth))
        measured = metrics.evaluate(truth[known], predicted[known], None if groups is None else groups[known])
        residuals = np.full(len(truth), "", dtype=object)
        residuals[known] = truth[known] - predicted[known]
        return Evaluation(scored, known, truth[known], measured, {"residual": residuals}, warnings)

    def baseline(self, training: Examples, evaluation: Evaluation) -> Baseline:
        return metrics.baseline(
            evaluation.truth, np.average(training.targets.numbers, weights=training.shares)
        )

    def importance_measure(self, evaluation: Evaluation) -> Measure | None:
        if not (spread := metrics.deviation(evaluation.truth)):
            return None
        return Measure("r2", lambda truth, outputs: metrics.r2(truth - outputs.predicted, spread))


def _wild(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One 999999 would otherwise make `epsilon` wider than the range of all the other targets."""
    low, high = np.quantile(values, [0.05, 0.95], weights=weights, method="inverted_cdf")
    reach = _WILD_RANGES * (high - low) or np.inf
    return (weights > 0) & ((values < low - reach) | (values > high + reach))
