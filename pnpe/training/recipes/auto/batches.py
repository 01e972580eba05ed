"""The batches that a kernel is learned on: rows drawn at random, and neighbours."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pnpe.features.metric import Parts
from pnpe.training.recipes.auto.geometry import Shape
from pnpe_core.kernels.composite_engine import CompositeEngine
from pnpe_core.kernels.engine import Meter
from pnpe_core.threads import for_each

BATCH_ROWS = 400
_CENTRES = 2  # of a batch of neighbours
_FEW_ROWS = 40_000  # among more, a draw does not look at every row
_SPARE = 2  # times as many are then drawn, since some come twice
_PIECE_ROWS, _PIECES_AT_ONCE = 8192, 16  # of a search, which then needs little memory


class Batches:
    """Rows that share a unit would give each other away, so a batch has only one of them."""

    def __init__(self, parts: Parts, chances: np.ndarray, units: np.ndarray, seed: int) -> None:
        self._parts, self._chances, self._units = parts, chances, units
        self._random, self._ends = np.random.default_rng(seed), np.cumsum(chances)
        self.unit_count = np.count_nonzero(np.diff(np.sort(units))) + 1

    def draw(self, count: int = BATCH_ROWS) -> np.ndarray:
        """Without replacement, by the rows' chances, and in random order."""
        rows = len(self._chances)
        if rows > _FEW_ROWS and count == BATCH_ROWS:
            drawn = np.searchsorted(self._ends, self._random.uniform(0, self._ends[-1], _SPARE * count))
            return self._apart(drawn)[:count]
        order = np.argsort(self._random.exponential(size=rows) / self._chances)
        return (self._apart(order) if self.unit_count < rows else order)[:count]

    def neighbours(self, shape: Shape, pool: np.ndarray) -> Callable[[], np.ndarray]:
        """Draws batches around a few rows of a small pool. As dense as that, they show its fine detail."""
        if len(pool) <= BATCH_ROWS:
            return self.draw
        engine = CompositeEngine(shape.kernel, shape.metric.apply(self._parts.take(pool)))

        def draw() -> np.ndarray:
            centres = self._random.choice(len(pool), _CENTRES)
            values = engine.matrix(np.arange(len(pool)), centres, np.float32, Meter())[:, :_CENTRES]
            nearest = np.argsort(-values, axis=0, kind="stable")[:BATCH_ROWS].ravel()
            return pool[nearest[np.sort(np.unique(nearest, return_index=True)[1])[:BATCH_ROWS]]]

        return draw

    def neighbourhoods(
        self, shape: Shape, pool: np.ndarray, count: int, threads: int, tick: Callable[[], object]
    ) -> list[np.ndarray]:
        """So many batches, each around one row, from one pass over a pool of any size."""
        centres = shape.metric.apply(self._parts.take(self._random.choice(pool, count)))
        engine, pool = CompositeEngine(shape.kernel, centres), np.sort(pool)
        panels = engine.prepare(np.arange(count), np.float64)
        found: dict[int, tuple[np.ndarray, np.ndarray]] = {}

        def search(start: int) -> None:
            rows = pool[start : start + _PIECE_ROWS]
            lines = engine.adopt(shape.metric.apply(self._parts.take(rows)))
            values = np.ascontiguousarray(engine.evaluate(lines, np.arange(len(rows)), panels)[:, :count].T)
            found[start] = _largest(np.broadcast_to(rows, values.shape), values)

        best, starts = (np.zeros((count, 0), np.intp), np.zeros((count, 0))), range(0, len(pool), _PIECE_ROWS)
        for first in range(0, len(starts), _PIECES_AT_ONCE):
            for_each(search, some := starts[first : first + _PIECES_AT_ONCE], threads)
            best = _largest(*map(np.hstack, zip(best, *map(found.pop, some), strict=True)))
            tick()
        return [self._apart(rows) for rows in np.sort(best[0])]

    def _apart(self, rows: np.ndarray) -> np.ndarray:
        return rows[~pd.Index(self._units[rows]).duplicated()]


def _largest(rows: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A batch's worth of each line."""
    best = np.argpartition(values, -min(BATCH_ROWS, values.shape[1]))[:, -BATCH_ROWS:]
    return np.take_along_axis(rows, best, 1), np.take_along_axis(values, best, 1)
