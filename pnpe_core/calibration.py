"""Probabilities from scores.

Each pair of classes gets a sigmoid, P(first class) = 1 / (1 + exp(A * score + B)), fitted to scores of rows
that their model was not trained on (Platt, 1999). With more classes, the probabilities p are those that
agree best with the pairs' r: they minimise the sum of (r_ji p_i - r_ij p_j)^2 (Wu, Lin and Weng, 2004).
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from pnpe_core.arrays import Floats, Indices
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.active_set.solver import solve
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution, Start

FOLDS = 5
LEAST_PAIR_PROBABILITY = 1e-7
_LEAST_SLOPE = 0.05  # for each standard deviation of the scores
_CERTAIN = (-40.0, 0.0)  # for a pair in which one class has no weight, and every score is 1 or -1
_BATCH_VALUES = 1 << 20


def calibrate(problem: DualProblem, solved: Start, frequencies: Floats, run: Run) -> tuple[float, float]:
    """A and B of a problem's sigmoid. Its rows count by their `frequencies`."""
    if not len(solved.rows):
        return _CERTAIN
    return fit_sigmoid(_out_of_fold(problem, solved, run), problem.targets > 0, frequencies)


def _out_of_fold(problem: DualProblem, solved: Start, run: Run) -> Floats:
    """A row keeps its score from training if it is alone in its class, or if time runs out."""
    scores, folds = np.full(len(problem), np.nan), np.full(len(problem), -1)
    for side in (problem.targets > 0, problem.targets < 0):
        if (count := np.count_nonzero(side)) > 1:
            folds[side] = run.random.permutation(count) % FOLDS
    run = replace(run, certifies=False, stage="calibration")
    for fold in range(folds.max() + 1):
        held_out = folds == fold
        solution, _ = solve(problem.part((~held_out).nonzero()[0]), run, solved)
        if run.monitor.stopped():
            break
        scores[held_out] = _scores(problem.rows[held_out], solution, run)
    left = np.isnan(scores)
    scores[left] = _scores(problem.rows[left], solved, run)
    return scores


def _scores(rows: Indices, model: Solution | Start, run: Run) -> Floats:
    return model.bias + run.engine.product(rows, model.rows, model.beta, run.precision, run.meter)


def fit_sigmoid(scores: Floats, is_first: np.ndarray, frequencies: Floats) -> tuple[float, float]:
    """The likeliest sigmoid that rises with the score. A few rows can by chance suggest one that falls."""
    weights = frequencies / min(frequencies.mean(), 1.0)
    firsts, seconds = weights[is_first].sum(), weights[~is_first].sum()
    targets = np.where(is_first, (firsts + 1) / (firsts + 2), 1 / (seconds + 2))  # never quite certain
    centre, spread = scores.mean(), scores.std() if scores.std() > 1e-9 else 1.0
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
    for _ in range(100):
        chances = expit(fixed + design @ point)
        gradient = (weights * (chances - targets)) @ design
        curvature = (design.T * (weights * chances * (1 - chances))) @ design + 1e-12 * np.eye(len(point))
        step = np.linalg.solve(curvature, gradient)
        if step @ gradient <= 1e-9 * reached:
            break
        while (tried := loss(point - step)) > reached:
            step /= 2
        point, reached = point - step, tried
    return point


def probabilities(pair_scores: Floats, sigmoids: Floats, is_present: np.ndarray) -> Floats:
    """A column for each class, from scores that are positive for a pair's first class.

    A class that had no weight is not present, and gets 0.
    """
    pairs, classes = present_pairs(is_present), int(is_present.sum())
    odds = -(sigmoids[pairs, 0] * pair_scores[:, pairs] + sigmoids[pairs, 1])
    chances, step = np.zeros((len(odds), len(is_present))), _BATCH_VALUES // classes**2 + 1
    for start in range(0, len(odds), step):
        batch = odds[start : start + step]
        coupled = expit(np.hstack([batch, -batch])) if classes == 2 else _couple(expit(batch), classes)
        chances[start : start + step, is_present] = coupled
    return chances


def present_pairs(is_present: np.ndarray) -> Indices:
    first, second = np.triu_indices(len(is_present), 1)
    return (is_present[first] & is_present[second]).nonzero()[0]


def _couple(wins: Floats, classes: int) -> Floats:
    """The minimum of p' Q p with sum(p) = 1 is along the solution of (Q + 1 1') p = 1."""
    wins = wins.clip(LEAST_PAIR_PROBABILITY, 1 - LEAST_PAIR_PROBABILITY)
    first, second = np.triu_indices(classes, 1)
    beats = np.zeros((len(wins), classes, classes))
    beats[:, first, second], beats[:, second, first] = wins, 1 - wins
    system = 1 - beats * beats.transpose(0, 2, 1)
    system[:, range(classes), range(classes)] += (beats**2).sum(axis=1)
    shares = np.maximum(np.linalg.solve(system, np.ones((len(wins), classes, 1)))[:, :, 0], 0.0)
    return shares / shares.sum(axis=1, keepdims=True)
