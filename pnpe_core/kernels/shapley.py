"""Shapley values of a sum of kernel values, where the kernel is a product over groups of columns.

Take one vector, a row, and a background row. Let a[j] be group j's factor for the row, and c[j] for the
background row. The Shapley value of j in the game whose worth is the product is

    (a[j] - c[j]) * integral from 0 to 1 of the product, over all l but j, of  c[l] + t (a[l] - c[l])

which is Owen's multilinear extension. For m groups the integrand is a polynomial of degree m - 1, so
Gauss-Legendre quadrature with m / 2 nodes is exact. It is smooth, so far fewer come close.

A function of such sums has no integral like it, and needs sampled orders of the groups. Along an order, each
step changes one factor, so all its steps together cost about as much as a few kernel values.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import sparse, special

from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.functions import Kernel
from pnpe_core.kernels.shapley_tiles import (
    ABSOLUTE,
    CATEGORY,
    SQUARED,
    Distances,
    Sides,
    add_gains,
    integrate,
)

_FARTHEST = 1e100  # its square is finite; a row that reaches it has a factor of 0 anyway
_BLOCK_CELLS = 1 << 21  # of sparse vectors that are made dense at once

_rule = cache(special.roots_sh_legendre)


def is_product(kernel: Kernel) -> bool:
    return kernel.is_stationary or isinstance(kernel, Composite)


class ProductGame:
    """Between `rows` and `background` rows. `groups` has the group of each column.

    >>> from pnpe_core.kernels.functions import Laplacian
    >>> halving, origin = Laplacian(gamma=math.log(2)), np.zeros((1, 2))
    >>> ProductGame(halving, origin, origin, origin + 1, np.arange(2)).values(np.ones(1), 1)  # 1/4 becomes 1
    array([[0.375, 0.375]])
    """

    def __init__(
        self, kernel: Kernel, vectors: Matrix, rows: Matrix, background: Matrix, groups: Indices
    ) -> None:
        self._count = groups.max() + 1
        if sparse.issparse(rows):
            vectors, rows, background, groups = _narrowed(kernel, vectors, rows, background, groups)
        self._vectors, (self._present, groups) = vectors, np.unique(groups, return_inverse=True)
        differs, order = rows != background[:, None], np.argsort(groups, kind="stable")
        starts = np.searchsorted(groups[order], np.arange(len(self._present)))
        self._sides = Sides(
            np.array(np.clip(rows, -_FARTHEST, _FARTHEST), order="C"),
            np.array(background, order="C"),
            np.array(np.logical_or.reduceat(differs[..., order], starts, axis=2), order="C"),
            _distances(kernel, groups),
        )

    def values(self, weights: Floats, nodes: int) -> Floats:
        """For each row and group, its value in the weighted sum, averaged over the background."""
        others, rows, present = self._sides.differs.shape
        sums, values = np.zeros((rows, present)), np.zeros((rows, self._count + 1))
        points, shares = _rule(nodes)
        for block in self._blocks(weights[:, None]):
            integrate(*block, self._sides, points, shares, sums)
        values[:, self._present] = sums / others
        return values[:, :-1]

    def gains(self, weights: Floats, orders: Indices) -> Floats:
        """What each step adds to each sum, as the first row's groups replace a background row's.

        `orders` holds groups, by background row, order and step. It must have all in which the rows differ.
        `weights` has a column for each sum. A kernel value that underflows on the way stays 0.
        """
        places = np.searchsorted(self._present, np.arange(self._count))
        gains, orders = np.zeros((*orders.shape, weights.shape[1])), places[orders]
        for block in self._blocks(weights):
            add_gains(*block, self._sides, orders, gains)
        return gains

    def _blocks(self, weights: Floats) -> Iterator[tuple[Floats, Floats]]:
        step = _BLOCK_CELLS // self._vectors.shape[1] + 1
        for start in range(0, len(weights), step):
            vectors = self._vectors[start : start + step]
            yield (
                np.array(vectors.toarray() if sparse.issparse(vectors) else vectors, order="C"),
                np.array(weights[start : start + step], order="C"),
            )


def _power(kernel: Kernel) -> int:
    """Of a difference in the last columns."""
    return 1 if not isinstance(kernel, Composite) and kernel.form.is_manhattan else 2


def _distances(kernel: Kernel, groups: Indices) -> Distances:
    kinds = np.full(len(groups), SQUARED if _power(kernel) == 2 else ABSOLUTE)
    if isinstance(kernel, Composite):
        amplitudes, codes = np.array(kernel.amplitudes), kernel.categories
        slopes = np.repeat(np.array(kernel.gammas)[:, None], len(groups), axis=1)
        slopes[:, codes : kernel.rest] = kernel.weights
        kinds[: kernel.rest], kinds[codes : 2 * codes] = ABSOLUTE, CATEGORY
    else:
        amplitudes, codes, slopes = np.ones(1), 0, np.full((1, len(groups)), kernel.gamma)
    columns = codes + np.argsort(groups[codes:], kind="stable")
    starts = np.searchsorted(groups[columns], np.arange(groups.max() + 2))
    slopes = np.ascontiguousarray(slopes[:, columns] / -math.log(2))
    return Distances(starts, columns, kinds[columns], slopes, amplitudes, codes)


def _narrowed(
    kernel: Kernel, vectors: Matrix, rows: Matrix, background: Matrix, groups: Indices
) -> tuple[Matrix, Floats, Floats, Indices]:
    """Only the columns that a row has, and a last one, in a group of its own, with the length of the rest."""
    vectors, both = sparse.csr_matrix(vectors), sparse.vstack([rows, background], format="csr")
    is_kept = both.getnnz(axis=0) > 0
    is_kept[: kernel.rest if isinstance(kernel, Composite) else 0] = True
    power = _power(kernel)
    lengths = (abs(vectors).power(power) @ ~is_kept) ** (1 / power)
    vectors = sparse.hstack([vectors[:, is_kept], sparse.csr_matrix(lengths[:, None])], format="csr")
    narrow, count = np.pad(both[:, is_kept].toarray(), ((0, 0), (0, 1))), rows.shape[0]
    return vectors, narrow[:count], narrow[count:], np.append(groups[is_kept], groups.max() + 1)
