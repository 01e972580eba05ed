"""A Cholesky factor L for one free set, which goes on serving as rows enter and leave.

The rows that changed, and the sum, become a border B with corner C. Only the small Schur complement C - W'W,
with W = L^-1 B, is solved afresh. Border column 0 is the sum. A row that left has a unit column, which pins
its step to 0. The factor is float64 whatever the block is: in float32 Newton takes twice the steps.
"""

import numpy as np
from scipy.linalg import blas, lapack

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled
from pnpe_core.solvers import cholesky
from pnpe_core.solvers.active_set import costs
from pnpe_core.solvers.active_set.subproblem import Subproblem

_BORDER_SHARE = 3  # a border of over a third of the base costs as much as a new factor
_BYTES_PER_VALUE = 15  # the factor's 8, and the border, the corner and their temporaries


class Indefinite(ArithmeticError):
    """The ridge is too small to make the system positive definite."""


class BorderedFactor:
    @staticmethod
    def fits(size: int, subproblem: Subproblem) -> bool:
        return _BYTES_PER_VALUE * size * size <= subproblem.run.memory.factor_bytes

    def __init__(self, subproblem: Subproblem, ridge: Floats, base: Indices) -> None:
        block, size, room = subproblem.block, len(base), len(base) // _BORDER_SHARE + 1
        self._subproblem, self._ridge, self._base = subproblem, ridge, base
        space = subproblem.run.memory.factor(size + room, size)
        _gather_triangle(block, base, ridge, space)
        self._lower, self._threads = space[:size].T, subproblem.run.meter.threads
        subproblem.run.counters.work += costs.factorising(size)
        if not cholesky.factorise(self._lower, self._threads):
            raise Indefinite
        self._in_base = np.zeros(len(block), bool)
        self._in_base[base] = True
        self._border, self._schur = space[size:], np.empty((room, room))
        self._owners, self._used = np.full(room, -1), 1
        self._columns = np.zeros(len(block), np.int64)
        self._border[0] = blas.dtrsv(self._lower, np.ones(size), lower=True)
        self._schur[0, 0] = -self._border[0] @ self._border[0]
        self._active = np.zeros(1, np.int64)
        self._spent = 0.0

    def adapt(self, free: Indices) -> bool:
        """Border the factor for another free set, unless a new factor would be the better buy."""
        differs = self._in_base.copy()
        differs[free] ^= True
        changed = differs.nonzero()[0]
        new = changed[self._columns[changed] == 0]
        cost = costs.bordering(len(self._base), len(new), len(changed))
        self._spent += cost
        if self._used + len(new) > len(self._owners) or self._spent > 2 * costs.factorising(len(free)):
            return False
        self._subproblem.run.counters.work += cost
        if len(new):
            self._extend(new)
        self._active = np.append(0, self._columns[changed])
        return True

    def _extend(self, new: Indices) -> None:
        begin, end = self._used, self._used + len(new)
        self._owners[begin:end], self._columns[new], self._used = new, np.arange(begin, end), end
        added, corner = self._border[begin:end], self._schur[begin:end]
        _fill_border(
            self._subproblem.block, self._ridge, self._base, self._in_base, self._owners[:end], added, corner
        )
        cholesky.solve_lower(self._lower, added, self._threads)
        corner[:, :end] -= added @ self._border[:end].T
        self._schur[:begin, begin:end] = corner[:, :begin].T

    def solve(self, free: Indices, right: Floats, miss: float) -> tuple[Floats, float]:
        active, border = self._active, self._border[: self._used]
        spread = np.zeros(len(self._subproblem))
        spread[free] = right
        forward = blas.dtrsv(self._lower, spread[self._base], lower=True)
        load = np.append(miss, spread[self._owners[active[1:]]]) - (border @ forward)[active]
        *_, solution, failed = lapack.dgesv(self._schur[active][:, active].T, load, overwrite_a=True)
        if failed:
            raise Indefinite
        multipliers = np.zeros(self._used)
        multipliers[active] = solution
        spread[self._base] = blas.dtrsv(self._lower, forward - multipliers @ border, lower=True, trans=1)
        spread[self._owners[active[1:]]] = solution[1:]
        return spread[free], float(solution[0])


@compiled
def _gather_triangle(block: Floats, base: Indices, ridge: Floats, matrix: Floats) -> None:
    for p in range(len(base)):
        source, target, rest = block[base[p]], matrix[p, p:], base[p:]
        for q in range(len(rest)):
            target[q] = source[np.uint64(rest[q])]
        target[0] += ridge[base[p]]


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
