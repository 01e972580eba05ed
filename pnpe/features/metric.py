"""What the auto recipe learns of the encoding: from the encoders' outputs to its kernel's rows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from pnpe.features.arrays import Floats, Matrix

_PIECE_VALUES, _LEAST_PIECE_ROWS = 32_768, 512


class Parts(NamedTuple):
    """What the encoders make of some rows."""

    numbers: np.ndarray
    codes: np.ndarray  # a column for each categorical one; an unseen level has the last code
    blocks: list[Matrix]  # vectors, then words and other sparse features

    def take(self, rows: np.ndarray | slice) -> "Parts":
        return Parts(self.numbers[rows], self.codes[rows], [block[rows] for block in self.blocks])


class Metric(BaseModel):
    """A row becomes [codes | radii | places of levels | warped numbers | scaled numbers | scaled blocks].

    A warp is a line through knots, and flat beyond them. Scaling is one with two knots.
    """

    levels: list[int]  # how many each category has; their radii and places follow one another
    radii: Floats
    places: Floats
    placed: list[int]  # the categories whose places are used
    warped: list[int]  # the number that each warp is of
    knots: Floats  # as many for each warp; the last is repeated to fill
    heights: Floats
    low: Floats
    high: Floats
    centres: Floats  # on the way from `low` to `high`, as a share
    factors: Floats
    block_factors: Floats

    @cached_property
    def first_levels(self) -> np.ndarray:
        return np.cumsum([0, *self.levels])[:-1]

    @cached_property
    def spans(self) -> np.ndarray:
        return np.where(self.high > self.low, self.high - self.low, 1.0)

    @cached_property
    def knot_lines(self) -> np.ndarray:
        return self.knots.reshape(len(self.warped), len(self.knots) // max(len(self.warped), 1))

    @cached_property
    def _inner_knots(self) -> np.ndarray:
        return np.ascontiguousarray(self.knot_lines.T[1:-1, None, :])

    def locate(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each warped number, the knot before it, and its share of the way to the next."""
        lines = self.knot_lines
        if not len(lines):
            return np.zeros((len(numbers), 0), np.intp), np.zeros((len(numbers), 0))
        values = np.minimum(np.maximum(numbers[:, self.warped], lines[:, 0]), lines[:, -1])
        passed = np.ascontiguousarray(values) > self._inner_knots
        before = passed.sum(axis=0, dtype=np.int16) + np.arange(0, lines.size, lines.shape[1])
        return before, (values - self.knots[before]) / (self.knots[before + 1] - self.knots[before])

    def apply(self, parts: Parts) -> Matrix:
        """In pieces, so that the steps' arrays stay in the cache."""
        height, step = len(parts.codes), max(_PIECE_VALUES // (len(self.warped) + 1), _LEAST_PIECE_ROWS)
        first = self._apply(parts if height <= step else parts.take(slice(step)))
        if height <= step:
            return first
        pieces = (slice(start, start + step) for start in range(step, height, step))
        if sparse.issparse(first):
            return sparse.vstack([first, *(self._apply(parts.take(rows)) for rows in pieces)], format="csr")
        matrix = np.empty((height, first.shape[1]))
        matrix[:step] = first
        for rows in pieces:
            matrix[rows] = self._apply(parts.take(rows))
        return matrix

    def _apply(self, parts: Parts) -> Matrix:
        levels, (before, shares) = parts.codes + self.first_levels, self.locate(parts.numbers)
        within = (np.minimum(np.maximum(parts.numbers, self.low), self.high) - self.low) / self.spans
        columns = [
            parts.codes,
            self.radii[levels],
            self.places[levels[:, self.placed]],
            self.heights[before] + shares * (self.heights[before + 1] - self.heights[before]),
            (within - self.centres) * self.factors,
            *(block * factor for block, factor in zip(parts.blocks, self.block_factors, strict=True)),
        ]
        head = np.ascontiguousarray(np.hstack([each for each in columns if not sparse.issparse(each)]), float)
        if not (tail := [each for each in columns if sparse.issparse(each)]):
            return head
        return (
            sparse.hstack([sparse.csr_matrix(head), *tail], format="csr")
            if head.size or tail[1:]
            else tail[0]
        )

    def fits(self, parts: Parts, levels: list[int]) -> bool:
        """Whether it is whole, and made for such parts and for categories with so many levels."""
        width, lines = parts.numbers.shape[1], self.knot_lines
        sizes = [
            (sum(levels), (self.radii, self.places)),
            (lines.size, (self.knots, self.heights)),
            (width, (self.low, self.high, self.centres, self.factors)),
            (len(parts.blocks), (self.block_factors,)),
        ]
        return (
            self.levels == levels
            and all(each.shape == (size,) and np.isfinite(each).all() for size, own in sizes for each in own)
            and set(self.placed) <= set(range(len(levels)))
            and set(self.warped) <= set(range(width))
            and all(len(line) > 1 and line[0] < line[1] and (np.diff(line) >= 0).all() for line in lines)
        )
