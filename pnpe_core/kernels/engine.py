"""The one door to kernel values, for training and prediction alike."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from pnpe_core.arrays import FLOAT32_ROUNDING, Floats, Indices, Matrix, Precision, aligned_matrix
from pnpe_core.jit import compiled
from pnpe_core.kernels import few_rows, linear, neighbours, tiles
from pnpe_core.kernels.columns import Columns, prepare
from pnpe_core.kernels.functions import Kernel
from pnpe_core.kernels.neighbours import EVERYWHERE, Reach
from pnpe_core.kernels.rows import Rows, as_rows, narrowed, norms, without_zeros
from pnpe_core.kernels.tiles import RECTANGLE, Triangle
from pnpe_core.simd import LEAST_EXPONENT, TILE, padded
from pnpe_core.team import team

_CHUNK_VALUES = 1 << 19  # columns are prepared a few megabytes at a time
_WORK_FOR_THREADS = 1 << 21  # multiply-adds below which calling the helpers costs more than it saves
_WORK_PER_PIECE = 1 << 18
_WORK_FOR_TILES = (
    1 << 20
)  # less is done without them until they are loaded, so that a small first fit is quick
_PIECES_PER_THREAD = 12  # so that a slow thread does not hold the others up
_MOST_WORK_PER_PIECE = 1 << 27  # so that a long pass can be stopped part way
_MOST_BLOCK_VALUES = 1 << 23  # in a chunk, because the first write to fresh memory can be slow
_LINK_WORK = 16  # a link costs about as much as this many multiply-adds
_WIDE = 1 << 16  # beyond so many columns, a table with an entry for each no longer stays in the cache
_SPARSE_DENSITY = 0.25  # a stored value costs about four times what a dense one does
_BYTES_PER_STORED = 12  # a value and its column
_SAMPLE_ROWS = 255  # enough for a median or a density
_SAMPLE_VALUES, _LEAST_SAMPLE_ROWS = 1 << 16, 15  # for wide rows, whose medians would cost as much as the fit
_PRODUCT_TO_MAP, _LEAST_PRODUCT_TO_MAP = (
    20,
    1 << 24,
)  # kernel values, for each row and in all, that repay a map
_WIDEST_TO_MAP = 256  # in more dimensions, boxes all overlap
_MAP_CELLS, _LEAST_CELL_ROWS = 800, 256  # the map is quadratic in its cells, and a cell must fill some tiles
_WORK_TO_MIRROR = 96  # multiply-adds for a value, above which copying it across the diagonal is the cheaper
_LEAST_TRIANGLE = 512  # rows: with fewer, the tiles on the diagonal are much of it
_ALIGNMENT = 64  # the widest vector, at whose multiples a triangle may be cut
_LEAST_CHUNK = 256  # columns: with fewer, packing the rows again for each chunk outweighs the products
_LEAST_TIMED = 1 << 22  # values: a smaller product tells more of Python's speed than of the tiles'
_NO_CENTRE = np.zeros(0)


@dataclass
class Meter:
    """The threads that one caller may use, and the kernel values computed for it."""

    threads: int = 1
    evaluations: int = 0
    between_pieces: Callable[[], None] = lambda: None
    # Seconds for a value of each large product, as if in float64. Only a time limit reads them.
    rates: list[float] = field(default_factory=list)


class KernelEngine:
    """Kernel values against the rows of one matrix. It holds no state that a call changes."""

    def __init__(self, kernel: Kernel, matrix: Matrix, spare_bytes: float = np.inf, threads: int = 1) -> None:
        self.kernel, self.definite = kernel, kernel.definite
        self._form, self._centre, self.copied_bytes = kernel.form, _NO_CENTRE, 0
        self._kept_columns: Indices | None = None
        self._origin = _NO_CENTRE  # taken from dense rows as they are made sparse
        if sparse.issparse(matrix) and matrix.shape[1] > max(_WIDE, matrix.nnz // 16):
            self._kept_columns = np.unique(matrix.indices).astype(np.int64)
            matrix = narrowed(matrix, self._kept_columns, self._form.is_manhattan)
            self.copied_bytes = _BYTES_PER_STORED * matrix.nnz
        self.rows = as_rows(matrix)
        if sparse.issparse(matrix):
            return
        count = min(max(_SAMPLE_VALUES // max(matrix.shape[1], 1), _LEAST_SAMPLE_ROWS), _SAMPLE_ROWS)
        sample = matrix[:: max(1, len(matrix) // count)]
        # A median, so that one wild cell does not move every row far from the centre. In a column of two
        # values it is the commoner, so scaled one-hot columns are sparse again.
        is_centred = kernel.is_stationary and len(sample)
        self._centre = (
            np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2].copy()
            if is_centred
            else np.zeros(matrix.shape[1])
        )
        stored = np.count_nonzero(sample != self._centre)
        if stored < _SPARSE_DENSITY * sample.size and _BYTES_PER_STORED * stored * len(
            matrix
        ) <= spare_bytes * len(sample):
            self._origin, self._centre = self._centre, _NO_CENTRE
            self.rows = without_zeros(self.rows, self._origin, threads)
            self.copied_bytes = _BYTES_PER_STORED * len(self.rows.values)

    @cached_property
    def takes_sparse(self) -> bool:
        """Whether `adopt` keeps a sparse matrix so."""
        return self.rows.is_sparse and not self._origin.any()

    @cached_property
    def fastest_precision(self) -> Precision:
        return np.float32 if self.kernel.suits_float32(lambda: self._norms) else np.float64

    @cached_property
    def _norms(self) -> Floats:
        """|z|^2, or sum(|z|), in the coordinates of the kernel's form."""
        scale, is_manhattan = self._form.scale, self._form.is_manhattan
        with np.errstate(over="ignore", invalid="ignore"):
            return norms(self.rows, self._centre, is_manhattan) * (scale if is_manhattan else scale**2)

    @cached_property
    def magnitudes(self) -> Floats:
        """A number for each row such that |k(x, x')| is at most the product of the two."""
        with np.errstate(over="ignore"):
            return np.broadcast_to(self.kernel.magnitudes(lambda: self._norms), self.rows.height)

    def float32_error(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        """A worst-case bound on the error of a float32 `product`, for each row.

        The link's argument is a sum whose partial sums are at most the two rows' norms. If no term passes
        through more than m additions, then with the casts it is off by at most m + 4 roundings of that. The
        slope of 2**v is at most log(2), and that of Tanimoto's ratio at most 4 over the norms. The link and
        the sum over a tile add a few roundings more.
        """
        return _float32_error(*self._additions_and_sizes, rows, columns, weights)

    @cached_property
    def _additions_and_sizes(self) -> tuple[Indices, Floats]:
        """For each row, m and its part of the link's argument times the slope."""
        width, height = self.rows.width, self.rows.height
        # The Manhattan form's later parts are not bounded by what the first leaves, but by twice that.
        dense = min(width, tiles.DEPTH * (2 if self._form.is_manhattan else 1)) + width // tiles.DEPTH
        additions = np.diff(self.rows.starts) if self.rows.is_sparse else np.full(height, dense)
        if not self.kernel.is_stationary:
            return additions, np.full(height, 2.0)
        # Beyond this size a kernel value is either negligible or repaired.
        return additions, math.log(2) * np.minimum(self._norms, 4 * tiles.FAR_IN_FLOAT32)

    def product(
        self, rows: Indices, columns: Indices, weights: Floats, precision: Precision, meter: Meter
    ) -> Floats:
        """K[rows, columns] @ weights, in float64 whatever the precision of the kernel values.

        If `rows is columns`, symmetry spares half of them.
        """
        if self.kernel.is_linear:
            return linear.project(self.rows, rows, linear.weight_vector(self.rows, columns, weights))
        if (is_repeat := rows[1:] == rows[:-1]).any():  # regression names each row twice running
            is_first = np.append(True, ~is_repeat)
            owners, distinct = np.cumsum(is_first) - 1, rows[is_first]
            if rows is columns:
                columns, weights = distinct, np.bincount(owners, weights)
            return self.product(distinct, columns, weights, precision, meter)[owners]
        size, is_triangle = len(rows) * len(columns), rows is columns and len(rows) >= _LEAST_TRIANGLE
        reach = (
            self._reach
            if size > max(_PRODUCT_TO_MAP * self.rows.height, _LEAST_PRODUCT_TO_MAP)
            else EVERYWHERE
        )
        places: Indices | slice = slice(None)
        if reach is not EVERYWHERE:  # tiles are only skipped if neighbours lie together
            places, order = (
                np.argsort(reach.cells[part].astype(np.uint16), kind="stable") for part in (rows, columns)
            )
            rows, columns, weights = rows[places], columns[order], weights[order]
        products, no_block, began = np.zeros((1, len(rows))), np.empty((0, 0), precision), time.monotonic()
        for chunk in self.chunks(len(columns)):
            prepared = self.prepare(columns[chunk], precision, meter.threads)
            outputs = np.zeros((len(prepared.terms) // TILE, 1), np.int64)
            part = tiles.Weights(weights[None, chunk].astype(precision), outputs)
            triangle = (
                Triangle(chunk.start, np.append(weights, np.zeros(_ALIGNMENT))) if is_triangle else RECTANGLE
            )
            mirrored = self.evaluate(
                self.rows, rows, prepared, part, products, no_block, meter, reach, triangle
            )
            if is_triangle:
                products[0, chunk] += mirrored[: len(prepared.chosen)]
        if size >= _LEAST_TIMED:
            meter.rates.append((time.monotonic() - began) / size * (1 + is_triangle) * 8 / no_block.itemsize)
        products[0, places] = products[0].copy()
        return products[0]

    @cached_property
    def _reach(self) -> Reach:
        """A map of the rows, if the kernel is so local that most of its values are negligible."""
        if not self.kernel.is_stationary or self.rows.width > _WIDEST_TO_MAP:
            return EVERYWHERE
        everything = np.arange(self.rows.height)
        sample = everything[:: max(1, len(everything) // _SAMPLE_ROWS)].copy()
        block = np.empty((len(sample), padded(len(sample), np.float32)), np.float32)
        self.fill_block(sample, block, Meter())
        if np.median(block[:, : len(sample)]) > 2.0**LEAST_EXPONENT * 2:
            return EVERYWHERE
        cells = neighbours.cells(
            self.rows,
            everything,
            max(len(everything) // _MAP_CELLS, _LEAST_CELL_ROWS),
            np.random.default_rng(0),
        )
        return neighbours.reach(self.rows, cells, self._form)

    def fill_block(self, rows: Indices, block: Floats, meter: Meter) -> None:
        """Write K[rows, rows] to a contiguous block whose lines are padded to whole vectors."""
        self._fill(rows, rows, block, meter)
        block[:, len(rows) :] = 0

    def matrix(self, lines: Indices, across: Indices, precision: Precision, meter: Meter) -> Floats:
        """K[lines, across], with anything in the padding of its lines."""
        block = aligned_matrix(len(lines), padded(len(across), precision), precision)
        self._fill(lines, across, block, meter)
        return block

    def _fill(self, lines: Indices, across: Indices, block: Floats, meter: Meter) -> None:
        no_weights = tiles.Weights(np.empty((0, 0), block.dtype), np.empty((0, 0), np.int64))
        mirrors, no_products = lines is across and self.row_work > _WORK_TO_MIRROR, np.empty((0, 0))
        for chunk in self.chunks(len(lines), _MOST_BLOCK_VALUES // max(block.shape[1], 1)):
            prepared = self.prepare(lines[chunk], block.dtype.type, meter.threads)
            triangle = RECTANGLE._replace(offset=chunk.start) if mirrors else RECTANGLE
            self.evaluate(
                self.rows,
                across,
                prepared,
                no_weights,
                no_products,
                block[chunk],
                meter,
                EVERYWHERE,
                triangle,
            )
        if mirrors:
            is_large = len(lines) ** 2 * _LINK_WORK > _WORK_FOR_THREADS
            tiles.mirror(block, len(lines), team(meter.threads if is_large else 1))

    def linear_features(self, rows: Indices, most_bytes: float) -> Floats | None:
        """A matrix Z with K[rows, rows] = Z Z', if the kernel is linear and Z is the far smaller."""
        width = self.rows.width
        if not self.kernel.is_linear or 3 * width > len(rows) or 8 * width * len(rows) > most_bytes:
            return None
        return linear.dense_rows(self.rows, rows)

    def adopt(self, matrix: Matrix) -> Rows:
        """Lay other rows out like ours, for `evaluate`."""
        if self._kept_columns is not None:
            return as_rows(narrowed(sparse.csr_array(matrix), self._kept_columns, self._form.is_manhattan))
        if sparse.issparse(matrix):
            if self.takes_sparse:
                return as_rows(matrix)
            matrix = matrix.toarray()
        if not self.rows.is_sparse:
            return as_rows(matrix)
        return without_zeros(
            as_rows(matrix), self._origin if len(self._origin) else np.zeros(self.rows.width)
        )

    def prepare(self, columns: Indices, precision: Precision, threads: int = 1) -> Columns:
        return prepare(self.rows, columns, self._centre, self._form, precision, threads)

    def evaluate(
        self,
        source: Rows,
        rows: Indices,
        columns: Columns,
        weights: tiles.Weights,
        products: Floats,
        block: Floats,
        meter: Meter,
        reach: Reach = EVERYWHERE,
        triangle: Triangle = RECTANGLE,
    ) -> Floats:
        """`tiles.evaluate` for some rows of `source`, on as many threads as the work is worth.

        Return what the mirrored tiles add to each column's product.
        """
        begin, precision = max(triangle.offset, 0), block.dtype.type
        row_work = len(columns.chosen) * (self.row_work + len(weights.values))
        work = (len(rows) - begin) * row_work
        is_plain = precision is np.float64 and triangle is RECTANGLE and reach is EVERYWHERE
        if is_plain and work < _WORK_FOR_TILES and not getattr(tiles.evaluate, "overloads", None):
            self.evaluate_few(
                source, columns, weights, products, block, rows
            )  # compiled in a third of the time
            meter.evaluations += len(rows) * len(columns.chosen)
            return np.zeros(0)
        threads = meter.threads if work > _WORK_FOR_THREADS else 1
        pieces = min(threads * _PIECES_PER_THREAD, 1 + work // _WORK_PER_PIECE) if threads > 1 else 1
        step = padded((len(rows) - begin) // max(pieces, work // _MOST_WORK_PER_PIECE) + 1, precision)
        places = np.zeros((threads, source.width), np.uint32) if source.is_sparse else None
        parts = None if source.is_sparse else self._centre, places, columns, self._form, weights, products
        mirrored = np.zeros(len(columns.terms) if len(triangle.weights) else 0)
        for start in range(begin, len(rows), step * pieces):
            span = start, min(start + step * pieces, len(rows)), step
            counts, sums = tiles.evaluate(source, rows, *parts, block, reach, triangle, span, team(threads))
            meter.evaluations += int(counts.sum())
            mirrored += sums.sum(axis=0)
            meter.between_pieces()
        return mirrored

    def evaluate_few(
        self,
        source: Rows,
        columns: Columns,
        weights: tiles.Weights,
        products: Floats,
        block: Floats,
        rows: Indices | None = None,
    ) -> None:
        """The very same float64 results as `evaluate` gives, for too few rows to fill a vector."""
        centre = None if source.is_sparse else self._centre
        rows = np.arange(source.height) if rows is None else rows
        few_rows.evaluate(source, rows, centre, columns.starts, columns, self._form, weights, products, block)

    @property
    def row_work(self) -> int:
        """The cost of a kernel value, in multiply-adds."""
        return self._row_length + _LINK_WORK

    @property
    def _row_length(self) -> int:
        return len(self.rows.values) // max(self.rows.height, 1) + 1

    def chunks(self, count: int, most: int = _CHUNK_VALUES) -> list[slice]:
        """Of columns, each few enough to stay in the cache while the rows pass."""
        step = max(min(_CHUNK_VALUES // self._row_length, most) // _ALIGNMENT * _ALIGNMENT, _LEAST_CHUNK)
        step = padded(count, np.float32) if step < count < 1.5 * step else step
        return [slice(start, start + step) for start in range(0, count, step)]


@compiled
def _float32_error(
    additions: Indices, sizes: Floats, rows: Indices, columns: Indices, weights: Floats
) -> Floats:
    errors, mass, sized_mass = np.empty(len(rows)), 0.0, 0.0
    for j in range(len(columns)):
        mass, sized_mass = mass + abs(weights[j]), sized_mass + abs(weights[j]) * sizes[columns[j]]
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        errors[i] = FLOAT32_ROUNDING * (
            (additions[row] + 4) * (sizes[row] * mass + sized_mass) + (TILE + 8) * mass
        )
    return errors
