"""Scores that are means over rows, so that two models' can be compared row by row."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit
from scipy.stats import rankdata

from pnpe.analysis import regression
from pnpe.analysis.uncertainty import design_effect


class RowScore(NamedTuple):
    """Higher is better."""

    metric: str
    value: float
    influences: np.ndarray  # the value's error is about their mean's
    against_chance: float  # in standard deviations of what shuffled targets would give


def roc_auc(truth: np.ndarray, scores: np.ndarray) -> RowScore:
    """`truth` is 0 or 1. The influences are DeLong's."""
    ranks, influences = rankdata(scores), np.empty(len(truth))
    for code in (1, 0):
        own = truth == code
        below = (ranks[own] - rankdata(scores[own])) / np.count_nonzero(~own)
        right = below if code else 1 - below
        influences[own] = (right - right.mean()) / own.mean()
    return RowScore("roc_auc", float(right.mean()), influences, _correlation_score(truth, ranks))


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> RowScore:
    right = 1.0 * (truth == predicted)
    classes = max(truth.max(), predicted.max()) + 1
    actual, answered = (np.bincount(each, minlength=classes) / len(truth) for each in (truth, predicted))
    chance = actual @ answered
    variance = (chance + chance**2 - (actual * answered) @ (actual + answered)) / len(truth)
    # One lucky answer of a rare class is many deviations, so it must beat the commonest class too.
    is_ahead = variance > 0 and right.mean() > actual.max()
    against_chance = (right.mean() - chance) / np.sqrt(variance) if is_ahead else 0
    return RowScore("accuracy", float(right.mean()), right, float(against_chance))


def r2(truth: np.ndarray, predicted: np.ndarray) -> RowScore:
    spread, residuals = regression.deviation(truth), truth - predicted
    influences = -(np.minimum(np.abs(residuals) / spread, regression.LARGEST_RATIO) ** 2)
    against_chance = _correlation_score(rankdata(truth), rankdata(predicted))
    return RowScore("r2", regression.r2(residuals, spread), influences, against_chance)


def margin(first: RowScore, second: RowScore, groups: np.ndarray | None, risk: float) -> float:
    """Half the width of the interval around their difference, which misses with that probability."""
    differences = first.influences - second.influences
    rows = max(len(differences) / design_effect(differences, groups), 2)
    return float(stdtrit(rows - 1, 1 - risk / 2) * differences.std(ddof=1) / np.sqrt(rows))


def _correlation_score(first: np.ndarray, second: np.ndarray) -> float:
    if not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(first, second)[0, 1] * np.sqrt(len(first) - 1))
