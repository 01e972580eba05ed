"""The rows near the margin, with their kernel block in memory. All other coefficients are held still."""

from dataclasses import dataclass

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled
from pnpe_core.simd import aligned
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.blocks import add_lines
from pnpe_core.solvers.optimality import Optimality, Tolerance, assess
from pnpe_core.solvers.smo import take_steps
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
            lambda part: _add_lines(
                self.block, chosen, weights, total, part * size // parts, (part + 1) * size // parts
            ),
            range(parts),
            parts,
        )
        self.run.monitor.keep_in_touch()
        return total

    def take_smo_steps(self, steps: int, bias: float) -> int:
        """Fewer than `steps` means that no pair can gain."""
        taken = _take_steps(
            self.block, self.beta, self.gradient, self.lower, self.upper, self.smoothing, bias, steps
        )
        self.run.counters.smo_steps += taken
        return taken


@compiled
def _add_lines(block: Floats, chosen: Indices, weights: Floats, total: Floats, begin: int, end: int) -> None:
    add_lines(block, chosen, weights, total, begin, end)


@compiled
def _take_steps(
    block: Floats,
    beta: Floats,
    gradient: Floats,
    lower: Floats,
    upper: Floats,
    smoothing: Floats,
    bias: float,
    steps: int,
) -> int:
    space = aligned(np.empty(4 * block.shape[1] + 16, block.dtype))
    return take_steps(block, space, None, beta, gradient, lower, upper, smoothing, bias, steps)
