"""Novelty detection: a boundary that leaves about a share `nu` of the rows outside.

There are no targets. Each coefficient lies between 0 and its row's weight, and they sum to `nu` times the
weights' sum, as in LIBSVM. Both objectives are then negative.
"""

import numpy as np

from pnpe_core.arrays import TINY
from pnpe_core.kernels.engine import Meter
from pnpe_core.problems.formulation import Formulation, power_of_two_below
from pnpe_core.problems.regression import robust_spread
from pnpe_core.solvers.problem import DualProblem

MARGIN_SHARE = 0.05  # of the spread of the scores
_SAMPLE_ROWS = 200  # the unit is rounded to a power of two anyway
_LEAST_UNIT = 1e-7  # of the largest score: float32 resolves no less
_ROUNDING = 1e-10  # of the largest objective


class OneClass(Formulation):
    def problem(self, number: int) -> DualProblem:
        rows = self.leaders
        upper, zeros = self.merged.bounds[rows], np.zeros(len(rows))
        total = float(self.settings.nu) * float(upper.sum())
        # No margin is given here, so take it from the scores that even coefficients would give.
        sample = rows[:: len(rows) // _SAMPLE_ROWS + 1].copy()
        even = self.merged.bounds[sample] * (total / self.merged.bounds[sample].sum())
        scores = self.engine.product(sample, sample, even, np.float64, Meter())
        largest = total * float(np.median(self.engine.magnitudes[sample])) ** 2
        unit = power_of_two_below(max(MARGIN_SHARE * robust_spread(scores), _LEAST_UNIT * largest))
        floor = max(_ROUNDING * total * largest, TINY)
        return DualProblem(rows, zeros, zeros, upper, total, self.huber, unit=unit, floor=floor)
