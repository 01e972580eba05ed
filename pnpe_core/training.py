"""Solves a task's problems, several at once where that pays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from queue import SimpleQueue

import numpy as np

from pnpe_core import calibration
from pnpe_core.arrays import Floats
from pnpe_core.kernels.engine import Meter
from pnpe_core.kernels.gram import Engine
from pnpe_core.problems.formulation import Formulation, KernelModel
from pnpe_core.progress import Monitor
from pnpe_core.solvers.active_set.run import PreExtraction, Run, ScratchMemory
from pnpe_core.solvers.active_set.solver import solve
from pnpe_core.solvers.solution import Start
from pnpe_core.threads import for_each

_LEAST_WORKSPACE = 16 << 20
_MOST_PROBLEMS_A_ROW = 10
_LEAST_WORK_FOR_THREADS = 2e7  # in a problem: below it the interpreter's lock makes threads a loss


@dataclass(frozen=True)
class Resources:
    """What a fit may use."""

    threads: int
    memory: ScratchMemory
    monitor: Monitor
    seed: int
    is_fold: bool = False  # a fold's model is only scored, so it is solved roughly and not certified


def train(
    task: Formulation,
    engine: Engine,
    means: Resources,
    tol: float,
    pre_extraction: PreExtraction,
    starts: Sequence[Start] | None,
    frequencies: Floats | None,
) -> tuple[KernelModel, list[Start]]:
    """The model, and where a later fit can start. `frequencies` calibrate it."""
    sizes, budget = task.sizes, means.memory.budget_bytes
    lanes = lane_count(sizes**2 * engine.row_work, means.threads, budget)
    workspaces: SimpleQueue[ScratchMemory] = SimpleQueue()
    for _ in range(lanes):
        workspaces.put(means.memory if lanes == 1 else ScratchMemory(budget / lanes))
    keeps_products = sizes.sum() <= _MOST_PROBLEMS_A_ROW * engine.rows.height
    solutions, onward, sigmoids = {}, {}, np.zeros((0 if frequencies is None else len(sizes), 2))

    def solve_one(number: int) -> None:
        problem, memory = task.problem(number), workspaces.get()
        meter = Meter(means.threads // lanes, between_pieces=means.monitor.keep_in_touch)
        run = Run(
            engine,
            memory,
            means.monitor,
            meter,
            tol,
            pre_extraction,
            means.seed,
            not means.is_fold,
            number,
        )
        try:
            solutions[number], start = solve(problem, run, starts[number] if starts else None)
            onward[number] = start if keeps_products else replace(start, products=None)
            if frequencies is not None:
                sigmoids[number] = calibration.calibrate(problem, start, frequencies[problem.rows], run)
        finally:
            workspaces.put(memory)

    for_each(solve_one, np.argsort(-sizes, kind="stable").tolist(), lanes)
    model = task.assemble([solutions[number] for number in sorted(solutions)])
    return model._replace(sigmoids=sigmoids), [onward[number] for number in sorted(onward)]


def lane_count(work: Floats, threads: int, budget_bytes: float) -> int:
    """How many pieces of work to do at once. The threads that are left over work inside the pieces."""
    if work.mean() < _LEAST_WORK_FOR_THREADS:
        return 1
    return max(int(min(threads, work.sum() / work.max() / 2, budget_bytes / _LEAST_WORKSPACE)), 1)
