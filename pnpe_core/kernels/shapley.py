"""Shapley values of a sum of kernel values, where the kernel is a product over groups of columns.

Take one vector, a row, and a background row. Let a[j] be group j's factor for the row, and c[j] for the
background row. The Shapley value of j in the game whose worth is the product is

    (a[j] - c[j]) * integral from 0 to 1 of the product, over all l but j, of  c[l] + t (a[l] - c[l])

which is Owen's multilinear extension (1972). For m groups the integrand is a polynomial of degree m - 1, so
Gauss-Legendre quadrature with m / 2 nodes is exact. It is smooth, so far fewer come close.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, special

from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.jit import compiled, inlined
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.functions import Kernel
from pnpe_core.simd import aligned, exp2, filled, fma, if_greater, lane_count, load, maximum, store

_SQUARED, _ABSOLUTE, _CATEGORY = range(3)
_FARTHEST = 1e100  # its square is finite; a row that reaches it has a factor of 0 anyway
_BLOCK_CELLS = 1 << 21  # of sparse vectors that are made dense at once


class Distances(NamedTuple):
    """What adds to each term's exponent, in base 2. The entries are in the order of their groups."""

    starts: Indices  # of each group's entries, and the end
    columns: Indices
    kinds: Indices
    slopes: Floats  # a line for each term
    amplitudes: Floats
    categories: int  # a radius is this far after its code

    @classmethod
    def of(cls, kernel: Kernel, groups: Indices) -> Self:
        """`groups` has the group of each column."""
        kinds = np.full(len(groups), _SQUARED if _power(kernel) == 2 else _ABSOLUTE)
        if isinstance(kernel, Composite):
            amplitudes, codes = np.array(kernel.amplitudes), kernel.categories
            slopes = np.repeat(np.array(kernel.gammas)[:, None], len(groups), axis=1)
            slopes[:, codes : kernel.rest] = kernel.weights
            kinds[: kernel.rest], kinds[codes : 2 * codes] = _ABSOLUTE, _CATEGORY
        else:
            amplitudes, codes, slopes = np.ones(1), 0, np.full((1, len(groups)), kernel.gamma)
        columns = codes + np.argsort(groups[codes:], kind="stable")
        starts = np.searchsorted(groups[columns], np.arange(groups.max() + 2))
        slopes = np.ascontiguousarray(slopes[:, columns] / -math.log(2))
        return cls(starts, columns, kinds[columns], slopes, amplitudes, codes)


def is_product(kernel: Kernel) -> bool:
    return kernel.is_stationary or isinstance(kernel, Composite)


def _power(kernel: Kernel) -> int:
    """Of a difference in the last columns."""
    return 1 if not isinstance(kernel, Composite) and kernel.form.is_manhattan else 2


def product_shapley(
    kernel: Kernel,
    vectors: Matrix,
    weights: Floats,
    rows: Matrix,
    background: Matrix,
    groups: Indices,
    nodes: int,
) -> Floats:
    """For each row and group, the value in the sum of `weights` times the kernel, averaged over `background`.

    `groups` has the group of each column. Half as many `nodes` as groups make it exact.

    >>> from pnpe_core.kernels.functions import Laplacian
    >>> halving, origin = Laplacian(gamma=math.log(2)), np.zeros((1, 2))
    >>> product_shapley(halving, origin, np.ones(1), origin, origin + 1, np.arange(2), 1)  # from 1/4 to 1
    array([[0.375, 0.375]])
    """
    values, step = np.zeros((rows.shape[0], groups.max() + 2)), max(len(weights), 1)
    if sparse.issparse(rows):
        vectors, rows, background, groups = _narrowed(kernel, vectors, rows, background, groups)
        step = _BLOCK_CELLS // len(groups) + 1
    present, groups = np.unique(groups, return_inverse=True)
    points, shares = special.roots_sh_legendre(nodes)
    given = np.clip(rows, -_FARTHEST, _FARTHEST), background, Distances.of(kernel, groups), points, shares
    for start in range(0, len(weights), step):
        block = vectors[start : start + step]
        block = np.ascontiguousarray(block.toarray() if sparse.issparse(block) else block)
        values[:, present] += _integrate(block, weights[start : start + step].copy(), *given)
    return values[:, :-1] / len(background)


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


