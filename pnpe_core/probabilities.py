"""Probabilities from scores.

Each pair of classes has a sigmoid, P(first class) = 1 / (1 + exp(A * score + B)). With more classes, the
probabilities p are those that agree best with the pairs' r: they minimise the sum of (r_ji p_i - r_ij p_j)^2
(Wu, Lin and Weng, 2004).
"""

import numpy as np
from scipy.special import expit

from pnpe_core.arrays import Floats, Indices

LEAST_PAIR_PROBABILITY = 1e-7  # LIBSVM's
_BATCH_VALUES = 1 << 20  # of the rows' systems, so that they take a few megabytes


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
