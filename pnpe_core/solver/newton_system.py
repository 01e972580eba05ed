"""The linear system of a Newton step, for the free rows U:

    (K_UU + diag(ridge)) step + shift = right,      sum(step) = miss

There are three ways to solve it.

- A Cholesky factor L of the matrix for some earlier free set. Rows that have since entered or left, and the sum,
  become a border B with corner C, and only the small Schur complement C - W'W, with W = L^-1 B, is solved afresh.
- For the linear kernel, where K = Z Z' has low rank, a system in the weight vector Z' step.
- Conjugate gradients, which need no memory and give a useful step after a few products with the block.
"""

import numpy as np
from scipy.linalg import blas, lapack

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled
from pnpe_core.solver import costs
from pnpe_core.solver.band import Band

_MOST_ITERATIONS = 200
_FORCING = 0.1


class Indefinite(ArithmeticError):
    """The ridge is too small to make the system positive definite."""


class NewtonSystem:
    """Solves the systems of one ridge, for free sets that change little from step to step."""

    def __init__(
        self, band: Band, ridge: Floats, credit: float, most_iterations: int = _MOST_ITERATIONS
    ) -> None:
        self._band, self._ridge, self._most_iterations = band, ridge, most_iterations
        self._factor: _BorderedFactor | None = None
        self.credit = credit  # time spent iterating; a factor is bought once that would have paid for one

    def solve(self, free: Indices, right: Floats, miss: float, scale: float) -> tuple[Floats, float, Floats]:
        """Return the step, the shift, and K @ step for the whole band. `scale` is the size of the gradient."""
        band, size = self._band, len(free)
        features = band.run.engine.linear_features(band.rows[free], band.run.workspace.factor_bytes / 4)
        if features is not None:
            step, shift = _solve_in_weights(features, self._ridge[free], right, miss)
            return step, shift, band.combine(free, step)
        if self._factor is None or not self._factor.adapt(free):
            self._factor = None
            iteration = costs.combining(size, band)
            fits = _BorderedFactor.bytes_for(size) <= band.run.workspace.factor_bytes
            if not fits or costs.factorising(size) > self.credit + min(self._most_iterations, 10) * iteration:
                return self._iterate(free, right, miss, _FORCING * scale)
            self._factor = _BorderedFactor(band.block, self._ridge, free)
        step, shift = self._factor.solve(free, right, miss)
        return step, shift, band.combine(free, step)

    def _iterate(
        self, free: Indices, right: Floats, miss: float, enough: float
    ) -> tuple[Floats, float, Floats]:
        """Conjugate gradients within the plane of the sum, scaled by the diagonal."""
        band, ridge = self._band, self._ridge[free]
        inverse = 1 / (np.abs(band.block[free, free]) + ridge)
        shares = inverse / inverse.sum()
        step, image = miss * shares, np.zeros(len(band))
        if abs(miss) > 1e-13 * np.abs(band.beta).max():
            image = band.combine(free, step)
        residual = right - image[free] - ridge * step
        direction, previous, shift = np.zeros(len(free)), 1.0, 0.0
        for iteration in range(self._most_iterations + 1):
            mean = float(shares @ residual)
            shift += mean
            residual -= mean
            scaled = inverse * residual
            size = scaled @ residual
            if (
                iteration == self._most_iterations
                or size <= 0
                or (iteration and residual @ residual <= enough**2)
            ):
                break
            direction, previous = scaled + size / previous * direction, size
            product = band.combine(free, direction)
            pushed = product[free] + ridge * direction
            if (curvature := direction @ pushed) <= 0:
                raise Indefinite
            length = size / curvature
            step += length * direction
            image += length * product
            residual -= length * pushed
            self.credit += costs.combining(len(free), band)
        return step, shift, image


def _solve_in_weights(features: Floats, ridge: Floats, right: Floats, miss: float) -> tuple[Floats, float]:
    """Eliminate step = (right - Z w - shift) / ridge, which leaves least squares in w and the shift."""
    design = np.column_stack([features, np.ones(len(features))])
    weighted = design / ridge[:, None]
    matrix = design.T @ weighted
    penalty = np.append(np.ones(features.shape[1]), 0.0)
    factor, failed = lapack.dpotrf(matrix + np.diag(penalty), lower=True)
    if failed:
        raise Indefinite
    step, shift, left, short = np.zeros(len(right)), 0.0, right, miss
    for _ in range(2):  # dividing by a small ridge loses digits, and a second pass wins them back
        load = weighted.T @ left
        load[-1] -= short
        unknowns, _ = lapack.dpotrs(factor, load, lower=True)
        step += (left - design @ unknowns) / ridge
        shift += unknowns[-1]
        left, short = right - features @ (step @ features) - ridge * step - shift, miss - step.sum()
    return step, shift


