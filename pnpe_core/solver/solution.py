"""What a solve gives, which is also what a later one can start from."""

from dataclasses import dataclass, replace

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.solver.certificate import Certificate

_NO_ROWS, _NO_SCORES = np.zeros(0, np.int64), np.zeros(0)


@dataclass(frozen=True)
class Solution:
    """By the rows of the kernel engine's matrix, and in the problem's own units."""

    rows: Indices  # of the support vectors
    beta: Floats
    bias: float
    certificate: Certificate


@dataclass(frozen=True)
class Start:
    """The solution of a like problem. Rows may repeat, and may be missing from the new one."""

    rows: Indices
    beta: Floats
    bias: float
    scored: Indices
    scores: Floats  # of the `scored` rows, which spares computing them again
    stretch: float = 1.0  # how much larger the new bounds are

    @classmethod
    def of(cls, rows: Indices, beta: Floats, bias: float, stretch: float) -> "Start":
        return cls(rows, beta, bias, _NO_ROWS, _NO_SCORES, stretch)

    def moved(self, places: Indices) -> "Start":
        """For a matrix in which row i is at `places[i]`, or gone if that is -1."""
        return replace(self, rows=places[self.rows], scored=places[self.scored])
