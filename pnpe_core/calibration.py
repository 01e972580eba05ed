"""Fits a pair's sigmoid to scores of rows that their model was not trained on (Platt, 1999)."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from pnpe_core.arrays import Floats, Indices
from pnpe_core.solvers.choice import solve
from pnpe_core.solvers.interface import SolverContext
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution, Start

FOLDS = 5  # as in LIBSVM
_LEAST_SLOPE = 0.05  # for each standard deviation of the scores
_CERTAIN = (-40.0, 0.0)  # for a pair in which one class has no weight, and every score is 1 or -1
_CONSTANT_SPREAD = 1e-9  # scores that differ by less are one score
_MOST_STEPS, _RIDGE, _ENOUGH = 100, 1e-12, 1e-9  # of Newton's method, which takes about six steps


def calibrate(
    problem: DualProblem, solved: Start, frequencies: Floats, context: SolverContext
) -> tuple[float, float]:
    """A and B of a problem's sigmoid. Its rows count by their `frequencies`."""
    if not len(solved.rows):
        return _CERTAIN
    return fit_sigmoid(_out_of_fold(problem, solved, context), problem.targets > 0, frequencies)


def _out_of_fold(problem: DualProblem, solved: Start, context: SolverContext) -> Floats:
    """A row keeps its score from training if it is alone in its class, or if time runs out."""
    scores, folds = np.full(len(problem), np.nan), np.full(len(problem), -1)
    random = np.random.default_rng(context.settings.seed)
    for side in (problem.targets > 0, problem.targets < 0):
        if (count := np.count_nonzero(side)) > 1:
            folds[side] = random.permutation(count) % FOLDS
    context = replace(context, settings=replace(context.settings, certifies=False), stage="calibration")
    for fold in range(folds.max() + 1):
        held_out = folds == fold
        solution = solve(problem.part((~held_out).nonzero()[0]), context, solved)
        if context.resources.monitor.stopped():
            break
        scores[held_out] = _scores(problem.rows[held_out], solution, context)
    left = np.isnan(scores)
    scores[left] = _scores(problem.rows[left], solved, context)
    return scores


def _scores(rows: Indices, model: Solution | Start, context: SolverContext) -> Floats:
    engine = context.engine
    return model.bias + engine.product(
        rows, model.rows, model.beta, engine.fastest_precision, context.meter()
    )


def fit_sigmoid(scores: Floats, is_first: np.ndarray, frequencies: Floats) -> tuple[float, float]:
    """The likeliest sigmoid that rises with the score. A few rows can by chance suggest one that falls."""
    weights = frequencies / min(frequencies.mean(), 1.0)
    firsts, seconds = weights[is_first].sum(), weights[~is_first].sum()
    targets = np.where(is_first, (firsts + 1) / (firsts + 2), 1 / (seconds + 2))  # never quite certain
    centre, spread = scores.mean(), scores.std() if scores.std() > _CONSTANT_SPREAD else 1.0
    design = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])
    slope, offset = _logistic(design, np.zeros(len(scores)), targets, weights)
    if slope < _LEAST_SLOPE:
        slope, [offset] = (
            _LEAST_SLOPE,
            _logistic(design[:, 1:], _LEAST_SLOPE * design[:, 0], targets, weights),
        )
    return -slope / spread, slope * centre / spread - offset


def _logistic(design: Floats, fixed: Floats, targets: Floats, weights: Floats) -> Floats:
    """Newton's method with halving. The design's last column is the constant."""

    def loss(point: Floats) -> float:
        odds = fixed + design @ point
        return weights @ (np.logaddexp(0, odds) - targets * odds)

    point = np.zeros(design.shape[1])
    point[-1] = logit(weights @ targets / weights.sum())
    reached = loss(point)
    for _ in range(_MOST_STEPS):
        chances = expit(fixed + design @ point)
        gradient = (weights * (chances - targets)) @ design
        curvature = (design.T * (weights * chances * (1 - chances))) @ design + _RIDGE * np.eye(len(point))
        step = np.linalg.solve(curvature, gradient)
        if step @ gradient <= _ENOUGH * reached:
            break
        while (tried := loss(point - step)) > reached:
            step /= 2
        point, reached = point - step, tried
    return point
