"""What each cut of a class's probability would flag and find."""

from typing import NamedTuple, Self

import numpy as np

from pnpe.analysis.schemas import CutCurve
from pnpe.analysis.unseen import effective_rows
from pnpe.features.labels import Label

TIE = 1e-9  # probabilities nearer than this may differ by rounding alone, so no cut parts them

_STORED_POINTS = 150


class Curve(NamedTuple):
    """From the cut that flags the fewest rows to the one that flags all."""

    place: int  # of the flagged one of two classes
    thresholds: np.ndarray  # of that class's probability
    precision: np.ndarray
    recall: np.ndarray
    flagged: np.ndarray  # the share of all the rows
    rows: float  # as if of equal weight

    @classmethod
    def of(cls, place: int, codes: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> Self | None:
        """`probabilities` are of `classes[1]`. None unless rows of both kinds have weight.

        Each threshold lies halfway between two probabilities, so that no row is on it.
        """
        counted = weights > 0
        wanted, own = codes[counted] == place, _flipped(probabilities[counted], place)
        if wanted.all() or not wanted.any():
            return None
        order = np.argsort(-own)
        falling, weights = np.append(own[order], 0.0), weights[counted][order] / weights.max()
        is_end = -np.diff(falling) > TIE
        is_end[-1] = True
        found, flagged = np.cumsum(weights * wanted[order])[is_end], np.cumsum(weights)[is_end]
        thresholds = ((falling[:-1] + falling[1:]) / 2)[is_end].clip(TIE, 1 - TIE)
        shares = found / flagged, found / found[-1], flagged / flagged[-1]
        return cls(place, thresholds, *shares, effective_rows(weights))

    @classmethod
    def from_stored(cls, stored: CutCurve, classes: list[Label]) -> Self:
        place = classes.index(stored.label)
        thresholds, *shares = np.array([stored.thresholds, stored.precision, stored.recall, stored.flagged])
        precision, recall, flagged = shares
        return cls(place, _flipped(thresholds, place), precision, recall, flagged, stored.rows)

    def stored(self, classes: list[Label], threshold: float) -> CutCurve:
        """Thinned to points that are evenly spread along it, and the one nearest the model's `threshold`."""
        spread = np.searchsorted(self.recall + self.flagged, np.linspace(0, 2, _STORED_POINTS - 1))
        kept = np.union1d(spread, np.abs(self.thresholds - self.flipped(threshold)).argmin())
        shares = {name: getattr(self, name)[kept] for name in ("precision", "recall", "flagged")}
        shares["lift"] = shares["precision"] / self.share
        return CutCurve(
            label=classes[self.place],
            rows=round(self.rows),
            thresholds=_flipped(self.thresholds[kept], self.place).tolist(),
            **{name: [float(f"{value:.5g}") for value in values] for name, values in shares.items()},
        )

    @property
    def share(self) -> float:
        """The class's own, of all the rows."""
        return float(self.precision[-1])

    def at(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The recall and the share flagged, between the curve's points too."""
        rising = np.append(self.thresholds[::-1], 1.0)
        recall, flagged = (np.append(each[::-1], 0.0) for each in (self.recall, self.flagged))
        return np.interp(thresholds, rising, recall), np.interp(thresholds, rising, flagged)

    def flipped(self, threshold: float) -> float:
        """From a probability of the flagged class to one of `classes[1]`, or back."""
        return float(_flipped(np.array(threshold), self.place))


def _flipped(probabilities: np.ndarray, place: int) -> np.ndarray:
    return probabilities if place else 1 - probabilities
