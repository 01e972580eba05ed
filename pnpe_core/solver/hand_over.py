"""Solves one band: pair sweeps while they are the cheaper way forward, then Newton."""

from pnpe_core.solver import costs, newton
from pnpe_core.solver.band import Band
from pnpe_core.solver.gap import Standing
from pnpe_core.solver.pair_sweeps import sweep

_ATTEMPTS = 4
_PATIENCE = 0.5


def solve_band(band: Band, may_be_last: bool) -> bool:
    """Return whether the goal was met. A band that may give the final answer always ends with Newton."""
    if band.run.pre_extraction != "full":
        return band.goal.excess(newton.minimise(band)) <= 1
    standing, enough = band.standing(), 1.0
    for _ in range(_ATTEMPTS):
        standing = _sweep_until(band, standing, enough)
        if band.goal.excess(standing) > enough:
            return band.goal.excess(newton.minimise(band)) <= 1
        if not may_be_last or band.goal.excess(standing := newton.finish(band, standing)) <= 1:
            return True
        enough *= 0.7
    return band.goal.excess(newton.minimise(band)) <= 1


def _sweep_until(band: Band, standing: Standing, enough: float) -> Standing:
    taken = 0
    while (excess := band.goal.excess(standing)) > enough and not newton_pays(band, standing, taken, excess):
        steps = min(max(200, len(band) // 4, taken // 8), int(2e7 / costs.pair_step(band)) + 1)
        done = sweep(band, steps, standing.bias)
        standing = band.standing()
        taken += done
        if done < steps or band.run.monitor.stopped():
            break
    return standing


def newton_pays(band: Band, standing: Standing, taken: int, excess: float) -> bool:
    """Rent or buy: hand over once the sweeps have cost a good part of a Newton solve, and still have far to go."""
    spent = taken * costs.pair_step(band)
    return taken > 2 * len(band) and spent * min(excess - 0.9, 1 / _PATIENCE) > costs.newton_solve(
        standing.free, band
    )
