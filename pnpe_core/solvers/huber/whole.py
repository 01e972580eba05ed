"""A problem whose whole kernel matrix is small enough to keep, and to factor at each step."""

import numpy as np

from pnpe_core.arrays import Floats, Indices, Precision
from pnpe_core.jit import compiled
from pnpe_core.kernels.engine import Meter
from pnpe_core.kernels.gram import Engine
from pnpe_core.solvers import cholesky
from pnpe_core.solvers.huber.preconditioner import JITTER, Preconditioner

_MOST_ROWS = 1500  # up to here a factor costs less than the iterations that it saves
_BYTES_A_VALUE = 16  # once as it is, and once factored
_FEW_ROWS = 400  # with more, a factor in float32 pays for the second iteration that it needs
_LEAST_SMOOTHING_IN_FLOAT32 = 1e-3  # of the kernel's diagonal


def fits(rows: int, most_bytes: float) -> bool:
    return rows <= _MOST_ROWS and _BYTES_A_VALUE * rows**2 <= most_bytes


class WholeMatrix:
    precision: Precision = np.float64

    def __init__(self, engine: Engine, rows: Indices, meter: Meter) -> None:
        self.values, self.top = (
            engine.matrix(rows, rows, np.float64, meter),
            float(engine.magnitudes.max()) ** 2,
        )

    def times(self, vector: Floats) -> Floats:
        return self.values[:, : len(vector)] @ vector


class Inverse(Preconditioner):
    def __init__(self, matrix: WholeMatrix, is_free: np.ndarray, smoothing: Floats) -> None:
        self._free = free = np.flatnonzero(is_free)
        diagonal = smoothing[free] + JITTER * matrix.top
        may_round = len(free) > _FEW_ROWS and diagonal.min() > _LEAST_SMOOTHING_IN_FLOAT32 * matrix.top
        for precision in (np.float32, np.float64)[not may_round :]:
            self._factor = np.zeros((len(free), len(free)), precision, order="F")
            _gather(matrix.values, free, diagonal, self._factor.T)
            if cholesky.factorise(self._factor, 1):
                break
        else:  # far rows lose digits; a diagonal still preconditions
            self._factor = np.diag(np.sqrt(np.abs(matrix.values[free, free]) + diagonal)).T
        super().__init__(is_free)

    def _solve(self, vector: Floats) -> Floats:
        solved, size = np.zeros(len(vector)), np.abs(vector[self._free]).max() or 1.0
        solved[self._free] = cholesky.solve_vector(self._factor, vector[self._free] / size)
        return size * solved

    def _diagonal(self) -> Floats:
        diagonal, inverse = np.zeros(len(self.is_free)), self._factor.copy(order="F")
        cholesky.invert_lower(inverse)
        diagonal[self._free] = np.einsum("ij,ij->j", inverse, inverse)
        return diagonal


@compiled
def _gather(values: Floats, rows: Indices, diagonal: Floats, upper: Floats) -> None:
    for i in range(len(rows)):
        line, out = values[rows[i]], upper[i]
        for j in range(i, len(rows)):
            out[np.uint64(j)] = line[np.uint64(rows[np.uint64(j)])]
        out[i] = line[rows[i]] + diagonal[i]
