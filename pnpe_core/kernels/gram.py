"""A kernel whose values the caller has computed, behind the same door as the others."""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack

from pnpe_core.arrays import Floats, Indices, Precision
from pnpe_core.kernels.engine import KernelEngine, Meter
from pnpe_core.kernels.functions import Kernel
from pnpe_core.kernels.rows import as_rows

PRECOMPUTED = Kernel("precomputed", 0.0, 1, 0.0)
MOST_ROWS_TO_PROVE = 4000  # the test of definiteness is cubic
_CHUNK_VALUES = 1 << 18


class GramEngine:
    kernel, copied_bytes, row_work = PRECOMPUTED, 0, 32
    fastest_precision: Precision = np.float64

    def __init__(self, gram: Floats) -> None:
        self._gram, self.rows = gram, as_rows(gram)

    @cached_property
    def definite(self) -> bool:
        """Whether the matrix is known to be symmetric and positive semi-definite, up to rounding."""
        gram, slack = self._gram, 1e-13 * np.abs(self._gram.diagonal()).sum() + 1e-300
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

    def linear_features(self, rows: Indices, most_bytes: float) -> None:
        return None


Engine: TypeAlias = KernelEngine | GramEngine
