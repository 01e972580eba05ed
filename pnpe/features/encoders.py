"""An encoder for each type of column. All that one learns is in its fields, which the model file holds."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from pnpe.features.arrays import Floats, Matrix
from pnpe.features.inputs import Inputs, Remark
from pnpe.features.scaling import Scale, Scaling
from pnpe.tables.cells.dates import DAY_SECONDS
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.words import Lookup, fold, usual_spellings

MAX_LEVELS = 200

_FEWEST_TO_FLAG = 5
_IMPUTED = "no value, so it was imputed"


class Numbers(BaseModel):
    """Gaps get the median. A column with many also gets a flag, since a gap can be telling."""

    kind: Literal["numbers"] = "numbers"
    names: list[str]
    fill: Floats
    low: Floats
    high: Floats
    gaps: list[int]  # how many each column had
    flagged: list[int]
    scaling: Scaling

    @classmethod
    def fit(cls, inputs: Inputs, names: list[str], scale: Scale) -> Self:
        values = cls._matrix(inputs, names)
        missing = np.isnan(values)
        gaps = missing.sum(axis=0)
        values[:, gaps == len(values)] = 0
        fill = np.nanmedian(values, axis=0)
        np.copyto(values, fill, where=missing)
        return cls(
            names=names,
            fill=fill,
            low=values.min(axis=0),
            high=values.max(axis=0),
            gaps=gaps.tolist(),
            flagged=np.flatnonzero(gaps >= max(_FEWEST_TO_FLAG, 0.01 * len(values))).tolist(),
            scaling=Scaling.fit(values, scale),
        )

    @staticmethod
    def _matrix(inputs: Inputs, names: list[str]) -> np.ndarray:
        return np.array(list(map(inputs.values.__getitem__, names))).T

    @property
    def owners(self) -> list[str]:
        """The column that each feature comes from."""
        return [*self.names, *(self.names[place] for place in self.flagged)]

    @cached_property
    def _usual_range(self) -> tuple[np.ndarray, np.ndarray]:
        span = self.high - self.low
        return self.low - span, self.high + span

    def encode(self, inputs: Inputs) -> Matrix:
        values = self._matrix(inputs, self.names)
        missing = np.isnan(values)
        np.copyto(values, self.fill, where=missing)
        scaled = self.scaling.apply(values)
        return np.hstack([scaled, missing[:, self.flagged]]) if self.flagged else scaled

    def remarks(self, inputs: Inputs) -> Iterator[Remark]:
        values = self._matrix(inputs, self.names)
        least, most = self._usual_range
        if ((values >= least) & (values <= most)).all():
            return
        far = (values < least) | (values > most)
        missing = np.isnan(values)
        for position in np.flatnonzero((far | missing).any(axis=0)).tolist():
            name = self.names[position]
            if len(rows := np.flatnonzero(far[:, position])):
                yield self._far(position, rows, float(values[rows[0], position]))
            if len(rows := np.flatnonzero(missing[:, position])) and not self.gaps[position]:
                yield Remark(name, rows, _IMPUTED)

    def _far(self, position: int, rows: np.ndarray, value: float) -> Remark:
        fact = f"far outside the training range of {self.low[position]:g} to {self.high[position]:g}"
        return Remark(self.names[position], rows, fact, value)


class Dates(BaseModel):
    """The standardised date, and a point on a circle for each of the year, the week and the day."""

    kind: Literal["dates"] = "dates"
    name: str
    mean: float
    deviation: float
    low: float
    high: float
    periods: list[float]
    trend: bool = True  # without it, the first feature is 0

    @classmethod
    def fit(cls, inputs: Inputs, name: str) -> Self:
        seconds = inputs.floats(name)
        seconds = seconds[~np.isnan(seconds)] if not np.isnan(seconds).all() else np.zeros(1)
        periods = [days * DAY_SECONDS for days in (365.2425, 7, 1)]
        return cls(
            name=name,
            mean=seconds.mean(),
            deviation=seconds.std() or DAY_SECONDS,
            low=seconds.min(),
            high=seconds.max(),
            periods=[period for period in periods if np.ptp(seconds % period) > 0],
        )

    @property
    def width(self) -> int:
        return 1 + 2 * len(self.periods)

    def encode(self, inputs: Inputs) -> Matrix:
        seconds = inputs.floats(self.name)[:, None]
        angles = 2 * np.pi * (seconds % self.periods) / self.periods
        return np.nan_to_num(
            np.hstack([self.trend * (seconds - self.mean) / self.deviation, np.sin(angles), np.cos(angles)])
        )

    def remarks(self, inputs: Inputs) -> Iterator[Remark]:
        seconds, span = inputs.floats(self.name), self.high - self.low
        if len(rows := np.flatnonzero((seconds < self.low - span) | (seconds > self.high + span))):
            first, last = (
                np.datetime64(int(end), "s").astype("datetime64[D]") for end in (self.low, self.high)
            )
            yield Remark(self.name, rows, f"far outside the training range of {first} to {last}")


class Categories(BaseModel):
    """One-hot. Rare levels share a column, which an unseen level joins; a gap is a level of its own."""

    kind: Literal["categories"] = "categories"
    name: str
    levels: list[str]
    rare: list[str]
    spellings: list[str] = []  # the other ways in which training wrote them, for an export that cannot fold
    has_gaps: bool

    @classmethod
    def fit(cls, inputs: Inputs, name: str, most: int = MAX_LEVELS, fewest: int | None = None) -> Self:
        """It keeps the `most` commonest levels, of those that have the `fewest` rows or more."""
        words = inputs.words(name)
        spelled = words.counts()
        counts: Counter[str] = Counter()
        for spelling, usual in usual_spellings(spelled).items():
            counts[usual] += spelled[spelling]
        ranked = sorted(counts, key=lambda level: (-counts[level], fold(level), level))
        fewest = 1 if len(ranked) <= 10 else fewest or min(10, max(2, inputs.rows // 200))
        kept = sum(counts[level] >= fewest for level in ranked[:most])
        return cls(
            name=name,
            levels=ranked[:kept],
            rare=ranked[kept:],
            spellings=sorted(spelled.keys() - counts.keys()),
            has_gaps=bool((words.codes < 0).any()),
        )

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.levels + self.rare)

    @property
    def width(self) -> int:
        return len(self.levels) + bool(self.rare) + self.has_gaps

    def _column(self, text: str | None) -> int:
        """-1 for none."""
        position = -1 if text is None else self._lookup(text)
        if position < 0 and (text is None or is_mark(text)):
            return self.width - 1 if self.has_gaps else 0
        if 0 <= position < len(self.levels):
            return position
        return len(self.levels) if self.rare else -1

    @property
    def code_names(self) -> list[str]:
        """A name for each column, and last for none. No level's begins with a space."""
        return [*self.levels, *[" rare"] * bool(self.rare), *[" gap"] * self.has_gaps, " unseen"]

    def codes(self, inputs: Inputs) -> np.ndarray:
        """Each row's column, or `width` for none."""
        return inputs.words(self.name).map(self._column, self._column(None), np.intp) % (self.width + 1)

    def encode(self, inputs: Inputs, as_sparse: bool) -> Matrix:
        columns = self.codes(inputs)
        if not as_sparse:
            return columns[:, None] == np.arange(self.width)
        rows = np.flatnonzero(columns < self.width)
        return sparse.csr_matrix((np.ones(len(rows)), (rows, columns[rows])), (inputs.rows, self.width))

    def remarks(self, inputs: Inputs) -> Iterator[Remark]:
        words = inputs.words(self.name)
        words = words.without(lambda text: is_mark(text) and self._lookup(text) < 0)
        if len(rows := np.flatnonzero(words.map(lambda text: self._lookup(text) < 0, False, bool))):
            yield Remark(self.name, rows, "not seen in training", words.levels[words.codes[rows[0]]])
        if not self.has_gaps and len(rows := np.flatnonzero(words.codes < 0)):
            yield Remark(self.name, rows, _IMPUTED)
