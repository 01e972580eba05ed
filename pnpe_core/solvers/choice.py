"""Picks the solver for a problem."""

import numpy as np

from pnpe_core.certificate import Certificate
from pnpe_core.solvers.active_set.solver import ActiveSetSolver
from pnpe_core.solvers.basis.solver import BasisSolver
from pnpe_core.solvers.huber.solver import HuberSolver
from pnpe_core.solvers.interface import Solver, SolverContext
from pnpe_core.solvers.nu import solve_nu
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.small import SmallSolver
from pnpe_core.solvers.solution import Solution, Start

# The last suits every problem.
SOLVERS: tuple[Solver, ...] = BasisSolver(), HuberSolver(), SmallSolver(), ActiveSetSolver()
_NOTHING_TO_SOLVE = Certificate(0.0, 0.0, 0.0, 0.0, True, True, 0, 0, 0)


def solve(
    problem: DualProblem, context: SolverContext, start: Start | None = None, is_stiff: bool = False
) -> Solution:
    """By the first solver that suits the problem and does not give up. `is_stiff` if the small one has."""
    if not problem.total and not (problem.lower.any() and problem.upper.any()):
        # Only 0 is feasible. A class with no weight loses to any other.
        bias = float(np.sign(problem.targets.sum()))
        return Solution.of(problem, np.zeros(len(problem)), bias, _NOTHING_TO_SOLVE)
    if problem.nu:
        return solve_nu(problem, context, start, solve)
    untried = (solver for solver in SOLVERS if not (is_stiff and isinstance(solver, SmallSolver)))
    suited = (solver for solver in untried if solver.suits(problem, context))
    return next(filter(None, (solver.solve(problem, context, start) for solver in suited)))
