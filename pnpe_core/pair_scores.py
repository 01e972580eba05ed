"""Scores rows for every pair of classes, evaluating each support vector once, in float64."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.kernels import linear
from pnpe_core.kernels.engine import KernelEngine, Meter
from pnpe_core.kernels.functions import Kernel
from pnpe_core.kernels.rows import Rows
from pnpe_core.kernels.tiles import TILE, Columns, Weights

_FEW_ROWS = 6
_BATCH_VALUES = 1 << 22
_NO_BLOCK = np.empty((0, 0))


def pair_numbers(classes: int) -> Indices:
    """For each class, the numbers of its pairs, in the order of the other classes."""
    numbers = np.zeros((classes, classes), np.int64)
    numbers[np.triu_indices(classes, 1)] = np.arange(classes * (classes - 1) // 2)
    return (numbers + numbers.T)[~np.eye(classes, dtype=bool)].reshape(classes, classes - 1)


def pair_sums(values: Matrix, coefficients: Floats, counts: Indices) -> Matrix:
    """For each pair, the sum of its coefficients times `values`, which has a row for each support vector."""
    numbers = pair_numbers(max(len(counts), 2))[np.repeat(np.arange(len(counts)), counts)].T
    places = numbers.ravel(), np.tile(np.arange(coefficients.shape[1]), len(coefficients))
    shape = len(coefficients) * (len(coefficients) + 1) // 2, coefficients.shape[1]
    return sparse.csr_matrix((coefficients.ravel(), places), shape) @ values


class PairScorer:
    """Takes scikit-learn's layout: vectors grouped by class, with a coefficient for each other class."""

    def __init__(
        self, kernel: Kernel, vectors: Matrix, coefficients: Floats, counts: Indices, intercepts: Floats
    ) -> None:
        counts = np.append(counts, 0) if len(counts) == 1 else counts  # no classes are like one pair
        self._parts = kernel, vectors, coefficients, counts, intercepts
        self._kernel, self._vectors, self._coefficients, self._counts, self._intercepts = self._parts

    def __reduce__(self) -> tuple[Any, ...]:
        return PairScorer, self._parts  # what is derived suits one processor only

    def scores(self, matrix: Matrix, threads: int) -> Floats:
        """A row for each row, and a column for each pair."""
        height, pairs = matrix.shape[0], len(self._intercepts)
        stored = (
            matrix.nnz // max(height, 1)
            if sparse.issparse(matrix) and self._engine.rows.is_sparse
            else matrix.shape[1]
        )
        step = max(_BATCH_VALUES // (pairs + stored), 64)
        scores = np.empty((height, pairs))
        for start in range(0, height, step):
            rows = self._engine.adopt(matrix if height <= step else matrix[start : start + step])
            np.add(self._products(rows, threads).T, self._intercepts, out=scores[start : start + step])
        return scores

    def _products(self, rows: Rows, threads: int) -> Floats:
        if self._weight_vectors is not None:
            everything = np.arange(rows.height)
            return np.array([linear.project(rows, everything, vector) for vector in self._weight_vectors])
        products = np.zeros((len(self._intercepts), rows.height))
        if rows.height <= _FEW_ROWS:
            self._engine.evaluate_few(rows, *self._tiles, products)
        else:
            self._engine.evaluate(
                rows, np.arange(rows.height), *self._tiles, products, _NO_BLOCK, Meter(threads)
            )
        return products

    @cached_property
    def _engine(self) -> KernelEngine:
        return KernelEngine(self._kernel, self._vectors)

    @cached_property
    def _tiles(self) -> tuple[Columns, Weights]:
        """Each class fills whole tiles: its last vector is repeated, with no weight."""
        tiles = -(-self._counts // TILE)
        owners = np.repeat(np.arange(len(tiles)), tiles * TILE)
        ranks = np.arange(len(owners)) - (np.cumsum(tiles) - tiles)[owners] * TILE
        chosen = (np.cumsum(self._counts) - self._counts)[owners] + np.minimum(
            ranks, self._counts[owners] - 1
        )
        values = np.ascontiguousarray(self._coefficients[:, chosen] * (ranks < self._counts[owners]))
        return self._engine.prepare(chosen, np.float64), Weights(
            values, pair_numbers(len(tiles))[owners[::TILE]]
        )

    @cached_property
    def _weight_vectors(self) -> Floats | None:
        """For the linear kernel, unless they would be larger than the support vectors."""
        rows, pairs = self._engine.rows, len(self._intercepts)
        if self._kernel.name != "linear" or pairs * rows.width > len(rows.values):
            return None
        vectors, ends = np.zeros((pairs, rows.width)), np.cumsum(self._counts)
        for numbers, start, end in zip(pair_numbers(len(ends)), ends - self._counts, ends, strict=True):
            for number, weights in zip(numbers, self._coefficients[:, start:end], strict=True):
                vectors[number] += linear.weight_vector(rows, np.arange(start, end), weights.copy())
        return vectors
