"""Which of scikit-learn's scorers suit which task, so that a wrong one fails before any work is done."""

from typing import Any, Literal

import numpy as np

_REGRESSION = {
    "r2",
    "explained_variance",
    "d2_absolute_error_score",
    "neg_max_error",
    "neg_mean_absolute_error",
    "neg_mean_absolute_percentage_error",
    "neg_median_absolute_error",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_squared_log_error",
    "neg_root_mean_squared_log_error",
    "neg_mean_gamma_deviance",
    "neg_mean_poisson_deviance",
}
_OF_LABEL_ONE = {"f1", "precision", "recall", "jaccard"}  # they take the label 1 as the positive class
_TWO_CLASSES = {*_OF_LABEL_ONE, "roc_auc", "positive_likelihood_ratio", "neg_negative_likelihood_ratio"}
_PROBABILITIES = ("log_loss", "brier", "roc_auc_ov")


def check_metric(metric: Any, task: Literal["classification", "regression"], classes: Any = 2) -> None:
    """Raise ValueError unless the scorer suits the task. `classes` are the labels, or how many there are.

    >>> check_metric("f1_macro", "classification", 3)
    >>> check_metric("f1", "classification", 3)
    Traceback (most recent call last):
    ValueError: The metric 'f1' does not suit these classes: it is for two, and there are 3.
    """
    from sklearn.metrics import get_scorer_names  # slow to import, and only a search needs it

    if callable(metric):
        return
    if metric not in get_scorer_names():
        examples = "'r2' or 'neg_mean_absolute_error'" if task == "regression" else "'accuracy' or 'f1_macro'"
        raise ValueError(f"The metric {metric!r} is not a scikit-learn scorer's name, such as {examples}.")
    if (metric in _REGRESSION) != (task == "regression"):
        raise ValueError(f"The metric {metric!r} does not suit {task}.")
    labels = list(range(classes)) if isinstance(classes, int) else np.asarray(classes).tolist()
    if task == "classification" and (reason := _objection(metric, labels)):
        raise ValueError(f"The metric {metric!r} does not suit these classes: {reason}.")


def needs_probabilities(metric: Any) -> bool:
    return callable(metric) or any(word in metric for word in _PROBABILITIES)


def _objection(metric: str, labels: list[Any]) -> str | None:
    if metric.endswith("_samples"):
        return "it is for rows with several labels each"
    if metric in _TWO_CLASSES and len(labels) > 2:
        return f"it is for two, and there are {len(labels)}"
    if metric in {*_OF_LABEL_ONE, "average_precision"} and len(labels) == 2 and 1 not in labels:
        return f"it takes 1 as the positive label, and they are {labels}"
    if "brier" in metric and len(labels) == 2 and isinstance(labels[0], str):
        return f"it cannot tell which of {labels} is positive"
    return None
