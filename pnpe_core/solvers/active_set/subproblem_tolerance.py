"""How far to solve a subproblem, and where to aim."""

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.solvers.optimality import Optimality, Tolerance

_SUBPROBLEM_SHARE = 0.7  # of what is allowed; the rest is for the rows outside the subproblem
# A rough solve leaves these shares of the gap and of the violation: less than the rows outside will then add.
_ROUND_GAIN, _ROUGH_VIOLATION = 0.03, 0.05
_FIRST_GAIN = 0.3  # from zero there is no dual to compare with, and the guess is poorest
_NEARLY_FINAL = 0.5  # a rough solve that is this near the final one saves less than another round costs
_SETTLED_VIOLATION = 3  # as a multiple of the tolerance: scores that move so little disturb no other row
_OFFSET_SHARE = 0.35  # of the tolerance, which the offset itself uses up
_SMALL_COEFFICIENTS = 0.2  # of their ranges: above it, overshooting costs about as much as falling short
_LARGEST_OFFSET = 0.01  # in margin units, so that the sets stay those of the optimum


def choose_tolerance(
    start: Optimality, dual: float, level: Tolerance, is_whole: bool
) -> tuple[Tolerance, bool]:
    """The tolerance, and whether meeting it could end the level, whose gap is relative to `dual`.

    A subproblem is a guess, so a rough answer will do while the gap is wide and the scores still move.
    """
    final_gap = _SUBPROBLEM_SHARE * level.gap * dual
    rough_gap = _ROUND_GAIN * min(start.gap, dual) if dual else _FIRST_GAIN * start.gap
    is_right = is_whole or start.violation <= _SETTLED_VIOLATION * level.violation
    if (dual and is_right) or final_gap >= _NEARLY_FINAL * rough_gap:
        return Tolerance(
            final_gap, _SUBPROBLEM_SHARE * level.violation, _SUBPROBLEM_SHARE * level.sufficient
        ), True
    return Tolerance(rough_gap, np.inf, _ROUGH_VIOLATION * min(start.violation, 1.0)), False


def margin_offset(beta: Floats, lower: Floats, upper: Floats, tolerance: Tolerance) -> float:
    """How far beyond the margin to aim.

    A free row that falls short of the margin adds to the gap in proportion to C, and one that passes it in
    proportion to its coefficient. Where C is far the larger, aiming a little high saves many digits of work.
    """
    free = (lower < beta) & (beta < upper)
    mass = np.abs(beta[free]).sum()
    if not 0 < mass < _SMALL_COEFFICIENTS * (upper - lower)[free].sum():
        return 0.0
    return min(_OFFSET_SHARE * tolerance.gap / mass, _OFFSET_SHARE * tolerance.violation, _LARGEST_OFFSET)
