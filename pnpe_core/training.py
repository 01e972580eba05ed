"""Solves a formulation's problems, several at once where that pays."""

from collections.abc import Sequence
from dataclasses import replace
from queue import SimpleQueue

import numpy as np

from pnpe_core import calibration
from pnpe_core.arrays import Floats
from pnpe_core.model import KernelModel
from pnpe_core.problems.formulation import Formulation
from pnpe_core.solvers.choice import solve
from pnpe_core.solvers.interface import Resources, SolverContext
from pnpe_core.solvers.memory import ScratchMemory
from pnpe_core.solvers.solution import Start
from pnpe_core.threads import for_each

_LEAST_MEMORY = 16 << 20  # for a lane: with less, its subproblems are too small to be quick
_MOST_PROBLEMS_A_ROW = 10  # beyond it, kernel products kept for a later fit would outweigh the data
_LEAST_WORK_FOR_THREADS = 2e7  # in a problem: below it the interpreter's lock makes threads a loss


def train(
    formulation: Formulation, resources: Resources, starts: Sequence[Start] | None, frequencies: Floats | None
) -> tuple[KernelModel, list[Start]]:
    """The model, and where a later fit can start. `frequencies` calibrate it."""
    sizes, engine = formulation.sizes, formulation.engine
    resources.monitor.problems = len(sizes)
    lanes, shares = share_out(resources, sizes**2 * engine.row_work)
    keeps_products = sizes.sum() <= _MOST_PROBLEMS_A_ROW * engine.rows.height
    solved, sigmoids = {}, np.zeros((0 if frequencies is None else len(sizes), 2))

    def solve_one(number: int) -> None:
        problem, context = (
            formulation.problem(number),
            SolverContext(engine, formulation.settings, shares.get(), number),
        )
        try:
            solution = solve(problem, context, starts[number] if starts else None)
            solved[number] = solution if keeps_products else replace(solution, products=None)
            if frequencies is not None:
                sigmoids[number] = calibration.calibrate(
                    problem, solution.as_start(), frequencies[problem.rows], context
                )
        finally:
            shares.put(context.resources)

    for_each(solve_one, np.argsort(-sizes, kind="stable").tolist(), lanes)
    solutions = [solved[number] for number in sorted(solved)]
    return replace(formulation.assemble(solutions), sigmoids=sigmoids), [
        each.as_start() for each in solutions
    ]


def share_out(resources: Resources, work: Floats) -> tuple[int, SimpleQueue[Resources]]:
    """How many pieces of work to do at once, and each lane's share. Spare threads work inside the pieces."""
    lanes, budget = 1, resources.memory.budget_bytes
    if work.mean() >= _LEAST_WORK_FOR_THREADS:
        # A lane needs two of the largest pieces' worth, or the last piece leaves the others idle.
        lanes = max(int(min(resources.threads, work.sum() / work.max() / 2, budget / _LEAST_MEMORY)), 1)
    shares: SimpleQueue[Resources] = SimpleQueue()
    for _ in range(lanes):
        memory = resources.memory if lanes == 1 else ScratchMemory(budget / lanes)
        shares.put(Resources(resources.threads // lanes, memory, resources.monitor))
    return lanes, shares
