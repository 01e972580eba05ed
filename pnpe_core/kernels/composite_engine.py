"""The composite kernel's values, behind the same door as the others'."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pnpe_core.arrays import Floats, Indices, Matrix, Precision
from pnpe_core.kernels import composite_tiles as tiles
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.engine import Meter
from pnpe_core.kernels.rows import Rows, as_rows
from pnpe_core.simd import aligned, padded
from pnpe_core.threads import for_each

_LOG2_E = 1 / math.log(2)
_LINES, _ACROSS = 256, 2048  # of a piece, whose values then stay near the second-level cache
_LEAST_WORK_FOR_THREADS = 1 << 24
_WORK_A_CATEGORY, _WORK_A_POSITION, _WORK_A_SPARSE_VALUE, _LINK_WORK = 6, 3, 4, 32  # in multiply-adds


class Lines(NamedTuple):
    table: Floats  # the dense columns, and the two offsets
    tail: Any  # the sparse columns as CSR, or None


class Panels(NamedTuple):
    dense: Floats
    tail: Any  # as the parts of a CSC matrix, or None


class CompositeEngine:
    """Kernel values against the rows of one matrix."""

    fastest_precision: Precision = np.float64  # of those whose error is bounded

    def __init__(self, kernel: Composite, matrix: Matrix) -> None:
        if matrix.shape[1] < kernel.dense_width:
            raise ValueError(f"The kernel takes {kernel.dense_width} columns or more, not {matrix.shape[1]}.")
        self.kernel, self._matrix, self._weights = kernel, matrix, _LOG2_E * np.array(kernel.weights)
        signs = np.where(np.arange(self._weights.shape[1]) < kernel.categories, 2.0, -2.0)
        self._gammas, self._tops = _LOG2_E * np.array(kernel.gammas), np.log2(kernel.amplitudes)
        slopes, gammas, tops = signs * self._weights, 2 * self._gammas, self._tops
        self._terms = {
            kind: tiles.Terms(slopes.astype(kind), gammas.astype(kind), tops.astype(kind), kernel.categories)
            for kind in (np.float32, np.float64)
        }
        tail = self._tail(matrix)
        self._kept_columns = np.zeros(0, np.int64) if tail is None else np.unique(tail.indices)
        self._lines = self.adopt(matrix)
        stored = 0 if tail is None else tail.nnz
        self.copied_bytes = 3 * self._lines.table.nbytes // 2 + 12 * stored
        self.row_work = (
            _WORK_A_CATEGORY * kernel.categories
            + _WORK_A_POSITION * (kernel.rest - 2 * kernel.categories)
            + (kernel.dense_width - kernel.rest)
            + _WORK_A_SPARSE_VALUE * stored // max(matrix.shape[0], 1)
            + _LINK_WORK
        )

    @cached_property
    def rows(self) -> Rows:
        return as_rows(self._matrix)

    @cached_property
    def definite(self) -> bool:
        count, table = self.kernel.categories, self._lines.table
        return bool((table[:, :count] % 1 == 0).all() and (table[:, count : 2 * count] >= 0).all())

    @cached_property
    def magnitudes(self) -> Floats:
        return np.where(np.isfinite(self._lines.table[:, -1]), math.sqrt(sum(self.kernel.amplitudes)), np.inf)

    def adopt(self, matrix: Matrix) -> Lines:
        """Lay other rows out like ours."""
        kernel, tail, count = self.kernel, self._tail(matrix), self.kernel.categories
        table = np.empty((matrix.shape[0], kernel.dense_width + 2))
        head = matrix[:, : kernel.dense_width]
        table[:, :-2] = head.toarray() if sparse.issparse(head) else head
        rest = table[:, kernel.rest : -2]
        squares = np.einsum("ij,ij->i", rest, rest)
        if tail is not None:
            owners = np.repeat(np.arange(len(table)), np.diff(tail.indptr))
            squares += np.bincount(owners, tail.data**2, len(table))
            places = np.searchsorted(self._kept_columns, tail.indices)
            values = tail.data * (np.append(self._kept_columns, -1)[places] == tail.indices)
            parts = values, places, tail.indptr.astype(np.int64)
            tail = sparse.csr_array(parts, (len(table), len(self._kept_columns) + 1))
        slopes = self._terms[np.float64].slopes
        own = np.einsum("ik,tk->it", table[:, count : kernel.rest], slopes)
        table[:, -2:] = (self._tops - own) / 2 - squares[:, None] * self._gammas
        return Lines(table, tail)

    def prepare(self, across: Indices, precision: Precision) -> Panels:
        table, tail = self._own(precision)
        lanes = padded(1, precision)
        dense = _empty((-(-len(across) // lanes), table.shape[1], lanes), precision)
        tiles.pack(table, across, dense)
        return Panels(dense, None if tail is None else _parts(tail[across].tocsc()))

    def evaluate(self, lines: Lines, chosen: Indices, panels: Panels, apart: bool = False) -> Floats:
        """The values with anything in their padding or, if `apart`, each term's."""
        precision = panels.dense.dtype.type
        out = _empty((1 + apart, len(chosen), len(panels.dense) * panels.dense.shape[2]), precision)
        self._fill(lines, chosen, panels, out[0], out[1] if apart else out[0, :0])
        return out if apart else out[0]

    def each_term(self) -> Floats:
        """Each term's whole matrix, in float32."""
        everything = np.arange(len(self._lines.table))
        panels = self.prepare(everything, np.float32)
        return self.evaluate(self._own(np.float32), everything, panels, apart=True)[:, :, : len(everything)]

    def matrix(self, lines: Indices, across: Indices, precision: Precision, meter: Meter) -> Floats:
        """K[lines, across], with anything in the padding of its lines."""
        block = _empty((len(lines), padded(len(across), precision)), precision)
        self._fill_shared(lines, across, block, meter)
        return block

    def fill_block(self, rows: Indices, block: Floats, meter: Meter) -> None:
        self._fill_shared(rows, rows, block, meter)
        block[:, len(rows) :] = 0

    def product(
        self, rows: Indices, columns: Indices, weights: Floats, precision: Precision, meter: Meter
    ) -> Floats:
        products = np.zeros(len(rows))
        for first in range(0, len(columns), _ACROSS):
            part = slice(first, first + _ACROSS)
            panels, own = self.prepare(columns[part], np.float64), weights[part]

            def add(start: int, panels: Panels = panels, own: Floats = own) -> None:
                values = self.evaluate(self._lines, rows[start : start + _LINES], panels)
                products[start : start + _LINES] += values[:, : len(own)] @ own
                meter.between_pieces()

            for_each(add, range(0, len(rows), _LINES), self._threads(len(rows) * len(own), meter))
        meter.evaluations += len(rows) * len(columns)
        return products

    def float32_error(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        return np.zeros(len(rows))  # `product` never uses float32

    def linear_features(self, rows: Indices, most_bytes: float) -> None:
        return None

    def _tail(self, matrix: Matrix) -> Any:
        width = self.kernel.dense_width
        return sparse.csr_array(matrix[:, width:] if width else matrix) if matrix.shape[1] > width else None

    @cached_property
    def _single(self) -> Lines:
        return self._lines._replace(table=self._lines.table.astype(np.float32))

    def _own(self, precision: Precision) -> Lines:
        return self._single if precision == np.float32 else self._lines

    def _threads(self, values: int, meter: Meter) -> int:
        return meter.threads if values * self.row_work > _LEAST_WORK_FOR_THREADS else 1

    def _fill_shared(self, lines: Indices, across: Indices, block: Floats, meter: Meter) -> None:
        own, panels = self._own(block.dtype.type), self.prepare(across, block.dtype.type)

        def fill(start: int) -> None:
            part = slice(start, start + _LINES)
            self._fill(own, lines[part], panels, block[part], block[:0])
            meter.between_pieces()

        for_each(fill, range(0, len(lines), _LINES), self._threads(len(lines) * len(across), meter))
        meter.evaluations += len(lines) * len(across)

    def _fill(self, lines: Lines, chosen: Indices, panels: Panels, out: Floats, second: Floats) -> None:
        if adds := panels.tail is not None:
            out[:] = 0
            tiles.add_sparse_products(_parts(lines.tail), chosen, panels.tail, out)
        tiles.fill(lines.table, chosen, panels.dense, self._terms[out.dtype.type], adds, out, second)


def _parts(matrix: Any) -> tuple[Floats, Indices, Indices]:
    return (
        matrix.data,
        matrix.indices.astype(np.int64, copy=False),
        matrix.indptr.astype(np.int64, copy=False),
    )


def _empty(shape: tuple[int, ...], precision: Precision) -> Floats:
    size = math.prod(shape)
    return aligned(np.empty(size + padded(1, precision), precision))[:size].reshape(shape)
