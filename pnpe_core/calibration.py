"""Fits a pair's sigmoid to scores of rows that their model was not trained on (Platt, 1999)."""

from dataclasses import replace

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.probabilities import CERTAIN, fit_sigmoid
from pnpe_core.solvers.choice import solve
from pnpe_core.solvers.interface import SolverContext
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution, Start

FOLDS = 5  # as in LIBSVM


def deal_folds(counts: Indices, seed: int) -> Indices:
    """A fold for each row of classes with these counts, or -1 for a row that is alone in its class."""
    random = np.random.default_rng(seed)
    return np.concatenate([random.permutation(count) % FOLDS - (count == 1) for count in counts.tolist()])


def calibrate(
    problem: DualProblem, solved: Solution, frequencies: Floats, context: SolverContext
) -> tuple[float, float]:
    """A and B of a problem's sigmoid. Its rows count by their `frequencies`."""
    if not len(solved.rows):
        return CERTAIN
    scores = _out_of_fold(problem, solved.as_start(), context) if solved.left_out is None else solved.left_out
    return fit_sigmoid(scores, problem.targets, frequencies)


def _out_of_fold(problem: DualProblem, solved: Start, context: SolverContext) -> Floats:
    """A row keeps its score from training if it is alone in its class, or if time runs out."""
    scores, monitor = np.full(len(problem), np.nan), context.resources.monitor
    firsts = np.count_nonzero(problem.targets > 0)
    folds = deal_folds(np.array([firsts, len(problem) - firsts]), context.settings.seed)
    context = replace(context, settings=replace(context.settings, certifies=False), stage="calibration")
    for fold in range(folds.max() + 1):
        if monitor.stopped():
            break
        held_out = folds == fold
        solution = solve(problem.part((~held_out).nonzero()[0]), context, solved)
        if not monitor.stopped():
            scores[held_out] = _scores(problem.rows[held_out], solution, context)
    left = np.isnan(scores)
    if solved.products is not None and len(solved.products.rows) == len(problem):  # which spares a pass
        scores[left] = solved.products.values[left] + solved.bias
    elif left.any():
        scores[left] = _scores(problem.rows[left], solved, context)
    return scores


def _scores(rows: Indices, model: Solution | Start, context: SolverContext) -> Floats:
    engine = context.engine
    return model.bias + engine.product(
        rows, model.rows, model.beta, engine.fastest_precision, context.meter()
    )
