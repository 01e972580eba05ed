"""Solves one subproblem: SMO steps while they are the cheaper way forward, then Newton."""

from enum import Enum, auto

from pnpe_core.solvers.active_set import costs, newton
from pnpe_core.solvers.active_set.subproblem import Subproblem
from pnpe_core.solvers.optimality import Optimality

_ATTEMPTS, _TIGHTENING = 4, 0.7  # Newton's last step may undo the tolerance: SMO then aims a little lower
_ALL_BUT_SOLVED = 0.9  # an excess this near 1 is never worth a Newton solve
_MOST_AHEAD = 2.0  # SMO's remaining cost is guessed from the excess, up to this multiple of its cost so far
_SMO_COST_KEPT = 0.5  # for the next subproblem, which starts nearer its optimum
_LEAST_STEPS = 200  # between looks at the gap, each of which costs some tens of steps
_MOST_NANOSECONDS = 2e7  # between looks, so that a stop is heard


class StopReason(Enum):
    SOLVED = auto()
    CUT_SHORT = auto()  # the subproblem is due to be drawn again
    STUCK = auto()


def solve_subproblem(subproblem: Subproblem, may_be_last: bool, allowance: float) -> StopReason:
    """One that may give the final answer always ends with Newton. `allowance` bounds SMO's cost."""
    if subproblem.run.settings.pre_extraction != "full":
        return _by_newton(subproblem)
    optimality, enough, taken = subproblem.optimality(), 1.0, 0
    for _ in range(_ATTEMPTS):
        while (excess := subproblem.tolerance.excess(optimality)) > enough:
            if taken and (subproblem.run.monitor.stopped() or taken * costs.smo_step(subproblem) > allowance):
                return StopReason.CUT_SHORT
            if taken > len(subproblem) and newton_pays(subproblem, optimality, excess):
                return _by_newton(subproblem)
            steps = min(
                max(_LEAST_STEPS, len(subproblem) // 4, taken // 8),
                int(_MOST_NANOSECONDS / costs.smo_step(subproblem)) + 1,
            )
            done = subproblem.take_smo_steps(steps, optimality.bias)
            optimality, taken = subproblem.optimality(), taken + done
            subproblem.run.heuristics.smo_cost += done * costs.smo_step(subproblem)
            subproblem.run.counters.work += done * costs.smo_step(subproblem)
            if done < steps and subproblem.tolerance.excess(optimality) > enough:
                return _by_newton(subproblem)
        if (
            not may_be_last
            or subproblem.tolerance.excess(optimality := newton.finish(subproblem, optimality)) <= 1
        ):
            subproblem.run.heuristics.smo_cost *= _SMO_COST_KEPT
            return StopReason.SOLVED
        enough *= _TIGHTENING
    return _by_newton(subproblem)


def newton_pays(subproblem: Subproblem, optimality: Optimality, excess: float) -> bool:
    """Switch once SMO steps have cost a good part of a Newton solve and still have far to go."""
    return subproblem.run.heuristics.smo_cost * min(
        excess - _ALL_BUT_SOLVED, _MOST_AHEAD
    ) > costs.newton_solve(optimality.free, subproblem)


def _by_newton(subproblem: Subproblem) -> StopReason:
    return (
        StopReason.SOLVED
        if subproblem.tolerance.excess(newton.minimise(subproblem)) <= 1
        else StopReason.STUCK
    )
