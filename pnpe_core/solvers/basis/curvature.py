"""Newton's matrix: the identity, plus the outer products of the free rows' features over their smoothing."""

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from pnpe_core.arrays import FLOAT64_ROUNDING, TINY, Floats, Indices
from pnpe_core.solvers.basis.features import Features

PROBES = 15  # with the point, they fill a register; a leverage is then known to about a third


def factorise(matrix: Floats) -> Floats:
    """The Cholesky factor of a lower triangle, whose diagonal is raised if rounding made it indefinite."""
    diagonal, lift = matrix.diagonal().copy(), 8 * FLOAT64_ROUNDING
    while True:
        np.fill_diagonal(matrix, diagonal + lift * (np.abs(diagonal) + lift * diagonal.max(initial=0)) + TINY)
        factor, failure = lapack.dpotrf(matrix.T, lower=False, clean=True)
        if not failure:
            return factor.T
        if (lift := lift * 100) > 1e30:
            raise FloatingPointError("Newton's matrix is not finite.")


def squares(scores: Floats) -> Floats:
    return np.einsum("ij,ij->i", scores, scores)


class Curvature:
    """It is kept from step to step, and only the rows whose weights change are added or taken out."""

    def __init__(self, features: Features) -> None:
        self._features, self._gram = features, np.zeros((features.size, features.size))
        self._factor, self._width = np.eye(features.size), 0.0

    def update(self, rows: Indices, held: Floats, wanted: Floats) -> None:
        """Go from the weights that it holds to those wanted, and write them to `held`."""
        changed = (held != wanted).nonzero()[0]
        if not len(changed) and wanted.any():
            return
        if len(changed) >= np.count_nonzero(wanted):
            self._gram[:], held[:], changed = 0.0, 0.0, wanted.nonzero()[0]
        self._features.add_gram(self._gram, rows[changed], wanted[changed] - held[changed])
        held[changed], self._width = wanted[changed], 0.0

    def factor(self, width: float, typical_range: float) -> None:
        """While no row is free, the bias gets the curvature of a typical one."""
        if width != self._width:
            self._factor = matrix = self._gram / width
            matrix[np.diag_indices(len(matrix) - 1)] += 1
            matrix[-1, -1] = matrix[-1, -1] if matrix[-1, -1] > 0 else typical_range / width
            self._factor, self._width = factorise(matrix), width

    def solve(self, vector: Floats) -> Floats:
        return linalg.cho_solve((self._factor.T, False), vector, check_finite=False)

    def probes(self, random: np.random.Generator) -> Floats:
        """Points whose scores' squares add up to about a row's leverage, f' inv(matrix) f."""
        signs = random.choice([-1.0, 1.0], (len(self._factor), PROBES)) / np.sqrt(PROBES)
        return linalg.solve_triangular(self._factor.T, signs, check_finite=False)

    def leverages(self, rows: Indices) -> Floats:
        """Exactly, at the cost of adding the rows to the matrix."""
        points, found = lapack.dtrtri(self._factor.T)[0], np.empty(len(rows))

        def keep(places: slice, scores: Floats) -> None:
            found[places] = squares(scores)

        self._features.sweep(rows, points, keep)
        return found
