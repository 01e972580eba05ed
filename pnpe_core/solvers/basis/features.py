"""Kernel values against a basis, a tile of rows at a time, so that no matrix of rows by basis is held.

Every sum has a fixed order, so the count of threads changes no bit.
"""

import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from pnpe_core.arrays import Floats, Indices, Precision
from pnpe_core.kernels.engine import KernelEngine, Meter
from pnpe_core.progress import Monitor
from pnpe_core.solvers.interface import Basis, SolverContext
from pnpe_core.threads import for_each

# Takes the places of some rows and their scores, if any were asked for. Gives their weights, or None.
Response: TypeAlias = Callable[[slice, Floats], Floats | None]

_TILE_BYTES = 1 << 21  # with less, the calls cost more than the values
_LEAST_TILE_ROWS, _MOST_TILE_ROWS = 128, 4096
_MOST_HELD, _HELD_SHARE = 1 << 22, 0.25  # values, or 32 MB, and of the memory
_TILES_A_PIECE, _PRODUCT_ROWS = 4, 1 << 16
_GRAM_ROWS, _PANEL = 1024, 128  # the sides of a product that is large enough for BLAS's full speed
_LEAST_WORK_FOR_THREADS = 1 << 24  # multiply-adds
_LAST_SWEEP = 2.5  # its cost in products: it goes both ways, and a step may be under way
_LEAST_TIMED = 1 << 21  # values: a smaller sweep tells more of Python's speed than of the tiles'


def must_stop(monitor: Monitor, meter: Meter, values: int) -> bool:
    """Stops the fit once the time that is left is needed to certify it, over so many kernel values."""
    if meter.rates and _LAST_SWEEP * values * float(np.median(meter.rates)) > monitor.seconds_to_finish():
        monitor.stop("max_seconds")
    return monitor.stopped()


