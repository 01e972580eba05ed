"""An approximation of K + D that is quick to invert: low rank, plus blocks of neighbouring rows.

The low rank part F F' is Nystrom's, on random landmarks. What it misses is local, so K - F F' is kept within
cells of neighbours (the PITC approximation of Quinonero-Candela and Rasmussen, 2005). With B for those blocks
plus D, and R' R for the inverse of B, Woodbury's identity gives the inverse:

    R' (I - G (I + G' G)^-1 G') R      where G = R F
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.kernels.engine import Meter
from pnpe_core.kernels.gram import Engine
from pnpe_core.solvers import cholesky
from pnpe_core.threads import for_each

_CELL_ROWS, _LANDMARKS, _ROWS_A_LANDMARK = 320, 384, 10
_LEAST_SIZE = 8
_BYTES_A_VALUE = 16  # in float64, once as it is and once factored
JITTER = 1e-9  # of the kernel's diagonal: well above the rounding of K - F F'
_SPLIT_SAMPLE, _POWER_STEPS = 256, 3


class _Cell(NamedTuple):
    rows: Indices  # places in the problem
    features: Floats  # F, or G
    block: Floats  # K - F F', or R


class Approximation:
    """Of K alone, so it serves every free set."""

    def __init__(self, engine: Engine, rows: Indices, most_bytes: float, seed: int, meter: Meter) -> None:
        count, random = len(rows), np.random.default_rng(seed)
        self.threads, self.jitter = meter.threads, JITTER * float(engine.magnitudes.max()) ** 2
        room = most_bytes / _BYTES_A_VALUE / count
        size = max(int(room / 2), _LEAST_SIZE)
        chosen = rows[random.permutation(count)[: min(_LANDMARKS, count // _ROWS_A_LANDMARK + 1, size)]]
        whitener = _inverse_factor(_values(engine, chosen, chosen, meter), self.jitter)
        features, most = _values(engine, rows, chosen, meter) @ whitener.T, min(_CELL_ROWS, size)
        cells = _cells(features, np.arange(count), -(-count // most), random)
        self.cells = [
            _Cell(own, features[own], _values(engine, rows[own], rows[own], meter)) for own in cells
        ]
        self.nbytes = _BYTES_A_VALUE * count * (features.shape[1] + most)
        for_each(
            lambda cell: np.subtract(cell.block, cell.features @ cell.features.T, out=cell.block),
            self.cells,
            self.threads,
        )


class Preconditioner(ABC):
    """For the free rows, whose steps must sum to 0. Vectors cover all the rows, and are 0 at the others."""

    def __init__(self, is_free: np.ndarray) -> None:
        self.is_free, self._of_ones = is_free, self._solve(np.ones(len(is_free)))

    def apply(self, residuals: Floats) -> Floats:
        solved = self._solve(residuals)
        return solved - self._of_ones * (solved.sum() / self._of_ones.sum())

    def diagonal(self) -> Floats:
        """Of the linear map that `apply` is."""
        return self._diagonal() - self._of_ones**2 / self._of_ones.sum()

    @abstractmethod
    def _solve(self, vector: Floats) -> Floats: ...

    @abstractmethod
    def _diagonal(self) -> Floats: ...


class ApproximateInverse(Preconditioner):
    def __init__(self, kernel: Approximation, is_free: np.ndarray, smoothing: Floats) -> None:
        factored, width = {}, kernel.cells[0].features.shape[1]

        def factor(number: int) -> None:
            rows, features, block = kernel.cells[number]
            if len(kept := np.flatnonzero(is_free[rows])):
                inverse = _inverse_factor(block[kept][:, kept], smoothing[rows[kept]] + kernel.jitter)
                factored[number] = _Cell(rows[kept], inverse @ features[kept], inverse)

        for_each(factor, range(len(kernel.cells)), kernel.threads)
        self._cells = [factored[number] for number in sorted(factored)]
        core = sum((cell.features.T @ cell.features for cell in self._cells), np.zeros((width, width)))
        self._core = _inverse_factor(core, 1.0)
        super().__init__(is_free)

    def _diagonal(self) -> Floats:
        diagonal = np.zeros(len(self.is_free))
        for rows, features, inverse in self._cells:
            low_rank = inverse.T @ features @ self._core.T
            diagonal[rows] += (inverse**2).sum(axis=0) - (low_rank**2).sum(axis=1)
        return diagonal

    def _solve(self, vector: Floats) -> Floats:
        whitened = [cell.block @ vector[cell.rows] for cell in self._cells]
        shared = sum(own @ cell.features for own, cell in zip(whitened, self._cells, strict=True))
        shared, solved = (self._core @ shared) @ self._core, np.zeros(len(vector))
        for own, cell in zip(whitened, self._cells, strict=True):
            solved[cell.rows] = (own - cell.features @ shared) @ cell.block
        return solved


def _values(engine: Engine, lines: Indices, across: Indices, meter: Meter) -> Floats:
    return engine.matrix(lines, across, np.float64, meter)[:, : len(across)]


def _inverse_factor(block: Floats, diagonal: Floats | float) -> Floats:
    """The inverse of the lower Cholesky factor of `block` plus a diagonal."""
    lifted = np.array(block, order="F")
    lifted[np.diag_indices(len(block))] += diagonal
    if not cholesky.factorise(lifted, 1):  # far rows lose digits; a diagonal still preconditions
        return np.diag((np.abs(block.diagonal()) + diagonal) ** -0.5)
    cholesky.invert_lower(lifted)
    return np.tril(lifted)


def _cells(features: Floats, rows: Indices, count: int, random: np.random.Generator) -> list[Indices]:
    """Cells of equal size, by cutting across the direction in which the rows spread most."""
    if count == 1:
        return [rows]
    sample = features[random.choice(rows, _SPLIT_SAMPLE)]
    sample -= sample.mean(axis=0)
    direction = sample[0]
    for _ in range(_POWER_STEPS):
        direction = (sample @ direction) @ sample
    rows, half = rows[np.argsort(features[rows] @ direction, kind="stable")], count // 2
    cut = len(rows) * half // count
    return _cells(features, rows[:cut], half, random) + _cells(features, rows[cut:], count - half, random)
