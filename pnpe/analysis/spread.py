"""How large an error to expect of a row, up to a factor: what makes one range wider than another.

It is a gamma regression of the errors' sizes, with a piecewise linear term for the prediction and for each
number, and a term for each common category. It reads the raw columns, so it outlasts a refit.
"""

from typing import Self

import numpy as np
from pydantic import BaseModel, FiniteFloat
from scipy.linalg import solve

from pnpe.features.arrays import Floats
from pnpe.features.inputs import Inputs, Values
from pnpe.features.schema import Schema

_KNOTS, _LEVELS = 5, 8  # of a term
_TAIL = 0.02  # the share of the rows beyond each outer knot
_MOST_TERMS, _MOST_SCREENED = 24, 500  # columns
_FEWEST_ROWS = 50  # with fewer, every row gets the same spread
_PENALTY, _PREDICTION_PENALTY = 30.0, 5.0  # in rows; the prediction is the likeliest to matter
_STEPS = 6
_TAMED = 0.995  # the quantile of the errors' sizes beyond which one wild row would set a term
_MOST_EXPONENT = 4.0


class Term(BaseModel):
    """A height at each knot or for each level, and a last one for any other cell, such as an empty one."""

    column: str | None  # None is the prediction
    knots: list[FiniteFloat] = []
    levels: list[str] = []
    extent: tuple[FiniteFloat, FiniteFloat] = (0.0, 0.0)  # of the numbers that were seen

    @classmethod
    def of(cls, column: str | None, values: Values) -> Self:
        if not isinstance(values, np.ndarray):
            counts = values.counts()
            common = sorted(counts, key=lambda level: -counts[level])[:_LEVELS]
            return cls(column=column, levels=[level for level in common if counts[level] >= _KNOTS])
        if not len(known := values[np.isfinite(values)]):
            return cls(column=column)
        knots = np.quantile(known, np.linspace(_TAIL, 1 - _TAIL, _KNOTS), method="nearest")
        return cls(column=column, knots=np.unique(knots).tolist(), extent=(known.min(), known.max()))

    @property
    def width(self) -> int:
        return len(self.knots) + len(self.levels) + 1

    def basis(self, values: Values) -> np.ndarray:
        other = self.width - 1
        if not isinstance(values, np.ndarray):
            places = {level: place for place, level in enumerate(self.levels)}
            at = values.map(lambda level: places.get(level, other), other, float)
        elif self.knots:
            at = np.where(np.isnan(values), other, np.interp(values, self.knots, np.arange(len(self.knots))))
        else:
            at = np.zeros(len(values))
        return np.maximum(1 - np.abs(at[:, None] - np.arange(self.width)), 0)

    def overshoot(self, values: Values) -> np.ndarray | float:
        """How far each number lies outside the extent, in multiples of it."""
        low, high = self.extent
        if not (isinstance(values, np.ndarray) and low < high):
            return 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            return np.nan_to_num(np.abs(values - values.clip(low, high)) / (high - low))


class Spread(BaseModel):
    terms: list[Term] = []
    heights: Floats = np.zeros(0)

    @classmethod
    def fit(cls, schema: Schema, inputs: Inputs, predicted: np.ndarray, errors: np.ndarray) -> Self:
        sizes = np.minimum(np.abs(errors), np.quantile(np.abs(errors), _TAMED))
        if len(sizes) < _FEWEST_ROWS or not sizes.any():
            return cls()
        sizes /= sizes.mean()
        cells = _cells(inputs, predicted)
        terms = [Term.of(name, cells[name]) for name in [None, *_columns(schema)[:_MOST_SCREENED]]]
        gains = [_gain(term.basis(cells[term.column]), sizes) for term in terms[1:]]
        terms = [terms[0], *(terms[1 + place] for place in np.argsort(gains)[::-1][:_MOST_TERMS])]
        basis = np.hstack([term.basis(cells[term.column]) for term in terms])
        penalties = np.where(np.arange(basis.shape[1]) < terms[0].width, _PREDICTION_PENALTY, _PENALTY)
        # Fisher scoring, whose matrix is the same at every step under a logarithmic link.
        information, heights = basis.T @ basis + np.diag(penalties), np.zeros(len(penalties))
        for _ in range(_STEPS):
            slope = basis.T @ (sizes / _exponential(basis @ heights) - 1) - penalties * heights
            step = solve(information, slope, assume_a="pos")
            heights += step / max(np.abs(basis @ step).max(), 1)
        return cls(terms=terms, heights=heights)

    def of_rows(self, inputs: Inputs, predicted: np.ndarray) -> np.ndarray:
        """No error was seen outside a column's extent, so there it grows with the distance."""
        cells, start = _cells(inputs, predicted), 0
        exponents, overshoot = np.zeros((2, len(predicted)))
        for term in self.terms:
            values = cells[term.column]
            exponents += term.basis(values) @ self.heights[start : (start := start + term.width)]
            overshoot = np.maximum(overshoot, term.overshoot(values))
        return _exponential(exponents + np.log1p(overshoot))

    def fits(self, schema: Schema) -> bool:
        return (
            len(self.terms) <= _MOST_TERMS + 1
            and {term.column for term in self.terms} <= {None, *_columns(schema)}
            and all(term.width <= _LEVELS + 1 and (np.diff(term.knots) > 0).all() for term in self.terms)
            and self.heights.shape == (sum(term.width for term in self.terms),)
            and bool((np.abs(self.heights) < 100).all())
        )


def _cells(inputs: Inputs, predicted: np.ndarray) -> dict[str | None, Values]:
    return dict([(None, predicted), *inputs.values.items()])


def _columns(schema: Schema) -> list[str]:
    return [field.name for field in schema.fields if field.type in ("numeric", "datetime", "categorical")]


def _gain(basis: np.ndarray, sizes: np.ndarray) -> float:
    """About how much of the sizes' variance one term explains."""
    return float(((basis.T @ (sizes - 1)) ** 2 / (basis.sum(axis=0) + _PENALTY)).sum())


def _exponential(exponents: np.ndarray) -> np.ndarray:
    return np.exp(exponents.clip(-_MOST_EXPONENT, _MOST_EXPONENT))
