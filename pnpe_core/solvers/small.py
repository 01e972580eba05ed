"""A short cut for a fold's problem that one small block can hold.

Many classes make thousands of these, and choosing subproblems for them would cost far more than solving them.
"""

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.certificate import Certificate
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.active_set.smo import take_steps
from pnpe_core.solvers.active_set.subproblem import Subproblem
from pnpe_core.solvers.active_set.warm_start import lay_over
from pnpe_core.solvers.interface import Solver, SolverContext
from pnpe_core.solvers.optimality import FOLD_TOLERANCE
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.solution import Solution, Start

MOST_ROWS = 1200
_MOST_STEPS_A_ROW = 30
_UNCERTIFIED = Certificate(np.inf, -np.inf, 1.0, np.inf, False, False, 0, 0, 0)


class SmallSolver(Solver):
    def suits(self, problem: DualProblem, context: SolverContext) -> bool:
        fits = len(problem) <= min(
            MOST_ROWS, context.resources.memory.capacity(context.engine.fastest_precision)
        )
        return fits and not context.settings.certifies and context.settings.pre_extraction == "full"

    def solve(self, problem: DualProblem, context: SolverContext, start: Start | None) -> Solution | None:
        scaled = problem.in_margin_units()
        earlier = lay_over(scaled, start, problem.unit, context.engine.rows.height) if start else None
        point = _solve_whole(scaled, earlier.beta if earlier else None, Run(context))
        return Solution.of(problem, *point, _UNCERTIFIED) if point else None


def _solve_whole(problem: DualProblem, earlier: Floats | None, run: Run) -> tuple[Floats, float] | None:
    """The coefficients and the bias, or None if SMO steps are too slow for this problem."""
    lower, upper, size = problem.lower, problem.upper, len(problem)
    beta = np.zeros(size) if earlier is None else np.minimum(np.maximum(earlier, lower), upper)
    restore_sum(beta, problem.targets, lower, upper, problem.total)
    block, gradient = run.memory.block(size, run.precision), problem.targets - problem.smoothing * beta
    run.engine.fill_block(problem.rows, block, run.meter)
    subproblem = Subproblem(
        run,
        problem.rows,
        block,
        beta,
        gradient,
        lower,
        upper,
        problem.smoothing,
        np.zeros(size),
        FOLD_TOLERANCE,
    )
    support = beta.nonzero()[0]
    gradient -= subproblem.combine(support, beta[support])
    steps, taken, bias = max(size // 4, 100), 0, 0.0
    while taken < _MOST_STEPS_A_ROW * size + 3000:
        done = take_steps(subproblem, steps, bias)
        optimality, dual = subproblem.optimality(), abs(float(beta @ (problem.targets + gradient))) / 2
        if FOLD_TOLERANCE._replace(gap=FOLD_TOLERANCE.gap * max(dual, problem.floor)).excess(optimality) <= 1:
            return beta, optimality.bias
        if done < steps:
            break
        steps, taken, bias = max(steps, taken // 3), taken + done, optimality.bias
    return None
