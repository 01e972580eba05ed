"""Checks of parameters and data, with messages that say what to change."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from pnpe_core.arrays import Floats, Matrix
from pnpe_core.kernels.functions import kernel_class

_PLAIN_VALUES = 1 << 18  # beyond it, the general check's own time no longer counts


def _is_finite(value: Any) -> bool:
    return isinstance(value, float | Real) and math.isfinite(value)


def _is_positive(value: Any) -> bool:
    return _is_finite(value) and value > 0


def _one_of(*choices: str) -> tuple[Any, str]:
    return (
        lambda value: isinstance(value, str) and value in choices,
        f"one of {', '.join(map(repr, choices))}",
    )


_POSITIVE = _is_positive, "a finite number above 0"
_POSITIVE_OR_NONE = lambda value: value is None or _is_positive(value), "None or a finite number above 0"
_COUNT_OR_NONE = (
    lambda value: value is None or (isinstance(value, Integral) and value is not True and int(value) > 0),
    "None or a whole number above 0",
)
_RULES = {
    "C": (lambda value: isinstance(value, Real) and float(value) > 0, "a number above 0"),
    "epsilon": (lambda value: _is_finite(value) and value >= 0, "a finite number, 0 or more"),
    "nu": (lambda value: _is_finite(value) and 0 < value <= 1, "a number above 0, up to 1"),
    "degree": (
        lambda value: isinstance(value, Integral) and 0 <= int(value) < 2**31,
        "a whole number, 0 or more",
    ),
    "gamma": (
        lambda value: (
            value in ("scale", "auto") if isinstance(value, str) else _is_finite(value) and value >= 0
        ),
        "'scale', 'auto' or a finite number, 0 or more",
    ),
    "coef0": (_is_finite, "a finite number"),
    "probability": (lambda value: value in (True, False), "True or False"),
    "decision": _one_of("score", "probability"),
    "threshold": (
        lambda value: value is None or (_is_finite(value) and 0 < value < 1),
        "None or a number between 0 and 1",
    ),
    "tol": _POSITIVE,
    "class_weight": (
        lambda value: (
            value is None or isinstance(value, dict) or (isinstance(value, str) and value == "balanced")
        ),
        "None, 'balanced' or a dict from class to weight",
    ),
    "decision_function_shape": _one_of("ovr", "ovo"),
    "pre_extraction": _one_of("full", "sample", "none"),
    "huber": _POSITIVE_OR_NONE,
    "max_vectors": _COUNT_OR_NONE,
    "cell_rows": _COUNT_OR_NONE,
    "memory_mb": _POSITIVE_OR_NONE,
    "max_seconds": _POSITIVE_OR_NONE,
    "n_jobs": (
        lambda value: value is None or (isinstance(value, Integral) and value != 0),
        "None or a whole number other than 0",
    ),
}


def check_parameters(estimator: Any) -> None:
    kernel_class(estimator.kernel)
    for name, (is_valid, wanted) in _RULES.items():
        if hasattr(estimator, name) and not is_valid(value := getattr(estimator, name)):
            raise ValueError(f"The parameter {name} is {value!r}, but must be {wanted}.")


def canonical(X: Matrix) -> Matrix:
    """Sparse rows with sorted indices and no repeats, without touching the caller's matrix."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def are_objects(kernel: Any, X: Any) -> bool:
    """Whether X is no matrix of numbers but, say, strings or graphs for a kernel of the caller's."""
    if not callable(kernel) or sparse.issparse(X):
        return False
    try:
        return np.asarray(X, np.float64).ndim != 2
    except (ValueError, TypeError):
        return True


def rows_to_score(estimator: Any, X: Any) -> Matrix:
    if estimator._objects is not None:
        X = estimator.kernel(X, estimator._objects)
    is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.shape[1:] == (estimator.n_features_in_,)
    is_plain = is_plain and 0 < X.size < _PLAIN_VALUES and X.flags.c_contiguous
    # The general check takes longer than scoring a small table.
    if is_plain and not hasattr(estimator, "feature_names_in_") and np.isfinite(X).all():
        return X
    return canonical(
        validate_data(estimator, X, accept_sparse="csr", dtype=np.float64, order="C", reset=False)
    )


def training_rows(estimator: Any, X: Any, *y: Any, **options: bool) -> Any:
    """X, or X and y. Objects become their kernel's matrix."""
    estimator._objects = X if are_objects(estimator.kernel, X) else None
    if estimator._objects is not None:
        X = estimator.kernel(X, X)
    if len(y) == 1 and _are_plain(X, *y):  # the general check takes longer than a small fit
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
        return X, *y
    accept_sparse = False if kernel_class(estimator.kernel).is_pairwise else "csr"
    return validate_data(
        estimator, X, *y, accept_sparse=accept_sparse, dtype=np.float64, order="C", **options
    )


def _are_plain(X: Any, y: Any) -> bool:
    """Whether scikit-learn's check would pass both as they are."""
    if not (type(X) is type(y) is np.ndarray and X.dtype == np.float64 and y.dtype.kind in "iubf"):
        return False
    is_shaped = X.ndim == 2 and X.flags.c_contiguous and y.shape == X.shape[:1] and 0 < X.size < _PLAIN_VALUES
    return bool(is_shaped and np.isfinite(X).all() and np.isfinite(y).all())


def row_weights(sample_weight: Any, count: int) -> Floats:
    if sample_weight is None:
        return np.ones(count)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {count} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("Every sample_weight must be finite, and none negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Some rows need weight.")
    return np.full(count, weights)
