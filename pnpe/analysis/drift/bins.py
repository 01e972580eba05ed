"""The bins of a histogram: ranges of numbers, or categories. The last bin holds the gaps."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from pnpe.errors import quoted
from pnpe.features.arrays import Floats
from pnpe.features.inputs import Values
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.words import Lookup, usual_spellings
from pnpe.tables.table import Coded

MOST_LEVELS = 50

_QUANTILES = 16
_ROUNDING = 1e-6  # the least and the greatest value stay in range when they are sent as float32
_GAPS = "no value"


class Ranges(BaseModel):
    kind: Literal["ranges"] = "ranges"
    edges: Floats

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        """About equal shares of the values, and a bin beyond each end.

        Of a column that is nearly all 0, the other values get ranges of their own.
        """
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        if not len(distinct):
            return cls(edges=np.empty(0))
        if len(distinct) <= _QUANTILES:
            places = np.arange(len(distinct))
        else:
            usual = counts.argmax()
            places = _quantile_places(counts, _QUANTILES)
            if counts[usual] * _QUANTILES > counts.sum():
                counts[usual] = 0
                places = np.r_[places, usual - 1, usual, _quantile_places(counts, _QUANTILES // 2)]
        low, high = distinct[[0, -1]]
        ends = low - _ROUNDING * abs(low), np.nextafter(high + _ROUNDING * abs(high), np.inf)
        return cls(edges=np.union1d(_above(distinct, places), ends))

    @classmethod
    def even(cls, values: np.ndarray, count: int) -> Self:
        """Only that many equal shares."""
        distinct, counts = np.unique(values, return_counts=True)
        return cls(edges=np.unique(_above(distinct, _quantile_places(counts, count))))

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.append(self.edges, np.nan)  # which sorts last

    def count(self, values: Values) -> np.ndarray:
        assert isinstance(values, np.ndarray)
        return np.bincount(self._bounds.searchsorted(values, "right"), minlength=self.size)

    def is_sound(self) -> bool:
        return bool(np.isfinite(self.edges).all() and (self.edges[1:] > self.edges[:-1]).all())

    def describe(self, first: int, last: int, spell: Callable[[float], str]) -> str:
        """The bins from `first` to `last`."""
        if first > len(self.edges):
            return _GAPS
        low = spell(self.edges[first - 1]) if first else None
        high = spell(self.edges[last]) if last < len(self.edges) else None
        if low and high:
            return f"about {low}" if low == high else f"from {low} to {high}"
        return f"above {low}" if low else f"below {high}" if high else "any value"


class Levels(BaseModel):
    """A bin for each of the commonest, and one for all others, seen in training or not."""

    kind: Literal["levels"] = "levels"
    levels: list[str]

    @classmethod
    def fit(cls, words: Coded) -> Self:
        spelled = words.counts()
        counts: Counter[str] = Counter()
        for spelling, usual in usual_spellings(spelled).items():
            counts[usual] += spelled[spelling]
        return cls(levels=[level for level, count in counts.most_common(MOST_LEVELS) if count > 1])

    @property
    def size(self) -> int:
        return len(self.levels) + 2

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.levels)

    def _place(self, text: str) -> int:
        place = self._lookup(text)
        return place if place >= 0 else len(self.levels) + is_mark(text)

    def count(self, values: Values) -> np.ndarray:
        assert isinstance(values, Coded)
        return np.bincount(values.map(self._place, self.size - 1, np.intp), minlength=self.size)

    def is_sound(self) -> bool:
        return True

    def describe(self, first: int, last: int, spell: Callable[[float], str]) -> str:
        return [*map(quoted, self.levels), "rare or new values", _GAPS][first]


def _quantile_places(counts: np.ndarray, shares: int) -> np.ndarray:
    totals = np.cumsum(counts)
    return totals.searchsorted(totals[-1] * np.arange(1, shares) / shares)


def _above(distinct: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Halfway to the next value, so that rounding moves no row to another bin."""
    places = places[(places >= 0) & (places < len(distinct) - 1)]
    return distinct[places] / 2 + distinct[places + 1] / 2
