"""The solver for the composite kernel with a smoothed loss."""

from dataclasses import replace

from pnpe_core.kernels.composite import Composite
from pnpe_core.solvers.huber import pre_extraction
from pnpe_core.solvers.huber.newton import HuberNewton
from pnpe_core.solvers.interface import Solver, SolverContext
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution, Start


class HuberSolver(Solver):
    def suits(self, problem: DualProblem, context: SolverContext) -> bool:
        return takes_all(context) and not problem.tube and not problem.total

    def solve(self, problem: DualProblem, context: SolverContext, start: Start | None) -> Solution:
        if solution := pre_extraction.solve(problem, context, start):
            return solution
        newton = HuberNewton(problem, context)
        return replace(newton.run(start), left_out=newton.left_out())


def takes_all(context: SolverContext) -> bool:
    """Whether this solver is the one for every pair of classes."""
    return isinstance(context.engine.kernel, Composite) and bool(context.settings.huber)
