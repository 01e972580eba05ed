"""The one problem that every task reduces to.

    minimise  beta' (K + D) beta / 2 - targets' beta
    such that lower <= beta <= upper and sum(beta) = total

For classification beta = y * alpha, the targets are the labels and the total is 0. D is the diagonal
huber / (upper - lower): it is the dual of smoothing the hinge over a fixed width, and 0 for the true SVM.
The modules in `problems` say how regression and novelty detection take this form.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pnpe_core.arrays import FLOAT64_ROUNDING, TINY, Floats, Indices
from pnpe_core.jit import compiled
from pnpe_core.solvers.quantiles import select


@dataclass(frozen=True)
class DualProblem:
    rows: Indices  # of the kernel engine's matrix
    targets: Floats
    lower: Floats  # at most 0
    upper: Floats  # at least 0, and above `lower`
    total: float = 0.0
    huber: float = 0.0
    tube: float = 0.0  # if not 0, each row comes twice running, with its target this much lower, then higher
    unit: float = 1.0  # the error that counts as one margin; a power of two, so that scaling by it is exact
    centre: float = 0.0  # taken from the targets, and owed to the bias
    floor: float = TINY  # an objective below this is rounding, and the gap is judged against this instead
    nu: float = 0.0  # if not 0, sum(|beta|) is also this share of the bounds' sum: see `nu.py`

    def __len__(self) -> int:
        return len(self.rows)

    def part(self, chosen: Indices) -> "DualProblem":
        arrays = self.rows, self.targets, self.lower, self.upper
        rows, targets, lower, upper = (array[chosen] for array in arrays)
        return replace(self, rows=rows, targets=targets, lower=lower, upper=upper)

    def with_tube(self, epsilon: float) -> "DualProblem":
        """From a regression whose rows come once, and whose `huber` is that of either side."""
        if not epsilon:
            return replace(self, huber=2 * self.huber)
        targets = (self.targets[:, None] + [-epsilon, epsilon]).ravel()
        lower, upper = (np.outer(self.upper, ends).ravel() for ends in ([0.0, -1.0], [1.0, 0.0]))
        return replace(
            self, rows=np.repeat(self.rows, 2), targets=targets, lower=lower, upper=upper, tube=epsilon
        )

    def in_margin_units(self) -> "DualProblem":
        if (unit := self.unit) == 1:
            return self
        names = "targets", "lower", "upper", "total", "huber", "tube", "centre"
        scaled = {name: getattr(self, name) / unit for name in names}
        return replace(self, unit=1.0, floor=self.floor / unit**2, **scaled)

    @cached_property
    def ranges(self) -> Floats:
        return self.upper - self.lower

    @cached_property
    def smoothing(self) -> Floats:
        return self.huber / self.ranges

    @cached_property
    def sides(self) -> Floats:
        """+1 for rows whose coefficient grows upwards from 0, and -1 for the others."""
        return np.where(self.upper + self.lower > 0, 1.0, -1.0)


@compiled
def restore_sum(beta: Floats, errors: Floats, lower: Floats, upper: Floats, total: float) -> None:
    """Meet the sum within the bounds, without smearing the miss over rows that rest at a bound.

    Free rows share it if they have the room. If not, the rows most willing to move take it in turn.
    """
    miss = total - beta.sum()
    ends = upper if miss > 0 else lower
    room = largest = 0.0
    for i in range(len(beta)):
        largest = max(largest, abs(beta[i]))
        if lower[i] < beta[i] < upper[i]:
            room += min(upper[i] - beta[i], beta[i] - lower[i])
    if abs(miss) < room:
        for i in range(len(beta)):
            beta[i] += miss / room * min(upper[i] - beta[i], beta[i] - lower[i])
        return
    residue = 4 * FLOAT64_ROUNDING * np.sqrt(len(beta)) * largest  # what rounding leaves of a sum
    direction, (keys, rooms) = np.sign(miss), np.empty((2, len(beta)))
    while direction * miss > residue:  # again, if rounding made the last row fall short
        count = 0
        for i in range(len(beta)):
            keys[count], rooms[count] = -direction * errors[i], direction * (ends[i] - beta[i])
            count += rooms[count] > 0
        last, before = select(keys[:count], rooms[:count], direction * miss), miss
        for takes_ties in range(2):
            for i in range(len(beta)):
                key = -direction * errors[i]
                if (key < last or (takes_ties and not key > last)) and direction * miss > residue:
                    moved = ends[i] if direction * (ends[i] - beta[i] - miss) <= residue else beta[i] + miss
                    miss, beta[i] = miss - (moved - beta[i]), moved
        if miss == before:
            return
