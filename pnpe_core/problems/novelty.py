"""Novelty detection: a boundary that leaves about a share `nu` of the rows outside.

There are no targets. Each coefficient lies between 0 and its row's weight, and they sum to `nu` times the
weights' sum, as in LIBSVM. Both objectives are then negative.
"""

import numpy as np

from pnpe_core.kernels.engine import Meter
from pnpe_core.kernels.gram import Engine
from pnpe_core.problems.duplicates import Merged
from pnpe_core.problems.formulation import Formulation, power_of_two_below
from pnpe_core.problems.regression import robust_spread
from pnpe_core.solvers.problem import DualProblem

MARGIN_SHARE = 0.05  # of the spread of the scores
_SAMPLE_ROWS = 200
_ROUNDING = 1e-10


class OneClass(Formulation):
    def __init__(self, merged: Merged, huber: float, nu: float, engine: Engine) -> None:
        super().__init__(merged, huber)
        self._nu, self._engine = nu, engine

    def problem(self, number: int) -> DualProblem:
        rows = self.leaders
        upper, zeros = self.merged.bounds[rows], np.zeros(len(rows))
        total = self._nu * float(upper.sum())
        # No margin is given here, so take it from the scores that even coefficients would give.
        sample = rows[:: len(rows) // _SAMPLE_ROWS + 1].copy()
        even = self.merged.bounds[sample] * (total / self.merged.bounds[sample].sum())
        scores = self._engine.product(sample, sample, even, np.float64, Meter())
        largest = total * float(np.median(self._engine.magnitudes[sample])) ** 2
        unit = power_of_two_below(max(MARGIN_SHARE * robust_spread(scores), 1e-7 * largest))
        floor = max(_ROUNDING * total * largest, 1e-300)
        return DualProblem(rows, zeros, zeros, upper, total, self.huber, unit=unit, floor=floor)
