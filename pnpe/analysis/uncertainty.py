"""How far a score from few rows may lie from the score on many: 95% confidence intervals."""

import numpy as np
from scipy.special import stdtrit

from pnpe.analysis.schemas import Score

_QUANTILE, _Z = 0.975, 1.959964
_FEWEST_ROWS = 3  # to estimate a spread from
_LARGEST_EXPONENT = 50.0


def of_share(metric: str, value: float, rows: float) -> Score:
    """Wilson's interval, which stays wide when every one of a few rows is right."""
    pull = _Z**2 / rows
    centre = (value + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    low, high = np.clip(centre - reach, 0, value), np.clip(centre + reach, value, 1)
    return Score(metric=metric, value=value, low=low, high=high)


def of_area(value: float, positives: float, negatives: float) -> Score:
    """As for a share of as many rows as would have the variance that Hanley and McNeil give ROC AUC."""
    others = max((positives + negatives) / 2 - 1, 0)
    shared = (1 - value) / (2 - value) + value / (1 + value)
    return of_share("roc_auc", value, positives * negatives / (1 + others * shared))


def error_factor(influences: np.ndarray, groups: np.ndarray | None) -> float | None:
    """By which a positive statistic may be off either way, given each row's influence on its logarithm."""
    rows = len(influences) / design_effect(influences, groups)
    if rows < _FEWEST_ROWS:
        return None
    reach = stdtrit(rows - 1, _QUANTILE) * influences.std(ddof=1) / np.sqrt(rows)
    return float(np.exp(min(reach, _LARGEST_EXPONENT)))


def design_effect(values: np.ndarray, groups: np.ndarray | None) -> float:
    """How many rows tell as much as one that is independent: ten like rows of a patient are about one."""
    if groups is None or not np.ptp(values):
        return 1.0
    deviations = values - values.mean()
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], deviations)
    return max(1.0, sums @ sums / (deviations @ deviations) * len(sums) / max(len(sums) - 1, 1))
