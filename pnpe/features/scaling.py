"""Scaling that is fitted on training rows."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel
from scipy import sparse
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler, normalize

from pnpe.features.arrays import Floats, Matrix, dense

Scale = Literal["auto", "standard", "minmax", "none"]

# From this share of stored values up, a dense copy costs little more than the sparse one.
_DENSE_ENOUGH = 0.25


class Scaling(BaseModel):
    """`(x - offset) / divisor`, then optionally rows of unit length. Without offsets, zeros stay zeros."""

    offset: Floats
    divisor: Floats
    unit_rows: bool = False
    damped: bool = False  # counts first become log(1 + |x|), with their sign

    @classmethod
    def fit(cls, values: Matrix, scale: Scale) -> Self:
        zeros, ones = np.zeros(values.shape[1]), np.ones(values.shape[1])
        is_sparse = sparse.issparse(values)
        if scale == "none" or (scale == "auto" and is_sparse and abs(values).max() <= 1):
            return cls(offset=zeros, divisor=ones)
        if is_sparse and values.size < _DENSE_ENOUGH * values.shape[0] * values.shape[1]:
            if scale == "auto" and _are_counts(np.asarray(values.data)):
                return cls(offset=zeros, divisor=ones, unit_rows=True)
            scaler = StandardScaler(with_mean=False) if scale == "standard" else MaxAbsScaler()
            return cls(offset=zeros, divisor=scaler.fit(values).scale_)
        if scale == "minmax":
            ranges = MinMaxScaler().fit(dense(values))
            return cls(offset=ranges.data_min_, divisor=1 / ranges.scale_)
        moments = StandardScaler().fit(dense(values))
        return cls(offset=moments.mean_, divisor=moments.scale_)

    def apply(self, values: Matrix) -> Matrix:
        scaled: Matrix
        if self.damped:
            values = sparse.csr_matrix(values, copy=True)
            values.data = np.copysign(np.log1p(np.abs(values.data)), values.data)
        if isinstance(values, np.ndarray) or self.offset.any():
            scaled = dense(values) - self.offset
            scaled /= self.divisor
        else:
            scaled = values.copy()
            scaled.data /= self.divisor[scaled.indices]
        return normalize(scaled, copy=False) if self.unit_rows else scaled


def _are_counts(values: np.ndarray) -> bool:
    return bool(((values >= 0) & (values == np.round(values))).all())