@inlined
def _factors(panel: Floats, row: Floats, distances: Distances, term: int, out: Floats, at: int) -> None:
    lanes, starts = lane_count(out), distances.starts
    for group in range(len(starts) - 1):
        exponent = filled(out, 0.0)
        for entry in range(starts[group], starts[group + 1]):
            column, kind = distances.columns[entry], distances.kinds[entry]
            theirs = load(panel, column * lanes)
            apart = theirs - row[column]
            distance = apart * apart if kind == _SQUARED else maximum(apart, 0.0 - apart)
            if kind == _CATEGORY:
                code = column - distances.categories
                unlike = load(panel, code * lanes) - row[code]
                distance = if_greater(0.25, unlike * unlike, distance, theirs + row[column])
            exponent = fma(distance, distances.slopes[term, entry], exponent)
        store(out, at + group * lanes, exp2(exponent))


@compiled
def _differences(rows: Floats, background: Floats, distances: Distances) -> np.ndarray:
    """For each background row and row, the groups in which they differ. No other has any value."""
    differs = np.zeros((len(background), len(rows), len(distances.starts) - 1), np.bool_)
    for other, row, group in np.ndindex(differs.shape):
        for entry in range(distances.starts[group], distances.starts[group + 1]):
            column = distances.columns[entry]
            code = column - distances.categories * (distances.kinds[entry] == _CATEGORY)
            if rows[row, column] != background[other, column] or rows[row, code] != background[other, code]:
                differs[other, row, group] = True
    return differs


@compiled
def _integrate(
    vectors: Floats,
    weights: Floats,
    rows: Floats,
    background: Floats,
    distances: Distances,
    points: Floats,
    shares: Floats,
) -> Floats:
    """The vectors lie across the lanes, a panel at a time."""
    lanes, count, width = lane_count(weights), len(distances.starts) - 1, vectors.shape[1]
    size, differs = count * lanes, _differences(rows, background, distances)
    panel, varying = aligned(np.zeros((width + 1) * lanes + 8)), np.zeros(count, np.int64)
    own, sums = aligned(np.zeros(len(rows) * size + 8)), aligned(np.zeros(len(rows) * size + 8))
    theirs = aligned(np.zeros(4 * size + 8))
    rises, before, totals = theirs[size:], theirs[2 * size :], theirs[3 * size :]
    for first in range(0, len(vectors), lanes):
        for lane in range(lanes):
            vector = min(first + lane, len(vectors) - 1)
            for column in range(width):
                panel[column * lanes + lane] = vectors[vector, column]
            panel[width * lanes + lane] = weights[vector] if vector == first + lane else 0.0
        for term in range(len(distances.amplitudes)):
            for row in range(len(rows)):
                _factors(panel, rows[row], distances, term, own, row * size)
            for other in range(len(background)):
                _factors(panel, background[other], distances, term, theirs, 0)
                for row in range(len(rows)):
                    fixed, used = load(panel, width * lanes) * distances.amplitudes[term], 0
                    for group in range(count):
                        at = group * lanes
                        if differs[other, row, group]:
                            store(rises, at, load(own, row * size + at) - load(theirs, at))
                            store(totals, at, filled(totals, 0.0))
                            varying[used], used = at, used + 1
                        else:
                            fixed = fixed * load(theirs, at)
                    for node in range(len(points)):  # the product of those before times that of those after
                        product, point = filled(totals, shares[node]), points[node]
                        for place in range(used):
                            at = varying[np.uint64(place)]
                            store(before, at, product)
                            product = product * fma(load(rises, at), point, load(theirs, at))
                        product = fixed
                        for place in range(used):
                            at = varying[np.uint64(used - 1 - place)]
                            store(totals, at, fma(product, load(before, at), load(totals, at)))
                            product = product * fma(load(rises, at), point, load(theirs, at))
                    for place in range(used):
                        at = varying[place]
                        total = fma(load(totals, at), load(rises, at), load(sums, row * size + at))
                        store(sums, row * size + at, total)
    values = np.zeros((len(rows), count))
    for row, group, lane in np.ndindex(len(rows), count, lanes):
        values[row, group] += sums[row * size + group * lanes + lane]
    return values
