"""Pre-extraction by an earlier solution: of other rows, at another C, or both.

The earlier coefficients, stretched to the new bounds, become the point that the residuals start from. If
their products with the kernel are at hand, the solve pays only for the coefficients that then change.
"""

from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled
from pnpe_core.solvers.active_set.level import Guess, Level
from pnpe_core.solvers.active_set.residuals import Residuals
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.optimality import assess
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.solution import Start

_LEAST_KEPT = 0.5  # of the coefficients' mass
_MOSTLY_BOUNDED = 0.45  # of the support vectors; just under a half, which small problems often hit exactly
_ROUNDING = 1e-15  # of a stretched bound
_NEARLY = 0.9  # of a bound; class weights drift as rows are added
_CLEAR_ERROR = 0.3  # in margin units: a row so far from the margin stays on that side


class WarmStart(NamedTuple):
    """A start, laid over a problem's rows and in its margin units."""

    start: Start
    beta: Floats  # the start's, times `stretch / unit`
    is_gone: np.ndarray  # for each of the start's rows
    is_bounded: np.ndarray  # none, unless most of the support vectors are
    stretch: float
    unit: float


def lay_over(problem: DualProblem, start: Start, unit: float, height: int) -> WarmStart | None:
    """None if too little of the start is left to be worth more than samples."""
    parts = problem.rows, problem.lower, problem.upper, start.rows, start.beta / unit
    beta, is_gone, is_bounded, stretch = _lay_over(*parts, float(start.stretch), height)
    return WarmStart(start, beta, is_gone, is_bounded, stretch, unit) if stretch else None


@compiled
def _lay_over(
    rows: Indices,
    lower: Floats,
    upper: Floats,
    vectors: Indices,
    weights: Floats,
    stretch: float,
    height: int,
) -> tuple[Floats, np.ndarray, np.ndarray, float]:
    by_row, is_absent = np.zeros(height + 1), np.ones(height + 1, np.bool_)  # the last entry is row -1's
    for j in range(len(vectors)):
        by_row[vectors[j]] += weights[j]
    beta, is_bounded = np.zeros(len(rows)), np.zeros(len(rows), np.bool_)
    kept, count, bounded, mass = 0.0, 0, 0, 0.0
    for i in range(len(rows)):
        value, is_absent[rows[i]] = by_row[rows[i]], False
        if value and (bound := upper[i] if value > 0 else lower[i]):
            beta[i], is_bounded[i] = value, value * stretch / bound >= _NEARLY
            kept, count, bounded = kept + abs(value), count + 1, bounded + is_bounded[i]
    # Where most rows are free the coefficients hardly depend on C, and are better left as they are.
    if bounded <= _MOSTLY_BOUNDED * count:
        stretch, is_bounded[:] = 1.0, False
    for i in range(len(rows)):
        bound = upper[i] if beta[i] > 0 else lower[i]
        beta[i] = bound if abs(beta[i] * stretch - bound) <= _ROUNDING * abs(bound) else beta[i] * stretch
    is_gone = np.empty(len(vectors), np.bool_)
    for j in range(len(vectors)):
        is_gone[j], mass = is_absent[vectors[j]], mass + abs(weights[j])
    return beta, is_gone, is_bounded, stretch if kept > _LEAST_KEPT * mass else 0.0


def warm_level(problem: DualProblem, earlier: WarmStart, run: Run) -> Level:
    start, lower, upper, residuals = earlier.start, problem.lower, problem.upper, Residuals(problem, run)
    products = _resume(problem, residuals, earlier, run)
    errors = problem.targets - products / earlier.stretch - (start.bias / earlier.unit - problem.centre)
    beta = np.clip(earlier.beta, lower, upper)
    if start.products is None and earlier.is_gone.any():  # the earlier scores cannot be had
        errors = residuals.gradient - assess(beta, residuals.gradient, lower, upper).bias
    elif earlier.is_bounded.any():
        is_decided = (np.abs(errors) > _CLEAR_ERROR) | (earlier.is_bounded & (errors * beta > 0))
        beta = np.where(is_decided, np.where(errors > 0, upper, lower), beta)
    restore_sum(beta, errors, lower, upper, problem.total)
    vectors, free = np.count_nonzero(beta), np.count_nonzero((lower < beta) & (beta < upper))
    return Level(problem, Guess(beta, errors, int(vectors), int(free)), run, True, residuals)


def _resume(problem: DualProblem, residuals: Residuals, earlier: WarmStart, run: Run) -> Floats:
    """Bring the residuals to the earlier coefficients, and return those coefficients' products."""
    start, beta, factor = earlier.start, earlier.beta, earlier.stretch / earlier.unit
    products = np.full(len(problem), np.nan)
    if start.products is not None:
        sources = np.full(run.engine.rows.height, -1)
        sources[start.products.rows] = np.arange(len(start.products.rows))
        group = (sources[problem.rows] >= 0).nonzero()[0]
        known = start.products.part(sources[problem.rows[group]]).scaled(factor)
        residuals.resume(
            group, known, beta, start.rows[earlier.is_gone], factor * start.beta[earlier.is_gone]
        )
        products[group] = known.values
    is_new = np.isnan(products)
    if run.settings.certifies:  # these would be made exact in the end, so spare them float32
        residuals.make_exact(is_new & (beta != 0), beta)
    residuals.refresh(is_new.nonzero()[0], beta)
    return np.where(is_new, problem.targets - problem.smoothing * beta - residuals.gradient, products)
