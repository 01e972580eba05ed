"""A short cut for a fold's problem that one small block can hold.

Many classes make thousands of these, and choosing bands for them would cost far more than solving them.
"""

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.solvers.active_set.level import FOLD_GOAL
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.active_set.smo import sweep
from pnpe_core.solvers.active_set.subproblem import Band
from pnpe_core.solvers.problem import Problem, restore_sum

MOST_ROWS = 1200
_MOST_STEPS_A_ROW = 30


def suits(problem: Problem, run: Run) -> bool:
    fits = len(problem) <= min(MOST_ROWS, run.workspace.capacity(run.precision))
    return fits and not run.certifies and run.pre_extraction == "full"


def sweep_whole(problem: Problem, earlier: Floats | None, run: Run) -> tuple[Floats, float] | None:
    """The coefficients and the bias, or None if pair sweeps are too slow for this problem."""
    lower, upper, size = problem.lower, problem.upper, len(problem)
    beta = np.zeros(size) if earlier is None else np.minimum(np.maximum(earlier, lower), upper)
    restore_sum(beta, problem.targets, lower, upper, problem.total)
    block, gradient = run.workspace.block(size, run.precision), problem.targets - problem.smoothing * beta
    run.engine.fill_block(problem.rows, block, run.meter)
    band = Band(
        run, problem.rows, block, beta, gradient, lower, upper, problem.smoothing, np.zeros(size), FOLD_GOAL
    )
    support = beta.nonzero()[0]
    gradient -= band.combine(support, beta[support])
    steps, taken, bias = max(size // 4, 100), 0, 0.0
    while taken < _MOST_STEPS_A_ROW * size + 3000:
        done = sweep(band, steps, bias)
        standing, dual = band.standing(), abs(float(beta @ (problem.targets + gradient))) / 2
        if FOLD_GOAL._replace(gap=FOLD_GOAL.gap * max(dual, problem.floor)).excess(standing) <= 1:
            return beta, standing.bias
        if done < steps:
            break
        steps, taken, bias = max(steps, taken // 3), taken + done, standing.bias
    return None
