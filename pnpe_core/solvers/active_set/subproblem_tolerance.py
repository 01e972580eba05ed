"""How far to solve a subproblem, and where to aim."""

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.solvers.optimality import Optimality, Tolerance

_SUBPROBLEM_SHARE = 0.7  # of what is allowed; the rest is for the rows outside the subproblem
_ROUND_GAIN = 0.03
_ROUGH_VIOLATION = 0.05
_OFFSET_SHARE = 0.35
_SETTLED_VIOLATION = 3  # as a multiple of the tolerance: scores that move so little disturb no other row


def choose_tolerance(
    start: Optimality, dual: float, level: Tolerance, is_whole: bool
) -> tuple[Tolerance, bool]:
    """Return the tolerance, and whether meeting it could end the level, whose own gap is relative to `dual`.

    A subproblem is only a guess, so a rough answer will do while the gap is wide and the scores still move.
    """
    final_gap = _SUBPROBLEM_SHARE * level.gap * dual
    rough_gap = _ROUND_GAIN * min(start.gap, dual) if dual else 0.3 * start.gap
    is_right = is_whole or start.violation <= _SETTLED_VIOLATION * level.violation
    if (dual and is_right) or final_gap >= 0.5 * rough_gap:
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
    if not 0 < mass < 0.2 * (upper - lower)[free].sum():
        return 0.0
    return min(_OFFSET_SHARE * tolerance.gap / mass, _OFFSET_SHARE * tolerance.violation, 0.01)
