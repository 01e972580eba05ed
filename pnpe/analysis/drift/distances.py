"""The difference between two histograms with the same bins: how large it is, and how sure."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, rel_entr

_MOST_BIAS = 0.5  # the formula for it holds only where most bins have a row or more


class Difference(NamedTuple):
    distance: float
    p_value: float
    first: int  # the run of bins whose share has changed most surely
    last: int
    expected: float  # its share of the reference
    observed: float


def difference(reference: np.ndarray, counts: np.ndarray, is_ordered: bool) -> Difference:
    """Each bin is tested against the rest and, if they are ordered, so is all that lies below each edge.

    The first finds a new value in a few rows, and the second a small shift of them all. Chernoff's bound on
    the likelihood ratio holds for small counts too, and Bonferroni's allows for the number of tests.
    """
    firsts = lasts = np.flatnonzero(reference + counts)
    if is_ordered:
        below = lasts[lasts < len(counts) - 1][1:-1]
        firsts, lasts = np.r_[firsts, 0 * below], np.r_[lasts, below]
    sums = np.cumsum(np.c_[[0, 0], [reference, counts]], axis=1, dtype=float)
    inside, totals = sums[:, lasts + 1] - sums[:, firsts], sums[:, -1:]
    table = np.stack([inside, (totals - inside).clip(0)])
    ratios = rel_entr(table, table.sum(axis=1, keepdims=True) * totals / totals.sum()).sum(axis=(0, 1))
    best = ratios.argmax()
    p_value = min(1.0, 2 * len(ratios) * float(np.exp(-ratios[best])))
    expected, observed = (inside[:, best] / totals[:, 0]).tolist()
    return Difference(
        _distance(reference, counts), p_value, int(firsts[best]), int(lasts[best]), expected, observed
    )


def rank_p_value(reference: np.ndarray, counts: np.ndarray) -> float:
    """Wilcoxon's test, which finds a shift in fewer rows. It is 1 where ties are too many for it to hold."""
    pooled = reference + counts
    rows, new = pooled.sum(), counts.sum()
    if 2 * pooled.max() > rows:
        return 1.0
    ranks = np.cumsum(pooled) - pooled / 2 - rows / 2
    deviation = np.sqrt(pooled @ ranks**2 * (new / rows) * (rows - new) / (rows - 1))
    return float(2 * ndtr(-abs(counts @ ranks) / deviation))


def _distance(reference: np.ndarray, counts: np.ndarray) -> float:
    """Jensen and Shannon's, in bits, less what two samples of these sizes would have by chance."""
    totals = np.array([[reference.sum()], [counts.sum()]])
    shares = np.array([reference, counts]) / totals
    divergence = rel_entr(shares, shares.mean(axis=0)).sum() / (2 * np.log(2))
    bias = min((np.count_nonzero(shares.any(axis=0)) - 1) * (1 / totals).sum() / (8 * np.log(2)), _MOST_BIAS)
    return float(np.sqrt(np.clip((divergence - bias) / (1 - bias), 0, 1)))