class _BorderedFactor:
    """Border column 0 is the sum. A row that left has a unit column, which pins its step to 0."""

    @staticmethod
    def bytes_for(size: int) -> int:
        return 16 * size * size  # the factor, the border and their temporaries

    def __init__(self, block: Floats, ridge: Floats, base: Indices) -> None:
        self._block, self._ridge, self._base = block, ridge, base
        self._lower, failed = lapack.dpotrf(
            _gather_triangle(block, base, ridge).T, lower=True, overwrite_a=True, clean=False
        )
        if failed:
            raise Indefinite
        self._in_base = np.zeros(len(block), bool)
        self._in_base[base] = True
        room = len(base) // 3 + 1
        self._border, self._schur = np.empty((room, len(base))), np.empty((room, room))
        self._owners, self._used = np.full(room, -1), 1
        self._columns = np.zeros(len(block), np.int64)
        self._border[0] = blas.dtrsv(self._lower, np.ones(len(base)), lower=True)
        self._schur[0, 0] = -self._border[0] @ self._border[0]
        self._active = np.zeros(1, np.int64)
        self._spent = 0.0

    def adapt(self, free: Indices) -> bool:
        """Border the factor for another free set, unless a new factor would be the better buy."""
        differs = self._in_base.copy()
        differs[free] ^= True
        changed = differs.nonzero()[0]
        new = changed[self._columns[changed] == 0]
        self._spent += costs.bordering(len(self._base), len(new), len(changed))
        if self._used + len(new) > len(self._owners) or self._spent > costs.factorising(len(free)):
            return False
        if len(new):
            self._extend(new)
        self._active = np.append(0, self._columns[changed])
        return True

    def _extend(self, new: Indices) -> None:
        begin, end = self._used, self._used + len(new)
        self._owners[begin:end], self._columns[new], self._used = new, np.arange(begin, end), end
        added, corner = self._border[begin:end], self._schur[begin:end]
        _fill_border(self._block, self._ridge, self._base, self._in_base, self._owners[:end], added, corner)
        blas.dtrsm(1.0, self._lower, added.T, lower=True, overwrite_b=True)
        corner[:, :end] -= added @ self._border[:end].T
        self._schur[:begin, begin:end] = corner[:, :begin].T

    def solve(self, free: Indices, right: Floats, miss: float) -> tuple[Floats, float]:
        active, border = self._active, self._border[: self._used]
        spread = np.zeros(len(self._block))
        spread[free] = right
        forward = blas.dtrsv(self._lower, spread[self._base], lower=True)
        load = np.append(miss, spread[self._owners[active[1:]]]) - (border @ forward)[active]
        *_, solution, failed = lapack.dgesv(self._schur[np.ix_(active, active)], load)
        if failed:
            raise Indefinite
        multipliers = np.zeros(self._used)
        multipliers[active] = solution
        spread[self._base] = blas.dtrsv(self._lower, forward - multipliers @ border, lower=True, trans=1)
        spread[self._owners[active[1:]]] = solution[1:]
        return spread[free], float(solution[0])


@compiled
def _gather_triangle(block: Floats, base: Indices, ridge: Floats) -> Floats:
    matrix = np.empty((len(base), len(base)))
    for p in range(len(base)):
        source, target, rest = block[base[p]], matrix[p, p:], base[p:]
        for q in range(len(rest)):
            target[q] = source[np.uint64(rest[q])]
        target[0] += ridge[base[p]]
    return matrix


@compiled
def _fill_border(
    block: Floats,
    ridge: Floats,
    base: Indices,
    in_base: np.ndarray,
    owners: Indices,
    added: Floats,
    corner: Floats,
) -> None:
    for p in range(len(added)):
        own = len(owners) - len(added) + p
        row, entered = owners[own], not in_base[owners[own]]
        for q in range(len(base)):
            added[p, q] = block[row, base[q]] if entered else base[q] == row
        corner[p, 0] = entered
        for q in range(1, len(owners)):
            corner[p, q] = block[row, owners[q]] if entered and not in_base[owners[q]] else 0.0
        corner[p, own] += ridge[row] * entered
