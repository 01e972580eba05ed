"""Metrics of a regression, in the target's units."""

from typing import Any

import numpy as np

from pnpe.analysis.schemas import Points, RegressionBaseline, RegressionEvaluation

_MOST_POINTS = 300
_LARGEST_RATIO = 1e50  # keeps the worst R squared a finite number


def evaluate(truth: np.ndarray, predicted: np.ndarray) -> RegressionEvaluation:
    sample = np.sort(np.random.default_rng(0).permutation(len(truth))[:_MOST_POINTS])
    points = Points(actual=truth[sample].tolist(), predicted=predicted[sample].tolist())
    return RegressionEvaluation(rows=len(truth), points=points, **_errors(truth, predicted))


def baseline(truth: np.ndarray, mean: float) -> RegressionBaseline:
    return RegressionBaseline(prediction=mean, **_errors(truth, mean))


def deviation(truth: np.ndarray) -> float:
    """Exactly 0 for equal values, whatever their mean rounds to."""
    return _root_mean_square(truth - truth.mean()) if np.ptp(truth) else 0.0


def r2(residuals: np.ndarray, deviation: float) -> float:
    return 1 - min(_root_mean_square(residuals) / deviation, _LARGEST_RATIO) ** 2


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
