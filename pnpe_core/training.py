"""Solves a formulation's problems, several at once where that pays."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from queue import SimpleQueue

import numpy as np

from pnpe_core import calibration
from pnpe_core.arrays import Floats, Indices
from pnpe_core.model import KernelModel
from pnpe_core.problems.basis import assemble, memory_of_a_problem
from pnpe_core.problems.classification import OneVsOne
from pnpe_core.problems.formulation import Formulation
from pnpe_core.solvers.choice import solve
from pnpe_core.solvers.huber.solver import takes_all
from pnpe_core.solvers.hurried import solve_in_a_hurry
from pnpe_core.solvers.interface import Basis, Resources, SolverContext
from pnpe_core.solvers.memory import ScratchMemory
from pnpe_core.solvers.pair_solutions import PairSolutions
from pnpe_core.solvers.pairs import Calibration, solve_small_pairs
from pnpe_core.solvers.solution import Solution, Start
from pnpe_core.threads import for_each

_LEAST_MEMORY = 16 << 20  # for a lane: with less, its subproblems are too small to be quick
_MOST_PROBLEMS_A_ROW = 10  # beyond it, kernel products kept for a later fit would outweigh the data
_LEAST_WORK_FOR_THREADS = 2e7  # in a problem: below it the interpreter's lock makes threads a loss
_FEW_PAIRS = 10  # after a stop, so many can each still have their first sample solved


def train(
    formulation: Formulation,
    resources: Resources,
    starts: Sequence[Start] | None,
    frequencies: Floats | None,
    basis: Basis | None = None,
) -> tuple[KernelModel, list[Start]]:
    """The model and, if each problem was solved by itself, where a later fit can start.

    `frequencies` calibrate it.
    """
    count, context = (
        len(formulation.sizes),
        SolverContext(formulation.engine, formulation.settings, resources, basis=basis),
    )
    resources.monitor.problems, sigmoids = count, np.zeros((0 if frequencies is None else count, 2))
    if (
        basis
        or not (isinstance(formulation, OneVsOne) and formulation.POSES_PLAIN_PAIRS)
        or takes_all(context)
    ):
        solved = _solve_each(formulation, context, np.arange(count), starts, frequencies, sigmoids)
        in_order = [solved[number] for number in range(count)]
        model = assemble(formulation, basis, in_order) if basis else formulation.assemble(in_order)
        if count == 1 or context.settings.keeps_pairs_left_out:
            model = replace(model, left_out=_left_out(formulation, in_order))
    else:
        pairs, folds = PairSolutions(classes := formulation.class_rows), None
        if frequencies is not None:
            dealt = calibration.deal_folds(np.diff(classes.edges), context.settings.seed)
            folds = Calibration(dealt, frequencies[classes.rows], sigmoids)
        solve_small_pairs(pairs, context, starts, folds)
        solved, left = {}, (~pairs.is_solved).nonzero()[0]
        if len(left):
            resources.memory.cache_for(None)  # the factor needs that memory
            solved = _solve_each(formulation, context, left, starts, frequencies, sigmoids, pairs)
        if not pairs.is_solved.all():
            solve_in_a_hurry(pairs, context, folds)
        model = formulation.assemble_pairs(pairs)
    onward = (
        [solved[number].as_start() for number in range(count)] if len(solved) == count and not basis else []
    )
    return replace(model, sigmoids=sigmoids), onward


def _left_out(formulation: Formulation, solutions: list[Solution]) -> Floats | None:
    """With several problems, a row has a score for each pair of its class."""
    if any(solution.left_out is None for solution in solutions):
        return None
    height, classes = formulation.engine.rows.height, max(formulation.rows.classes, 2)
    by_row = np.zeros((height, classes - 1))
    for number, (first, second) in enumerate(combinations(range(classes), 2)):
        problem = formulation.problem(number)
        by_row[problem.rows, np.where(problem.targets > 0, second - 1, first)] = solutions[number].left_out
    return by_row[formulation.merged.first] if classes > 2 else by_row[formulation.merged.first, 0]


def _solve_each(
    formulation: Formulation,
    context: SolverContext,
    numbers: Indices,
    starts: Sequence[Start] | None,
    frequencies: Floats | None,
    sigmoids: Floats,
    pairs: PairSolutions | None = None,
) -> dict[int, Solution]:
    """Solve these problems one by one, filling in `sigmoids` and `pairs`. A stop may leave many pairs out."""
    sizes, engine, monitor = formulation.sizes[numbers], context.engine, context.resources.monitor
    lanes, shares = share_out(
        context.resources, sizes**2 * engine.row_work, memory_of_a_problem(context.basis)
    )
    keeps_products = sizes.sum() <= _MOST_PROBLEMS_A_ROW * engine.rows.height
    may_leave, solved = pairs is not None and len(numbers) > _FEW_PAIRS, {}

    def solve_one(number: int) -> None:
        if may_leave and monitor.stopped():
            return
        is_stiff = pairs is not None and bool(pairs.records["newton_steps"][number])
        start = pairs.as_starts()[number] if pairs and is_stiff else starts[number] if starts else None
        problem, own = formulation.problem(number), replace(context, resources=shares.get(), number=number)
        try:
            solution = solve(problem, own, start, is_stiff)
            solved[number] = solution if keeps_products else replace(solution, products=None, left_out=None)
            if pairs:
                pairs.put(number, solution)
            if frequencies is not None:
                sigmoids[number] = calibration.calibrate(problem, solution, frequencies[problem.rows], own)
        finally:
            shares.put(own.resources)

    if not (may_leave and monitor.stopped()):
        for_each(solve_one, numbers[np.argsort(-sizes, kind="stable")].tolist(), lanes)
    return solved


def share_out(
    resources: Resources, work: Floats, least_bytes: float = 0
) -> tuple[int, SimpleQueue[Resources]]:
    """How many pieces of work to do at once, and each lane's share. Spare threads work inside the pieces."""
    lanes, budget = 1, resources.memory.budget_bytes
    if work.mean() >= _LEAST_WORK_FOR_THREADS:
        # A lane needs two of the largest pieces' worth, or the last piece leaves the others idle.
        fitting = budget / max(least_bytes, _LEAST_MEMORY)
        lanes = max(int(min(resources.threads, work.sum() / work.max() / 2, fitting)), 1)
    shares: SimpleQueue[Resources] = SimpleQueue()
    for _ in range(lanes):
        memory = resources.memory if lanes == 1 else ScratchMemory(budget / lanes)
        shares.put(Resources(resources.threads // lanes, memory, resources.monitor))
    return lanes, shares
