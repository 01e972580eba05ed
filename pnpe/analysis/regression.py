"""Metrics of a regression, in the target's units."""

from typing import Any

import numpy as np

from pnpe.analysis.schemas import Points, RegressionBaseline, RegressionEvaluation, Score
from pnpe.analysis.uncertainty import error_factor

_MOST_POINTS = 300
LARGEST_RATIO = 1e50  # keeps the worst R squared a finite number


def evaluate(
    truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray | None = None
) -> RegressionEvaluation:
    sample = np.sort(np.random.default_rng(0).permutation(len(truth))[:_MOST_POINTS])
    points = Points(actual=truth[sample].tolist(), predicted=predicted[sample].tolist())
    errors = _errors(truth, predicted)
    headline = _headline(truth, truth - predicted, errors, groups)
    return RegressionEvaluation(rows=len(truth), headline=headline, points=points, **errors)


def baseline(truth: np.ndarray, mean: float) -> RegressionBaseline:
    return RegressionBaseline(prediction=mean, **_errors(truth, mean))


def deviation(truth: np.ndarray) -> float:
    """Exactly 0 for equal values, whatever their mean rounds to."""
    return _root_mean_square(truth - truth.mean()) if np.ptp(truth) else 0.0


def r2(residuals: np.ndarray, deviation: float) -> float:
    return 1 - min(_root_mean_square(residuals) / deviation, LARGEST_RATIO) ** 2


def _root_mean_square(values: np.ndarray) -> float:
    """No square overflows or vanishes."""
    return float(np.hypot.reduce(np.abs(values)) / np.sqrt(len(values)))


def _errors(truth: np.ndarray, predicted: np.ndarray | float) -> dict[str, Any]:
    residuals, spread = truth - predicted, deviation(truth)
    return {
        "rmse": _root_mean_square(residuals),
        "mae": np.abs(residuals).mean(),
        "r2": r2(residuals, spread) if spread else None,
    }


def _headline(
    truth: np.ndarray, residuals: np.ndarray, errors: dict[str, Any], groups: np.ndarray | None
) -> list[Score]:
    """The intervals are even on the logarithms of the mean error and of 1 less R squared."""
    mae, explained, headline = errors["mae"], errors["r2"], []
    if explained is not None:
        unexplained = (residuals / (errors["rmse"] or 1)) ** 2
        factor = error_factor(unexplained - ((truth - truth.mean()) / deviation(truth)) ** 2, groups)
        low, high = (factor and 1 - (1 - explained) * factor**power for power in (1, -1))
        headline.append(Score(metric="r2", value=explained, low=low, high=high))
    factor = error_factor(np.abs(residuals) / (mae or 1), groups)
    return [
        *headline,
        Score(metric="mae", value=mae, low=factor and mae / factor, high=factor and mae * factor),
    ]
