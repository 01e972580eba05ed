"""How wide the loss is smoothed, and around which coefficients. All is in margin units."""

import numpy as np

from pnpe_core.arrays import TINY, Floats
from pnpe_core.solvers.problem import DualProblem

SAMPLE_WIDTH = 0.3  # a sample's own error moves its scores by about as much
_FIRST_WIDTH = 2.5  # times the typical error, so that every row is free at the start
_FIRST_STIFFNESS = 30.0  # a row's curvature over the norm's: with more, a step frees only a row or two
_NARROWING, _FAST_NARROWING = 3.0, 10.0
_SPARE_SHARE = 0.05  # of the tolerance


def first_width(problem: DualProblem, errors: Floats, magnitude: float) -> float:
    wide = _FIRST_WIDTH * max(float(np.median(np.abs(errors))), 1.0)
    width = max(wide, float(np.median(problem.ranges)) * magnitude**2 / _FIRST_STIFFNESS)
    return problem.huber if width < 2 * problem.huber else width


def narrower(width: float, least: float) -> float:
    return max(width / (_FAST_NARROWING if width > _FAST_NARROWING * _FIRST_WIDTH else _NARROWING), least)


def fixed_centres(problem: DualProblem, width: float) -> Floats:
    """The hinge is smoothed evenly on both sides, unless that would move the margin far. `huber` has 0."""
    share = 1.0 if width <= _FIRST_WIDTH else SAMPLE_WIDTH / width
    return (problem.lower + problem.upper) * (share * (1 - problem.huber / width) / 2)


def moved_centres(problem: DualProblem, width: float, beta: Floats, gap: float, violation: float) -> Floats:
    """The last coefficients, shifted so that free rows end just beyond the margin.

    There an error adds to the gap by the row's coefficient, and not by its bound, which may be huge. The
    shift costs a small share of the `gap` and the `violation` that are allowed.
    """
    shift = _SPARE_SHARE * min(gap / (np.abs(beta).sum() + TINY), violation)
    return beta + (problem.lower + problem.upper) * (shift / width)
