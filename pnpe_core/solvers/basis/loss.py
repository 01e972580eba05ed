"""The loss of each row, smoothed over a width around a centre.

A row with the error e wants the coefficient clip(centre + e * range / width), which is the loss's slope. It
is *free* while that lies inside its bounds.
"""

from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.jit import compiled, inlined, reassociated

_LONGEST_STEP = 8.0  # rows that are skipped make the objective seem to fall for ever
_MOST_TRIALS, _SLOPE_SHARE = 60, 1e-3


class Loss(NamedTuple):
    lower: Floats
    upper: Floats
    centres: Floats
    width: float

    def wanted(self, errors: Floats, places: slice = slice(None)) -> Floats:
        return _wanted(self.lower[places], self.upper[places], self.centres[places], self.width, errors)

    def distances(self, errors: Floats) -> Floats:
        """How far each row's score must move to make it free; negative if it is."""
        ranges = self.upper - self.lower
        return (
            np.abs(errors + (self.centres - self.lower - ranges / 2) * self.width / ranges) - self.width / 2
        )

    def line_search(self, errors: Floats, rise: Floats, linear: float, curvature: float) -> float:
        """The best share of a step. `linear` and `curvature` are those of the rest of the objective."""
        low, high, share = 0.0, _LONGEST_STEP, 1.0
        first = linear - _slopes(self, errors, rise, 0.0)[0]
        if not first < 0:
            return 0.0
        for _ in range(_MOST_TRIALS):
            pulled, bend = _slopes(self, errors, rise, share)
            slope = linear + share * curvature - pulled
            if abs(slope) <= -_SLOPE_SHARE * first:
                return share
            low, high = (share, high) if slope < 0 else (low, share)
            share -= slope / (curvature + bend) if curvature + bend > 0 else np.inf
            if not low < share < high:
                share = (low + high) / 2 if low else high / 8
        return low


@inlined
def _clipped(lower: float, upper: float, centre: float, slope: float, error: float) -> float:
    return min(max(centre + error * (upper - lower) * slope, lower), upper)


@compiled
def _wanted(lower: Floats, upper: Floats, centres: Floats, width: float, errors: Floats) -> Floats:
    beta, slope = np.empty(len(errors)), 1 / width
    for i in range(len(errors)):
        beta[i] = _clipped(lower[i], upper[i], centres[i], slope, errors[i])
    return beta


@reassociated
def _slopes(loss: Loss, errors: Floats, rise: Floats, share: float) -> tuple[float, float]:
    """Minus the first derivative of the losses along a step, and the second."""
    (lower, upper, centres, width), pulled, bend = loss, 0.0, 0.0
    slope = 1 / width
    for i in range(len(errors)):
        beta = _clipped(lower[i], upper[i], centres[i], slope, errors[i] - share * rise[i])
        pulled += beta * rise[i]
        bend += (upper[i] - lower[i]) * rise[i] * rise[i] * ((lower[i] < beta) & (beta < upper[i]))
    return pulled, bend * slope


@compiled
def row_terms(
    lower: Floats, upper: Floats, huber: float, targets: Floats, errors: Floats, beta: Floats
) -> tuple[float, float, float]:
    """The rows' parts of the dual and of the gap, and their largest violation, for the problem as posed."""
    dual = gap = violation = 0.0
    for i in range(len(beta)):
        error, own, smoothing = errors[i], beta[i], huber / (upper[i] - lower[i])
        aim = upper[i] if error > 0 else lower[i]
        if huber:
            aim = min(max(error / smoothing, lower[i]), upper[i])
        dual += own * (targets[i] - smoothing * own / 2)
        gap += (aim - own) * (error - smoothing * (aim + own) / 2)
        violation = max(violation, smoothing * abs(aim - own) if huber else abs(error) * (aim != own))
    return dual, max(gap, 0.0), violation
