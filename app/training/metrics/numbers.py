"""Metrics of a regression, in the target's units."""

from typing import Any

import numpy as np

from app.training.metrics.schemas import Points, RegressionBaseline, RegressionEvaluation

_MOST_POINTS = 300


def evaluate(truth: np.ndarray, predicted: np.ndarray) -> RegressionEvaluation:
    sample = np.sort(np.random.default_rng(0).permutation(len(truth))[:_MOST_POINTS])
    points = Points(actual=truth[sample].tolist(), predicted=predicted[sample].tolist())
    return RegressionEvaluation(rows=len(truth), points=points, **_errors(truth, predicted))


def baseline(truth: np.ndarray, mean: float) -> RegressionBaseline:
    return RegressionBaseline(prediction=mean, **_errors(truth, mean))


def _errors(truth: np.ndarray, predicted: np.ndarray | float) -> dict[str, Any]:
    residuals = np.abs(truth - predicted)
    rmse = np.hypot.reduce(residuals) / np.sqrt(len(truth))  # no square overflows
    r2 = 1 - (rmse / truth.std()) ** 2 if np.ptp(truth) and truth.std() else np.nan
    return {"rmse": rmse, "mae": residuals.mean(), "r2": r2 if np.isfinite(r2) else None}