class KernelColumns:
    """The kernel between any rows and these."""

    def __init__(self, context: SolverContext, columns: Indices, meter: Meter) -> None:
        self.engine, self.columns, self.meter = context.engine, columns, meter
        # Two of its products, which store no value, are faster than one tile that serves both ways.
        self.has_products = isinstance(self.engine, KernelEngine)

    def block(self, rows: Indices, precision: Precision = np.float64) -> Floats:
        """With a line for each row."""
        self.meter.evaluations += len(rows) * len(self.columns)
        return self.engine.matrix(rows, self.columns, precision, Meter(self.meter.threads))[
            :, : len(self.columns)
        ]

    def sweep(
        self,
        rows: Indices,
        coefficients: Floats | None,
        respond: Response,
        precision: Precision,
        several: bool = False,
    ) -> Floats:
        """Give K @ coefficients to `respond`, on any thread. Return K' @ its answer, of `several` columns."""
        is_single = not several and (coefficients is None or coefficients.ndim == 1)
        sweep = self._by_products if is_single and self.has_products else self._by_tiles
        return sweep(rows, coefficients, respond, precision)

    def _by_products(
        self, rows: Indices, coefficients: Floats | None, respond: Response, precision: Precision
    ) -> Floats:
        total, product = np.zeros(len(self.columns)), self.engine.product
        for start in range(0, len(rows), _PRODUCT_ROWS):
            own, scores = rows[places := slice(start, start + _PRODUCT_ROWS)], total[:0]
            if coefficients is not None:
                scores = product(own, self.columns, coefficients, precision, self.meter)
            if (weights := respond(places, scores)) is not None and len(used := weights.nonzero()[0]):
                total += product(self.columns, own[used], weights[used], precision, self.meter)
        return total

    def _by_tiles(
        self, rows: Indices, coefficients: Floats | None, respond: Response, precision: Precision
    ) -> Floats:
        count, began = len(self.columns), time.monotonic()
        step = _TILE_BYTES // (count * np.dtype(precision).itemsize)
        step = min(max(step - step % _LEAST_TILE_ROWS, _LEAST_TILE_ROWS), _MOST_TILE_ROWS)
        cast = None if coefficients is None else coefficients.astype(precision)
        repeats = bool((rows[1:] == rows[:-1]).any())  # regression names each row twice running
        pieces, sums = range(0, len(rows), step * _TILES_A_PIECE), _OrderedSum()

        def run(piece: int) -> None:
            total: Floats | float = 0.0
            for start in range(pieces[piece], min(pieces[piece] + pieces.step, len(rows)), step):
                own = rows[places := slice(start, start + step)]
                if repeats:
                    is_first = np.append(True, own[1:] != own[:-1])
                    own, owners = own[is_first], np.cumsum(is_first) - 1
                tile = self.engine.matrix(own, self.columns, precision, Meter())[:, :count]
                scores = tile[:, :0] if cast is None else tile @ cast
                if (weights := respond(places, scores[owners] if repeats else scores)) is not None:
                    weights = np.add.reduceat(weights, is_first.nonzero()[0]) if repeats else weights
                    total = total + (weights.T.astype(precision) @ tile).astype(np.float64)
            sums.add(piece, total)
            self.meter.between_pieces()

        size = len(rows) * count
        for_each(run, range(len(pieces)), self.threads(size * self.engine.row_work))
        self.meter.evaluations += size
        if size >= _LEAST_TIMED:
            self.meter.rates.append((time.monotonic() - began) / size * 8 / np.dtype(precision).itemsize)
        return sums.total + np.zeros(count)

    def add_gram(
        self, gram: Floats, rows: Indices, weights: Floats, whitening: Floats | None, precision: Precision
    ) -> None:
        """Add the weighted outer products of the rows' values, each with a last 1, to a lower triangle."""
        size = len(gram) - 1
        panels = _panels(size)
        whitening = None if whitening is None else whitening.astype(precision, copy=False)
        threads = self.threads(min(len(rows), _GRAM_ROWS) * size * size // 2)
        for start in range(0, len(rows), _GRAM_ROWS):
            own = weights[start : start + _GRAM_ROWS].astype(precision)
            lines = values = self.block(rows[start : start + _GRAM_ROWS], precision).T
            if whitening is not None:
                lines = np.empty((size, len(own)), precision)
                for_each(partial(_whiten, whitening, values, lines), panels, threads)
            for_each(partial(_add_panel, gram, lines, own), panels, threads)
            gram[size, size] += own.sum()
            self.meter.between_pieces()

    def threads(self, work: int) -> int:
        return self.meter.threads if work > _LEAST_WORK_FOR_THREADS else 1


def _panels(size: int) -> list[slice]:
    """Of a lower triangle, the longest first."""
    return [slice(start, min(start + _PANEL, size)) for start in range(0, size, _PANEL)][::-1]


def _whiten(whitening: Floats, values: Floats, lines: Floats, panel: slice) -> None:
    np.matmul(whitening[panel, : panel.stop], values[: panel.stop], out=lines[panel])


def _add_panel(gram: Floats, lines: Floats, weights: Floats, panel: slice) -> None:
    weighted = lines[panel] * weights
    gram[panel, : panel.stop] += weighted @ lines[: panel.stop].T
    gram[-1, panel] += weighted.sum(axis=1)


class _OrderedSum:
    """Adds numbered parts in their order, whichever thread ends first."""

    def __init__(self) -> None:
        self.total: Floats | float = 0.0
        self._waiting: dict[int, Floats | float] = {}
        self._next, self._lock = 0, threading.Lock()

    def add(self, number: int, part: Floats | float) -> None:
        with self._lock:
            self._waiting[number] = part
            while self._next in self._waiting:
                self.total, self._next = self.total + self._waiting.pop(self._next), self._next + 1


class Features:
    """Rows in coordinates where the basis is orthonormal, with a last coordinate of 1 for the bias.

    A model is a *point* w in them. Its scores are inner products, and its norm is that of w without the bias.
    """

    def __init__(self, context: SolverContext, basis: Basis, meter: Meter) -> None:
        self.columns, self.whitening = KernelColumns(context, basis.rows, meter), basis.whitening
        self.size = len(basis.whitening) + 1
        self.precision: Precision = np.float64

    def coefficients(self, point: Floats) -> Floats:
        """Of the basis's rows."""
        return self.whitening.T @ point[:-1]

    def of(self, rows: Indices, precision: Precision = np.float64) -> Floats:
        return np.column_stack([self.columns.block(rows, precision) @ self.whitening.T, np.ones(len(rows))])

    def sweep(self, rows: Indices, points: Floats | None, respond: Response) -> Floats:
        """Give the rows' scores at the points to `respond`. Return their features, summed by its weights."""
        totals = []

        def with_bias(places: slice, scores: Floats) -> Floats | None:
            weights = respond(places, scores if points is None else scores + points[-1])
            if weights is not None:
                totals.append(weights.sum())
            return weights

        coefficients = None if points is None else self.coefficients(points)
        sums = self.columns.sweep(rows, coefficients, with_bias, self.precision)
        return np.append(self.whitening @ sums, math.fsum(totals))

    def add_gram(self, gram: Floats, rows: Indices, weights: Floats) -> None:
        self.columns.add_gram(gram, rows, weights, self.whitening, self.precision)

    def scores(self, rows: Indices, points: Floats) -> Floats:
        scores = np.empty((len(rows), *points.shape[1:]))
        if len(rows):
            self.sweep(rows, points, scores.__setitem__)
        return scores

    def pull(self, rows: Indices, weights: Floats) -> Floats:
        return self.sweep(rows, None, lambda places, _: weights[places]) if len(rows) else np.zeros(self.size)


class HeldFeatures(Features):
    """Those of a problem so small that a few tiles hold it, as a cell or a pair among many classes is."""

    def __init__(self, context: SolverContext, basis: Basis, rows: Indices, meter: Meter) -> None:
        super().__init__(context, basis, meter)
        self._rows = np.unique(rows)
        self._values = np.ones((len(self._rows), self.size))
        for start in range(0, len(self._rows), _GRAM_ROWS):
            part = slice(start, start + _GRAM_ROWS)
            values, lines = self.columns.block(self._rows[part]).T, self._values[part].T
            whiten = partial(_whiten, self.whitening, values, lines)
            for_each(whiten, _panels(self.size - 1), self.columns.threads(values.size * self.size // 2))

    def sweep(self, rows: Indices, points: Floats | None, respond: Response) -> Floats:
        places = self._rows.searchsorted(rows)
        is_few = 3 * len(rows) < len(self._rows)  # else gathering them costs more than it spares
        values, places = (self._values[places], np.arange(len(rows))) if is_few else (self._values, places)
        weights = respond(slice(None), values[:0, 0] if points is None else (values @ points)[places])
        return np.zeros(self.size) if weights is None else np.bincount(places, weights, len(values)) @ values

    def add_gram(self, gram: Floats, rows: Indices, weights: Floats) -> None:
        for start in range(0, len(rows), _GRAM_ROWS):
            part = slice(start, start + _GRAM_ROWS)
            lines = self._values[self._rows.searchsorted(rows[part])].T[:-1]
            add = partial(_add_panel, gram, lines, weights[part])
            for_each(add, _panels(len(lines)), self.columns.threads(lines.size * self.size // 2))
        gram[-1, -1] += weights.sum()


def features_for(context: SolverContext, basis: Basis, rows: Indices, meter: Meter) -> Features:
    is_small = len(rows) * len(basis.rows) <= min(
        _MOST_HELD, _HELD_SHARE * context.resources.memory.budget_bytes / 8
    )
    return HeldFeatures(context, basis, rows, meter) if is_small else Features(context, basis, meter)
