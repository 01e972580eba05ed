"""A numeric target as the SVM sees it, and the way back to means in the user's units."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

_WILD_RANGES, _WILD_LEAP, _MOST_WILD = 20, 10, 0.01
_SKEWED = 1.0
_MOST_CORRECTION = 2.0  # of the predictions' sum: more would be the work of a few rows


class Transform(NamedTuple):
    offset: float
    scale: float
    is_log: bool
    floor: float | None

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, is_log: bool) -> "Transform":
        seen = np.log(values) if is_log else values
        offset = float(np.average(seen, weights=weights))
        # Not by squares, which a target in tiny or huge units would lose.
        deviation = float(np.hypot.reduce((seen - offset) * np.sqrt(weights / weights.sum())))
        return cls(offset, deviation if np.ptp(seen) else 1.0, is_log, 0.0 if values.min() >= 0 else None)

    def forward(self, values: np.ndarray) -> np.ndarray:
        return ((np.log(values) if self.is_log else values) - self.offset) / self.scale

    def back(self, scores: np.ndarray) -> np.ndarray:
        values = self.offset + self.scale * scores
        return (
            np.exp(values)
            if self.is_log
            else values
            if self.floor is None
            else np.maximum(values, self.floor)
        )

    def keeping_sum(self, left_out: np.ndarray, values: np.ndarray, weights: np.ndarray) -> "Transform":
        """So that predictions add up as the targets do. A logarithm lowers them, and a floor raises them."""
        if self.is_log:
            predicted = logsumexp(self.offset + self.scale * left_out, b=weights)
            return self._replace(offset=float(self.offset + logsumexp(np.log(values), b=weights) - predicted))
        if self.floor is None or not (predicted := weights @ self.back(left_out)) > 0:
            return self
        if (self.offset + self.scale * left_out).min() >= self.floor:
            return self
        factor = float(np.clip(weights @ values / predicted, 1 / _MOST_CORRECTION, _MOST_CORRECTION))
        return self._replace(offset=factor * self.offset, scale=factor * self.scale)

    @property
    def manifest(self) -> dict[str, Any]:
        return {f"target_{name}": value for name, value in self._asdict().items()}


def may_suit_logarithm(values: np.ndarray) -> bool:
    if values.min() <= 0 or not np.ptp(values):
        return False
    skew = _skew(values / values.max())
    return skew > _SKEWED and abs(_skew(np.log(values))) < skew / 2


def _skew(values: np.ndarray) -> float:
    return float(np.mean((values - values.mean()) ** 3) / (values.std() ** 3 or 1.0))


def tamed(values: np.ndarray) -> np.ndarray:
    """A few targets such as 999999 become the nearest of the others.

    They lie far outside the middle 90%, and a leap beyond the next value. A heavy tail has no such leap.
    """
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], method="nearest")
    ends = []
    for side in (-1, 1):
        outward = np.sort(side * values)
        distances = outward - side * middle
        is_leap = (distances[1:] > _WILD_LEAP * distances[:-1]) & (
            distances[1:] > _WILD_RANGES * (high - low)
        )
        is_leap &= (high > low) & (np.arange(len(values) - 1)[::-1] <= _MOST_WILD * len(values))
        ends.append(side * outward[is_leap.argmax() if is_leap.any() else -1])
    return values.clip(*ends)
