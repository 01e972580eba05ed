"""scikit-learn's scorers, tried on a toy problem so that a wrong one fails before any work is done."""

import warnings
from typing import Any, Literal

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import get_scorer, get_scorer_names


def check_metric(metric: Any, task: Literal["classification", "regression"], classes: Any = 2) -> None:
    """Raise ValueError unless the scorer suits the task. `classes` are the labels, or how many there are."""
    if callable(metric):
        return
    if metric not in get_scorer_names():
        examples = "'r2' or 'neg_mean_absolute_error'" if task == "regression" else "'accuracy' or 'f1_macro'"
        raise ValueError(f"The metric {metric!r} is not a scikit-learn scorer's name, such as {examples}.")
    measures_numbers = _failure(metric, DummyRegressor(), np.array([0.5, 1.25, 2.5])) is None
    if measures_numbers != (task == "regression"):
        raise ValueError(f"The metric {metric!r} does not suit {task}.")
    labels = np.arange(min(classes, 3)) if isinstance(classes, int) else classes
    if task == "classification" and (error := _failure(metric, DummyClassifier(), labels)):
        raise ValueError(f"The metric {metric!r} does not suit these classes: {error}")


def needs_probabilities(metric: Any, classes: np.ndarray) -> bool:
    return callable(metric) or _failure(metric, RidgeClassifier(), classes) is not None


def _failure(metric: str, model: Any, labels: np.ndarray) -> Exception | None:
    y = np.tile(labels, 2)
    X = np.arange(len(y), dtype=float)[:, None]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "Clustering metrics expects discrete values")
        try:
            get_scorer(metric)(model.fit(X, y), X, y)
        except (AttributeError, TypeError, UserWarning, ValueError) as error:
            return error
    return None
