"""Scores rows for every pair of classes, evaluating each support vector once, in float64."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from pnpe_core import votes
from pnpe_core.arrays import Floats, Indices, Matrix, Precision, aligned_matrix
from pnpe_core.kernels import linear
from pnpe_core.kernels.columns import Columns
from pnpe_core.kernels.engine import KernelEngine, Meter
from pnpe_core.kernels.functions import Kernel, Precomputed
from pnpe_core.kernels.gram import checked_values
from pnpe_core.kernels.rows import Rows
from pnpe_core.kernels.tiles import Weights
from pnpe_core.pair_layout import groups, is_shared
from pnpe_core.simd import REGISTER, TILE, padded
from pnpe_core.threads import for_each

# Takes some rows, their scores with a line for each pair (which it may overwrite), and the classes' scores.
Receiver: TypeAlias = Callable[[slice, Floats, Floats], None]

_FEW_ROWS = 6  # up to here, a row at a time beats a vector of rows that is mostly empty
_FEW_CLASSES = 8  # up to here, the tiles' own sums beat storing the kernel values and reading them back
_BATCH_VALUES = 1 << 22  # of scores and converted rows, so that a batch takes some tens of megabytes
_PIECE_VALUES = 1 << 17  # of the kernel or of scores, so that they stay in the second-level cache
_WIDE_PIECE_ROWS = 128
_NOTHING = np.empty((0, 0))
_NO_WEIGHTS = Weights(_NOTHING, np.empty((0, 0), np.int64))


class PairScorer:
    def __init__(
        self,
        kernel: Kernel,
        vectors: Matrix,
        support: Indices,
        coefficients: Floats,
        counts: Indices,
        intercepts: Floats,
    ) -> None:
        self._kernel, self._vectors, self._support = kernel, vectors, support
        self._coefficients, self._intercepts = coefficients, intercepts.copy()
        self._counts = np.append(counts, 0) if len(counts) == 1 else counts  # no classes are like one pair
        self._is_shared = is_shared(coefficients, counts)

    def score(self, matrix: Matrix, threads: int, receive: Receiver, precision: Precision | None) -> None:
        """Pass all rows to `receive`, some at a time and on any thread.

        The pairs' scores need only `precision`, and may be left empty if that is None.
        """
        height, classes = matrix.shape[0], len(self._counts)
        if isinstance(self._kernel, Precomputed):
            given = self._kernel.values(matrix, self._vectors, self._support)
            matrix = checked_values(given, (height, len(self._support)))
        elif classes <= _FEW_CLASSES or self._is_shared or self._weight_vectors is not None:
            is_thin = sparse.issparse(matrix) and self._engine.takes_sparse
            stored = matrix.nnz // max(height, 1) if is_thin else matrix.shape[1]
            step = padded(_BATCH_VALUES // (len(self._intercepts) + stored) + 1, np.float64)
            for start in range(0, height, step):
                rows = self._engine.adopt(matrix if height <= step else matrix[start : start + step])
                by_pair = self._products(rows, threads) + self._intercepts[:, None]
                by_class = votes.class_scores(by_pair, classes) if classes > 2 else _NOTHING
                receive(slice(start, start + rows.height), by_pair, by_class)
            return
        # Wide vectors are worth fetching from memory only for many rows at once.
        least = (
            min(matrix.shape[1] // 2, _WIDE_PIECE_ROWS, height // threads) if self._kernel.is_compiled else 0
        )
        step = padded(max(_PIECE_VALUES // (len(self._support) + classes), least, 1), np.float64)
        # Before the threads need them.
        _ = self._is_shared or self._by_class_blocks, self._kernel.is_compiled and self._columns

        def score_piece(start: int) -> None:
            part = matrix if height <= step else matrix[start : start + step]
            self._score_values(self._values(part), start, part.shape[0], receive, precision)

        for_each(score_piece, range(0, height, step), threads)

    def _values(self, part: Matrix) -> Floats:
        """The kernel, with a line for each vector, padded to whole vectors of rows."""
        height = part.shape[0]
        if not self._kernel.is_compiled or height <= _FEW_ROWS:
            values = np.zeros((len(self._support), -(-height // REGISTER) * REGISTER))
            if self._kernel.is_compiled:
                self._engine.evaluate_few(
                    self._engine.adopt(part), self._columns, _NO_WEIGHTS, _NOTHING, values
                )
            else:
                values[:, :height] = part.T
            return values
        values, rows = (
            aligned_matrix(len(self._support), padded(height, np.float64), np.float64),
            self._engine.adopt(part),
        )
        for chunk in self._engine.chunks(len(values)):
            columns = self._columns.part(chunk)
            self._engine.evaluate(
                rows, np.arange(height), columns, _NO_WEIGHTS, _NOTHING, values[chunk], Meter()
            )
        return values

    def _score_values(
        self, values: Floats, first: int, height: int, receive: Receiver, precision: Precision | None
    ) -> None:
        if self._is_shared:
            by_pair = (
                np.einsum("pv,vr->pr", self._coefficients, values[:, :height]) + self._intercepts[:, None]
            )
            return receive(
                slice(first, first + height), by_pair, votes.class_scores(by_pair, len(self._counts))
            )
        pairs, classes = len(self._intercepts) if precision else 0, len(self._counts)
        step = min(_PIECE_VALUES // (pairs + 1) // REGISTER + 1, -(-height // REGISTER)) * REGISTER
        by_pair = aligned_matrix(pairs, step, precision or np.float64)
        for begin in range(0, height, step):
            by_class = np.empty((min(step, height - begin), classes))
            votes.score_pairs(values, begin, *self._by_class_blocks, self._intercepts, by_pair, by_class)
            receive(slice(first + begin, first + begin + len(by_class)), by_pair, by_class)

    def _products(self, rows: Rows, threads: int) -> Floats:
        if self._weight_vectors is not None:
            everything = np.arange(rows.height)
            return np.array([linear.project(rows, everything, vector) for vector in self._weight_vectors])
        products = np.zeros((len(self._intercepts), rows.height))
        if rows.height <= _FEW_ROWS:
            self._engine.evaluate_few(rows, *self._tiles, products, _NOTHING)
        else:
            columns, (values, outputs) = self._tiles
            for chunk in self._engine.chunks(len(columns.chosen)):
                weights = Weights(np.ascontiguousarray(values[:, chunk]), outputs[chunk.start // TILE :])
                self._engine.evaluate(
                    rows,
                    np.arange(rows.height),
                    columns.part(chunk),
                    weights,
                    products,
                    _NOTHING,
                    Meter(threads),
                )
        return products

    @cached_property
    def _groups(self) -> list[tuple[Indices, slice]]:
        return groups(self._coefficients, self._counts)

    @cached_property
    def _engine(self) -> KernelEngine:
        return KernelEngine(self._kernel, self._vectors)

    @cached_property
    def _columns(self) -> Columns:
        return self._engine.prepare(np.arange(len(self._support)), np.float64)

    @cached_property
    def _by_class_blocks(self) -> tuple[Floats, Indices]:
        return votes.blocked(self._coefficients, edges := np.append(0, np.cumsum(self._counts))), edges

    @cached_property
    def _tiles(self) -> tuple[Columns, Weights]:
        """Each group fills whole tiles: its last vector is repeated, with no weight."""
        counts = np.array([own.stop - own.start for _, own in self._groups])
        tiles = -(-counts // TILE)
        owners = np.repeat(np.arange(len(tiles)), tiles * TILE)
        ranks = np.arange(len(owners)) - (np.cumsum(tiles) - tiles)[owners] * TILE
        chosen = (np.cumsum(counts) - counts)[owners] + np.minimum(ranks, counts[owners] - 1)
        values = np.ascontiguousarray(self._coefficients[:, chosen] * (ranks < counts[owners]))
        outputs = np.array([pairs for pairs, _ in self._groups])[owners[::TILE]]
        return self._engine.prepare(chosen, np.float64), Weights(values, outputs)

    @cached_property
    def _weight_vectors(self) -> Floats | None:
        """For the linear kernel, unless they would be larger than the support vectors."""
        rows, pairs = self._engine.rows, len(self._intercepts)
        if not self._kernel.is_linear or pairs * rows.width > len(rows.values):
            return None
        vectors = np.zeros((pairs, rows.width))
        for numbers, own in self._groups:
            for number, weights in zip(numbers, self._coefficients[:, own], strict=True):
                vectors[number] += linear.weight_vector(rows, np.arange(own.start, own.stop), weights.copy())
        return vectors
