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
        rows, y, epsilon = self.leaders, self.rows.targets[self.leaders], float(self.settings.epsilon)
        bounds, unit = self.merged.bounds[rows], power_of_two_below(MARGIN_SHARE * robust_spread(y))
        # The coefficients sum to 0, so a shift of the targets moves only the bias, and spares digits.
        y = y - (centre := float(np.median(y)))
        if not epsilon:
            return DualProblem(rows, y, -bounds, bounds, huber=2 * self.huber, unit=unit, centre=centre)
        targets = (y[:, None] + [-epsilon, epsilon]).ravel()
        lower, upper = (np.outer(bounds, ends).ravel() for ends in ([0.0, -1.0], [1.0, 0.0]))
        return DualProblem(
            np.repeat(rows, 2),
            targets,
            lower,
            upper,
            huber=self.huber,
            tube=epsilon,
            unit=unit,
            centre=centre,
        )
