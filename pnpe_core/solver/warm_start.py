"""Pre-extraction by an earlier solution: of other rows, at another C, or both."""


import numpy as np

from pnpe_core.arrays import Indices
from pnpe_core.solver.level import Guess
from pnpe_core.solver.problem import Problem, restore_sum
from pnpe_core.solver.run import Run
from pnpe_core.solver.solution import Start

MODE = {"scale": 1.0, "clear": 0.3, "new": 0.5}

_LEAST_KEPT = 0.5  # of the coefficients' mass


def warm_guess(problem: Problem, start: Start, unit: float, run: Run) -> Guess | None:
    """None if too little of the start is left to be worth more than samples."""
    rows, places = np.unique(problem.rows, return_inverse=True)
    present, at = _find(start.rows, rows)
    weights = start.beta / unit
    if not np.abs(weights[present]).sum() > _LEAST_KEPT * np.abs(weights).sum():
        return None
    scores = np.full(len(rows), np.nan)
    known, known_at = _find(start.scored, rows)
    scores[known_at] = start.scores[known] / unit
    if len(new := np.isnan(scores).nonzero()[0]):
        held = start.rows >= 0
        scores[new] = start.bias / unit + run.engine.product(
            rows[new], start.rows[held], weights[held], run.precision, run.meter
        )
    errors = problem.targets - scores[places]
    earlier = np.bincount(at, weights[present], len(rows))[places]
    beta = np.clip(earlier * start.stretch, problem.lower, problem.upper)
    free = int(np.count_nonzero((problem.lower < beta) & (beta < problem.upper)))
    pointed = np.where(errors > 0, problem.upper, problem.lower)
    if free <= MODE["new"] * np.count_nonzero(beta):
        beta = np.where(np.abs(errors) > MODE["clear"], pointed, beta)
    restore_sum(beta, errors, problem.lower, problem.upper, problem.total)
    return Guess(beta, errors, int(np.count_nonzero(beta)), free)


def _find(wanted: Indices, rows: Indices) -> tuple[np.ndarray, Indices]:
    """Which are among the sorted rows, and where."""
    at = np.minimum(np.searchsorted(rows, wanted), len(rows) - 1)
    present = rows[at] == wanted
    return present, at[present]
