"""The numbers that `gamma="scale"` and `"auto"` stand for."""

import math

import numpy as np
from scipy import sparse

from pnpe_core.arrays import TINY, Matrix
from pnpe_core.feedback import warn
from pnpe_core.kernels.functions import Kernel

_OFFSETS_DOMINATE = 100  # as variances: the columns' means then lie ten spreads apart
_CHUNK_VALUES = 1 << 17  # a temporary that stays in the second-level cache


def resolve_gamma(gamma: float | str, kind: type[Kernel], X: Matrix, warns: bool = True) -> float:
    """For "scale", 1 / (columns * variance), with the standard deviation instead if gamma is per length."""
    if not kind.is_compiled:
        return 0.0
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return 1 / X.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        within, between = _variances(X)
    if not math.isfinite(variance := within + between):
        raise ValueError("The variance of X overflows, so gamma='scale' has no value. Scale the features.")
    if warns and kind.gamma_power and 0 < _OFFSETS_DOMINATE * within < between:
        warn(
            "gamma='scale' is set by the differences between the columns' means, which dwarf the spread "
            "within the columns. Scale the features, or give gamma a number.",
            UserWarning,
            stacklevel=5,
        )
    spread = math.sqrt(variance) if kind.gamma_power == 1 else variance
    return 1 / (X.shape[1] * spread) if variance > TINY else 1.0


def _variances(X: Matrix) -> tuple[float, float]:
    """The variance of all cells, as the part within the columns and the part between them."""
    cells = float(X.shape[0]) * X.shape[1]
    if sparse.issparse(X):
        return max(float(X.data @ X.data / cells - (X.data.sum() / cells) ** 2), 0.0), 0.0
    sums, squares, step = np.zeros(X.shape[1]), 0.0, _CHUNK_VALUES // X.shape[1] + 1
    for start in range(0, len(X), step):
        part = X[start : start + step] - X[0]  # exactly 0 in a constant column
        sums += part.sum(axis=0)
        squares += np.vdot(part, part)
    shifts = sums / len(X)
    return max(float(squares / cells - (shifts**2).mean()), 0.0), float((shifts + (X[0] - X[0, 0])).var())
