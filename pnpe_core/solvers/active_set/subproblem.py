"""The rows near the margin, with their kernel block in memory. All other coefficients are held still."""

from dataclasses import dataclass

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.optimality import Optimality, Tolerance, assess
from pnpe_core.threads import for_each

_VALUES_PER_THREAD = 1 << 20  # fewer take less time than waking a thread


@dataclass
class Subproblem:
    run: Run
    rows: Indices
    block: Floats  # K alone, in `run.precision`, each row padded to whole vectors
    beta: Floats
    gradient: Floats  # with `margin_offset` added
    lower: Floats
    upper: Floats
    smoothing: Floats
    margin_offset: Floats  # added to the targets while solving, and left out when judging
    tolerance: Tolerance

    def __len__(self) -> int:
        return len(self.beta)

    def optimality(self) -> Optimality:
        return assess(self.beta, self.gradient - self.margin_offset, self.lower, self.upper)

    def combine(self, chosen: Indices, weights: Floats) -> Floats:
        """K[:, chosen] @ weights, summed in float64."""
        size = len(self)
        total = np.zeros(size)
        parts = min(self.run.meter.threads, 1 + len(chosen) * size // _VALUES_PER_THREAD)
        for_each(
            lambda part: _combine(
                self.block, chosen, weights, total, part * size // parts, (part + 1) * size // parts
            ),
            range(parts),
            parts,
        )
        self.run.meter.between_pieces()
        return total


@compiled
def _combine(block: Floats, chosen: Indices, weights: Floats, total: Floats, begin: int, end: int) -> None:
    part, whole = total[begin:end], len(chosen) - len(chosen) % 4
    for p in range(0, whole, 4):
        a, b = block[chosen[p]][begin:end], block[chosen[p + 1]][begin:end]
        c, d = block[chosen[p + 2]][begin:end], block[chosen[p + 3]][begin:end]
        wa, wb, wc, wd = weights[p], weights[p + 1], weights[p + 2], weights[p + 3]
        for i in range(len(part)):
            part[i] += (wa * a[i] + wb * b[i]) + (wc * c[i] + wd * d[i])
    for p in range(whole, len(chosen)):
        a, wa = block[chosen[p]][begin:end], weights[p]
        for i in range(len(part)):
            part[i] += wa * a[i]
