"""Scaling that is fitted on training rows and stored as plain arrays."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler, normalize

from app.errors import Invalid
from app.tabular.table import Matrix

Scale = Literal["auto", "standard", "minmax", "none"]

# From this share of stored values up, a dense copy costs little more than the sparse one.
_DENSE_ENOUGH = 0.25
_LARGEST_VALUE = 1e150  # its square still fits a float


@dataclass(frozen=True)
class Scaling:
    """`(x - offset) / divisor`, then optionally rows of unit length. Without offsets, zeros stay zeros."""

    offset: np.ndarray
    divisor: np.ndarray
    unit_rows: bool = False

    @classmethod
    def fit(cls, values: Matrix, scale: Scale, indexed: bool) -> Self:
        _check_size(values)
        zeros, ones = np.zeros(values.shape[1]), np.ones(values.shape[1])
        thin = sparse.issparse(values) and values.size < _DENSE_ENOUGH * values.shape[0] * values.shape[1]
        if scale == "none" or (scale == "auto" and indexed and abs(values).max() <= 1):
            return cls(zeros, ones)
        if thin and scale == "auto" and _are_counts(np.asarray(values.data)):
            return cls(zeros, ones, unit_rows=True)
        if thin and scale == "standard":
            return cls(zeros, StandardScaler(with_mean=False).fit(values).scale_)
        if thin:
            return cls(zeros, MaxAbsScaler().fit(values).scale_)
        if scale == "minmax":
            ranges = MinMaxScaler().fit(_dense(values))
            return cls(ranges.data_min_, 1 / ranges.scale_)
        moments = StandardScaler().fit(_dense(values))
        return cls(moments.mean_, moments.scale_)

    def apply(self, values: Matrix) -> Matrix:
        _check_size(values)
        scaled: Matrix
        if isinstance(values, np.ndarray) or self.offset.any():
            scaled = _dense(values) - self.offset
            scaled /= self.divisor
        else:
            scaled = values.copy()
            scaled.data /= self.divisor[scaled.indices]
        return normalize(scaled, copy=False) if self.unit_rows else scaled


def _dense(values: Matrix) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.toarray()


def _are_counts(values: np.ndarray) -> bool:
    return bool(((values >= 0) & (values == np.round(values))).all())


def _check_size(values: Matrix) -> None:
    stored = values if isinstance(values, np.ndarray) else values.data
    if stored.size and (largest := max(stored.max(), -stored.min())) > _LARGEST_VALUE:
        raise Invalid(
            "invalid_value",
            f"A value of size {largest:g} is over the limit of {_LARGEST_VALUE:g}. Correct it.",
        )
