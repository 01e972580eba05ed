"""How well scores put some rows before the others, whatever the cut."""

from typing import NamedTuple

import numpy as np

from pnpe.analysis import uncertainty
from pnpe.analysis.schemas import Score


class Ranking(NamedTuple):
    roc_auc: float
    average_precision: float


def ranking(wanted: np.ndarray, scores: np.ndarray) -> Ranking:
    """As scikit-learn has them, from one sort: a thousand classes take a thousand of these."""
    everyone, own = np.sort(scores), np.sort(scores[wanted])
    below, up_to = np.searchsorted(everyone, own, "left"), np.searchsorted(everyone, own, "right")
    area = ((below + up_to).mean() - len(own)) / 2 / (len(everyone) - len(own))
    precisions = (len(own) - np.searchsorted(own, own, "left")) / (len(everyone) - below)
    return Ranking(float(area), float(precisions.mean()))


def rare_headline(ranked: Ranking, recall: float, rare: float, others: float) -> list[Score]:
    """The scores that always answering the common class cannot earn. `rare` and `others` count rows."""
    return [
        uncertainty.of_area(ranked.roc_auc, rare, others),
        uncertainty.of_share("average_precision", ranked.average_precision, rare),
        uncertainty.of_share("recall", recall, rare),
    ]
