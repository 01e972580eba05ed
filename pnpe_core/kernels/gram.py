"""A kernel whose values the caller has computed, behind the same door as the others."""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from pnpe_core.arrays import TINY, Floats, Indices, Matrix, Precision
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.composite_engine import CompositeEngine
from pnpe_core.kernels.engine import KernelEngine, Meter
from pnpe_core.kernels.functions import Kernel, Precomputed
from pnpe_core.kernels.rows import as_rows

MOST_ROWS_TO_PROVE = 4000  # the test of definiteness is cubic
_TRACE_SHARE = 1e-13  # an eigenvalue this far below 0, as a share of the trace, is rounding
_CHUNK_VALUES = 1 << 18  # gathered at a time, so that they stay in the cache


class GramEngine:
    copied_bytes = 0
    row_work = 32  # gathering a value costs about as much as so many multiply-adds
    fastest_precision: Precision = np.float64

    def __init__(self, kernel: Kernel, gram: Floats) -> None:
        self.kernel, self._gram, self.rows = kernel, gram, as_rows(gram)

    @cached_property
    def definite(self) -> bool:
        """Whether the matrix is known to be symmetric and positive semi-definite, up to rounding."""
        gram, slack = self._gram, _TRACE_SHARE * np.abs(self._gram.diagonal()).sum() + TINY
        if len(gram) > MOST_ROWS_TO_PROVE or not np.allclose(gram, gram.T, rtol=0, atol=slack):
            return False
        lifted = gram.copy()
        lifted[np.diag_indices(len(gram))] += slack
        return lapack.dpotrf(lifted.T, overwrite_a=True)[1] == 0

    @cached_property
    def magnitudes(self) -> Floats:
        return np.sqrt(np.maximum(self._gram.max(axis=1), -self._gram.min(axis=1)))

    def float32_error(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        return np.zeros(len(rows))

    def product(
        self, rows: Indices, columns: Indices, weights: Floats, precision: Precision, meter: Meter
    ) -> Floats:
        meter.evaluations += len(rows) * len(columns)
        parts = np.array_split(rows, len(rows) * len(columns) // _CHUNK_VALUES + 1)
        return np.concatenate([self._gram[np.ix_(part, columns)] @ weights for part in parts])

    def fill_block(self, rows: Indices, block: Floats, meter: Meter) -> None:
        meter.evaluations += len(rows) ** 2
        for row, line in zip(rows, block, strict=True):
            line[: len(rows)] = self._gram[row, rows]
        block[:, len(rows) :] = 0

    def matrix(self, lines: Indices, across: Indices, precision: Precision, meter: Meter) -> Floats:
        meter.evaluations += len(lines) * len(across)
        return np.ascontiguousarray(self._gram[np.ix_(lines, across)])

    def linear_features(self, rows: Indices, most_bytes: float) -> None:
        return None


Engine: TypeAlias = KernelEngine | CompositeEngine | GramEngine


def make_engine(kernel: Kernel, X: Matrix, spare_bytes: float, threads: int = 1) -> Engine:
    """`spare_bytes` may go to a copy of X in a quicker layout."""
    if isinstance(kernel, Composite):
        return CompositeEngine(kernel, X)
    if not isinstance(kernel, Precomputed):
        return KernelEngine(kernel, X, spare_bytes, threads)
    return GramEngine(kernel, checked_values(kernel.values(X, X, slice(None)), (X.shape[0], X.shape[0])))


def checked_values(values: Matrix, shape: tuple[int, int]) -> Floats:
    values = np.ascontiguousarray(values.toarray() if sparse.issparse(values) else values, np.float64)
    if values.shape != shape:
        raise ValueError(
            f"The kernel's matrix has shape {values.shape}, but must be {shape}: square, to train."
        )
    if not np.isfinite(values).all():
        raise ValueError("The kernel's matrix holds NaN or infinity.")
    return values
