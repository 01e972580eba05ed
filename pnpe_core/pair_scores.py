"""Scores rows for every pair of classes, evaluating each support vector once, in float64."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.jit import compiled
from pnpe_core.kernels import linear
from pnpe_core.kernels.engine import KernelEngine, Meter
from pnpe_core.kernels.functions import Kernel, Precomputed
from pnpe_core.kernels.gram import checked_values
from pnpe_core.kernels.rows import Rows
from pnpe_core.kernels.tiles import TILE, Columns, Weights

_FEW_ROWS = 6  # up to here, a row at a time beats a vector of rows that is mostly empty
_BATCH_VALUES = 1 << 22  # of scores and converted rows, so that a batch takes some tens of megabytes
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
        self,
        kernel: Kernel,
        vectors: Matrix,
        support: Indices,
        coefficients: Floats,
        counts: Indices,
        intercepts: Floats,
    ) -> None:
        self._kernel, self._vectors, self._support = kernel, vectors, support
        self._coefficients, self._intercepts = coefficients, intercepts
        self._counts = np.append(counts, 0) if len(counts) == 1 else counts  # no classes are like one pair

    def batches(self, matrix: Matrix, threads: int) -> Iterator[tuple[slice, Floats]]:
        """Some rows at a time, and their scores, with a column for each pair."""
        height, pairs = matrix.shape[0], len(self._intercepts)
        if isinstance(self._kernel, Precomputed):
            values = checked_values(
                self._kernel.values(matrix, self._vectors, self._support), (height, len(self._support))
            )
            yield slice(0, height), pair_sums(values.T, self._coefficients, self._counts).T + self._intercepts
            return
        stored = (
            matrix.nnz // max(height, 1)
            if sparse.issparse(matrix) and self._engine.rows.is_sparse
            else matrix.shape[1]
        )
        step = max(_BATCH_VALUES // (pairs + stored), 64)
        for start in range(0, height, step):
            rows = self._engine.adopt(matrix if height <= step else matrix[start : start + step])
            yield (
                slice(start, start + step),
                np.add(self._products(rows, threads).T, self._intercepts, order="C"),
            )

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
        if not self._kernel.is_linear or pairs * rows.width > len(rows.values):
            return None
        vectors, ends = np.zeros((pairs, rows.width)), np.cumsum(self._counts)
        for numbers, start, end in zip(pair_numbers(len(ends)), ends - self._counts, ends, strict=True):
            for number, weights in zip(numbers, self._coefficients[:, start:end], strict=True):
                vectors[number] += linear.weight_vector(rows, np.arange(start, end), weights.copy())
        return vectors


@compiled
def class_scores(pair_scores: Floats, classes: int) -> Floats:
    """Each class's votes, plus its summed scores squeezed into (-1/3, 1/3) so that they only break ties."""
    scores, sums = np.zeros((len(pair_scores), classes)), np.empty(classes)
    for row in range(len(pair_scores)):
        sums[:], pair = 0.0, 0
        for first in range(classes):
            for second in range(first + 1, classes):
                score = pair_scores[row, pair]
                scores[row, first] += score >= 0
                scores[row, second] += score < 0
                sums[first] += score
                sums[second] -= score
                pair += 1
        for label in range(classes):
            scores[row, label] += sums[label] / (3 * (abs(sums[label]) + 1))
    return scores
