"""Says what has drifted, from a reference and the counts of other rows."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from pydantic import BaseModel, Field

from pnpe.analysis.drift.bins import Ranges
from pnpe.analysis.drift.distances import Difference, difference, rank_p_value
from pnpe.analysis.drift.reference import ColumnHistogram, PredictionHistogram
from pnpe.errors import quoted
from pnpe.features.labels import Label

_MOST_P_VALUE = 0.01
# A normal column that moves by an eighth of its deviation is this far, as is a new value in 1 row of 200.
_LEAST_DISTANCE = 0.05
_LEAST_DISTANCE_OF_FEW = 0.2  # more, since that change concerns fewer rows
_RANK_TESTS = 3  # it counts as this many, to keep false alarms well under `_MOST_P_VALUE`
FEWEST_ROWS = 20
_TRAINED_SHARES = np.linspace(0, 1, 11)
_LATEST_SECONDS = 1e12


class Change(BaseModel):
    """The values whose share of the rows has changed most surely."""

    bin: str = Field(description="Those values, in words.")
    expected: float = Field(description="Their share in training.")
    observed: float


class Shift(BaseModel):
    distance: float | None = Field(
        default=0, description="From 0, for no more difference than chance gives, to 1, for no overlap."
    )
    drifted: bool = Field(default=False, description="`distance` is 0.05 or more, and `p_value` under 0.01.")
    p_value: float = Field(default=1, description="At most the chance of such a difference without drift.")
    change: Change | None = Field(default=None, description="Null unless it has drifted.")

    def rank(self) -> tuple[bool, float]:
        return self.drifted, -1 if self.distance is None else self.distance


class _Named(BaseModel):
    name: str


class ColumnShift(Shift, _Named):
    pass


class Drift(BaseModel):
    rows: int
    columns: list[ColumnShift] = Field(description="In the model's order.")
    predictions: Shift = Field(description="Its `distance` is null if training scored no unseen rows.")
    targets: dict[str, Shift] | None = Field(
        description="Of several, each one's. `predictions` is the furthest."
    )
    warnings: list[str]


def of_columns(histograms: list[ColumnHistogram], counts: list[np.ndarray]) -> list[ColumnShift]:
    by_column = defaultdict(list)
    for histogram, own in zip(histograms, counts, strict=True):
        by_column[histogram.column].append((histogram, own))
    is_enough = counts[0].sum() >= FEWEST_ROWS
    return [
        ColumnShift(name=name, **dict(_of_column(pairs) if is_enough else Shift()))
        for name, pairs in by_column.items()
    ]


def _of_column(pairs: list[tuple[ColumnHistogram, np.ndarray]]) -> Shift:
    """That of the quantity which has drifted furthest."""
    return max((_of_histogram(histogram, counts, len(pairs)) for histogram, counts in pairs), key=Shift.rank)


def _of_histogram(histogram: ColumnHistogram, counts: np.ndarray, tests: int) -> Shift:
    """In a column that is nearly all 0, the few other values can change wholly and move few rows."""

    def judged(found: Difference, aside: str = "") -> Shift:
        found = found._replace(p_value=min(1.0, found.p_value * tests))
        return _shift(found, lambda first, last: _column_values(histogram, first, last) + aside)

    reference, is_ordered = np.array(histogram.counts), isinstance(histogram.bins, Ranges)
    whole, others = judged(difference(reference, counts, is_ordered)), 2 * reference <= reference.sum()
    reference, counts = reference * others, counts * others
    if whole.drifted or others.all() or not (reference.any() and counts.any()):
        return whole
    found = difference(reference, counts, is_ordered)
    if is_ordered:
        found = found._replace(p_value=min(found.p_value, _RANK_TESTS * rank_p_value(reference, counts)))
    rest = judged(found, ", leaving out the commonest value")
    return rest if rest.rank() >= (True, _LEAST_DISTANCE_OF_FEW) else whole


def of_predictions(own: PredictionHistogram, counts: np.ndarray, classes: list[Label]) -> Shift:
    """A model is surer of its training rows. Any mix of those with unseen ones is no drift."""
    if counts.sum() < FEWEST_ROWS:
        return Shift()
    unseen, trained = (np.array(each) / sum(each) for each in (own.unseen, own.trained))
    differences = []
    for share in _TRAINED_SHARES:
        rows = 1 / ((1 - share) / sum(own.unseen) + share / sum(own.trained))
        differences.append(
            difference(rows * ((1 - share) * unseen + share * trained), counts, len(classes) <= 2)
        )

    def values(first: int, last: int) -> str:
        if len(classes) > 2:
            return quoted(classes[min(first, len(classes) - 1)])
        return f"{'scores' if classes else 'predictions'} {own.bins.describe(first, last, _spell_number)}"

    return min((_shift(each, values) for each in differences), key=Shift.rank)


def _shift(found: Difference, values: Callable[[int, int], str]) -> Shift:
    shift = Shift(distance=found.distance, p_value=found.p_value)
    if found.distance >= _LEAST_DISTANCE and found.p_value < _MOST_P_VALUE:
        described = values(found.first, found.last)
        shift.drifted = True
        shift.change = Change(bin=described, expected=found.expected, observed=found.observed)
    return shift


def _column_values(histogram: ColumnHistogram, first: int, last: int) -> str:
    described = histogram.bins.describe(first, last, _spell_day if histogram.is_date else _spell_number)
    return f"{noun}: {described}" if (noun := histogram.quantity.noun) else described


def _spell_number(value: float) -> str:
    value = 0.0 if abs(value) < np.finfo(float).tiny else value  # the edge just above 0
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _spell_day(seconds: float) -> str:
    return str(
        np.datetime64(int(np.clip(seconds, -_LATEST_SECONDS, _LATEST_SECONDS)), "s").astype("datetime64[D]")
    )
