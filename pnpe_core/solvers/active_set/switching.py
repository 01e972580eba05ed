"""Solves one band: pair sweeps while they are the cheaper way forward, then Newton."""

from enum import Enum, auto

from pnpe_core.solvers.active_set import costs, newton
from pnpe_core.solvers.active_set.smo import sweep
from pnpe_core.solvers.active_set.subproblem import Band
from pnpe_core.solvers.optimality import Standing

_ATTEMPTS = 4
_MOST_AHEAD = 2.0
_RENT_KEPT = 0.5


class Outcome(Enum):
    SOLVED = auto()
    CUT_SHORT = auto()  # the band is due to be drawn again
    STUCK = auto()


def solve_band(band: Band, may_be_last: bool, allowance: float) -> Outcome:
    """A band that may give the final answer always ends with Newton. `allowance` bounds the sweeps' cost."""
    if band.run.pre_extraction != "full":
        return _by_newton(band)
    standing, enough, taken = band.standing(), 1.0, 0
    for _ in range(_ATTEMPTS):
        while (excess := band.goal.excess(standing)) > enough:
            if taken and (band.run.monitor.stopped() or taken * costs.pair_step(band) > allowance):
                return Outcome.CUT_SHORT
            if taken > len(band) and newton_pays(band, standing, excess):
                return _by_newton(band)
            steps = min(max(200, len(band) // 4, taken // 8), int(2e7 / costs.pair_step(band)) + 1)
            done = sweep(band, steps, standing.bias)
            standing, taken = band.standing(), taken + done
            band.run.rent += done * costs.pair_step(band)
            band.run.work += done * costs.pair_step(band)
            if done < steps and band.goal.excess(standing) > enough:
                return _by_newton(band)
        if not may_be_last or band.goal.excess(standing := newton.finish(band, standing)) <= 1:
            band.run.rent *= _RENT_KEPT
            return Outcome.SOLVED
        enough *= 0.7
    return _by_newton(band)


def newton_pays(band: Band, standing: Standing, excess: float) -> bool:
    """Rent or buy: hand over once sweeps have cost a good part of a Newton solve and still have far to go."""
    return band.run.rent * min(excess - 0.9, _MOST_AHEAD) > costs.newton_solve(standing.free, band)


def _by_newton(band: Band) -> Outcome:
    return Outcome.SOLVED if band.goal.excess(newton.minimise(band)) <= 1 else Outcome.STUCK
