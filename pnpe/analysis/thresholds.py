"""Where to cut the probability of `classes[1]`, judged on rows that their model was not trained on."""

from typing import NamedTuple

import numpy as np

from pnpe.analysis.schemas import Cut
from pnpe.errors import quoted
from pnpe.features.labels import Label

RARE_SHARE = 0.2  # below it, always answering the other class is right four times in five

_LEAST_LIFT = 1.25  # of a cut's precision over the class's share
_TIE = 1e-9  # probabilities nearer than this may differ by rounding alone, so no cut parts them


class Curve(NamedTuple):
    """What each cut would do, from the one that flags the fewest rows to the one that flags all."""

    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray

    @property
    def f1(self) -> np.ndarray:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / np.where(total > 0, total, 1)


def rare_class(totals: np.ndarray) -> int | None:
    """Its position, from the rows or the weight of each of two classes."""
    return int(totals.argmin()) if len(totals) == 2 and 0 < totals.min() < RARE_SHARE * totals.sum() else None


def curve(wanted: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> Curve:
    """Each threshold lies halfway between two probabilities, so that no row is on it."""
    order = np.argsort(-probabilities, kind="stable")
    falling = np.append(probabilities[order], 0.0)
    is_end = -np.diff(falling) > _TIE
    is_end[-1] = True
    found, flagged = np.cumsum((weights * wanted)[order])[is_end], np.cumsum(weights[order])[is_end]
    thresholds = ((falling[:-1] + falling[1:]) / 2)[is_end]
    return Curve(thresholds.clip(_TIE, 1 - _TIE), found / flagged, found / found[-1])


def cut_for_rare_class(
    codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None, classes: list[Label]
) -> Cut | None:
    """The cut with the best F1 for the rare one of two classes. None if neither is rare.

    `codes` are positions in `classes`, and `probabilities` the out-of-fold ones of `classes[1]`.
    """
    weights = np.ones(len(codes)) if weights is None else weights
    if (rare := rare_class(np.bincount(codes, weights, len(classes)))) is None:
        return None
    counted, of_rare = weights > 0, probabilities if rare else 1 - probabilities
    cuts = curve(codes[counted] == rare, of_rare[counted], weights[counted])
    best = cuts.f1.argmax()
    if cuts.precision[best] < _LEAST_LIFT * cuts.precision[-1]:
        return None  # the scores tell next to nothing, and the best F1 is then to flag nearly every row
    return Cut(
        threshold=cuts.thresholds[best] if rare else 1 - cuts.thresholds[best],
        aim="f1",
        label=classes[rare],
        precision=cuts.precision[best],
        recall=cuts.recall[best],
    )


def describe_cut(cut: Cut, classes: list[Label]) -> str:
    own = cut.threshold if cut.label == classes[1] else 1 - cut.threshold
    return (
        f"The class {quoted(cut.label)} is rare, so it is predicted from a probability of {own:.3g}: the cut "
        f"with the best F1 on out-of-fold scores, where precision was {cut.precision:.0%} and recall "
        f"{cut.recall:.0%}. Set `threshold` for another."
    )
