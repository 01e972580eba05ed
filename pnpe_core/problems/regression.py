"""Regression: errors within `epsilon` are free, and the others cost C for each unit beyond it.

A row comes twice. One copy pulls the fit up towards y - epsilon, with a coefficient from 0 to C. The other
pulls it down towards y + epsilon, with one from -C to 0. The model holds their sum.
"""

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.problems.formulation import Formulation, power_of_two_below
from pnpe_core.solvers.problem import DualProblem

MARGIN_SHARE = 0.25  # of the spread


def robust_spread(y: Floats) -> float:
    """The median distance from the median, among the values that differ from it."""
    distances = np.abs(y - np.median(y))
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


class EpsilonRegression(Formulation):
    def problem(self, number: int) -> DualProblem:
        return self._without_tube().with_tube(float(self.settings.epsilon))

    def _without_tube(self) -> DualProblem:
        rows, y = self.leaders, self.rows.targets[self.leaders]
        bounds, unit = self.merged.bounds[rows], power_of_two_below(MARGIN_SHARE * robust_spread(y))
        # The coefficients sum to 0, so a shift of the targets moves only the bias, and spares digits.
        y = y - (centre := float(np.median(y)))
        return DualProblem(rows, y, -bounds, bounds, huber=self.huber, unit=unit, centre=centre)
