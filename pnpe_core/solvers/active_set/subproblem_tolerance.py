"""How far to solve a band, and where to aim."""

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.solvers.optimality import Goal, Standing

_BAND_SHARE = 0.7  # of what is allowed; the rest is for the rows outside the band
_ROUND_GAIN = 0.03
_ROUGH_VIOLATION = 0.05
_LEAN_SHARE = 0.35
_SETTLED_VIOLATION = 3  # as a multiple of the goal: scores that move so little disturb no other row


def choose_goal(start: Standing, dual: float, level: Goal, is_whole: bool) -> tuple[Goal, bool]:
    """Return the goal, and whether meeting it could end the level, whose own gap is relative to `dual`.

    A band is only a guess, so a rough answer will do while the gap is wide and the scores still move.
    """
    final_gap = _BAND_SHARE * level.gap * dual
    rough_gap = _ROUND_GAIN * min(start.gap, dual) if dual else 0.3 * start.gap
    is_right = is_whole or start.violation <= _SETTLED_VIOLATION * level.violation
    if (dual and is_right) or final_gap >= 0.5 * rough_gap:
        return Goal(final_gap, _BAND_SHARE * level.violation, _BAND_SHARE * level.ample), True
    return Goal(rough_gap, np.inf, _ROUGH_VIOLATION * min(start.violation, 1.0)), False


def lean(beta: Floats, lower: Floats, upper: Floats, goal: Goal) -> float:
    """How far beyond the margin to aim.

    A free row that falls short of the margin adds to the gap in proportion to C, and one that passes it in
    proportion to its coefficient. Where C is far the larger, aiming a little high saves many digits of work.
    """
    free = (lower < beta) & (beta < upper)
    mass = np.abs(beta[free]).sum()
    if not 0 < mass < 0.2 * (upper - lower)[free].sum():
        return 0.0
    return min(_LEAN_SHARE * goal.gap / mass, _LEAN_SHARE * goal.violation, 0.01)
