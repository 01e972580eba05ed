"""The compiled loops of the composite kernel.

With |a - b| = 2 max(a, b) - a - b, and likewise for the other distances, all that depends on one row alone
becomes that row's *offset*. A table holds a row's dense columns and then its offset in each term. The rows of
one side are transposed into *panels* a vector wide, and the rows of the other side, the *lines*, pass them.
"""

from typing import Any, NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled, inlined, reassociated
from pnpe_core.simd import exp2, filled, fma, if_greater, lane_count, load, maximum, store


class Terms(NamedTuple):
    """For exponents in base 2. Each array has an entry, or a line, for each term."""

    slopes: Floats  # of a shared radius, and of the greater of two positions
    gammas: Floats  # of an inner product
    tops: Floats  # the exponent between a row and itself
    categories: int


@compiled
def pack(table: Floats, chosen: Indices, panels: Floats) -> None:
    """The last row is repeated to fill the last panel."""
    for panel in range(len(panels)):
        for lane in range(panels.shape[2]):
            row = table[chosen[min(panel * panels.shape[2] + lane, len(chosen) - 1)]]
            for column in range(len(row)):
                panels[panel, column, lane] = row[column]


@compiled
def add_sparse_products(lines: Any, chosen: Indices, columns: Any, out: Floats) -> None:
    """Each matrix is its values, indices and starts: `lines` by rows, and the other side by `columns`."""
    for i in range(len(chosen)):
        line = out[i]
        for at in range(lines[2][chosen[i]], lines[2][chosen[i] + 1]):
            value, column = lines[0][at], lines[1][at]
            for other in range(columns[2][column], columns[2][column + 1]):
                line[np.uint64(columns[1][np.uint64(other)])] += value * columns[0][np.uint64(other)]


@compiled
def fill(
    table: Floats, chosen: Indices, panels: Floats, terms: Terms, adds: bool, out: Floats, second: Floats
) -> None:
    """Write the kernel between the chosen lines and the panels. If it `adds`, `out` holds sparse products.

    If `second` has lines, it gets the second term and `out` only the first.
    """
    lanes, width, rest = lane_count(out), table.shape[1] - 2, terms.categories + terms.slopes.shape[1]
    count, stride, zero = len(chosen), out.shape[1], filled(out, 0.0)
    for panel in range(len(panels)):
        base, at = panel * (width + 2) * lanes, panel * lanes
        for i in range(0, count - 3, 4):  # four lines share each load
            p, q, r, s = chosen[i], chosen[i + 1], chosen[i + 2], chosen[i + 3]
            a = b = c = d = zero
            if adds:
                a, b = load(out, i * stride + at), load(out, (i + 1) * stride + at)
                c, d = load(out, (i + 2) * stride + at), load(out, (i + 3) * stride + at)
            for k in range(rest, width):
                z, column = load(panels, base + k * lanes), np.uint64(k)
                a, b = fma(z, table[p, column], a), fma(z, table[q, column], b)
                c, d = fma(z, table[r, column], c), fma(z, table[s, column], d)
            for line, product in ((i, a), (i + 1, b), (i + 2, c), (i + 3, d)):
                _finish(table, chosen[line], panels, base, terms, product, out, second, line * stride + at)
        for i in range(count - count % 4, count):
            a = load(out, i * stride + at) if adds else zero
            for k in range(rest, width):
                a = fma(load(panels, base + k * lanes), table[chosen[i], np.uint64(k)], a)
            _finish(table, chosen[i], panels, base, terms, a, out, second, i * stride + at)


@inlined
def _finish(
    table: Floats,
    row: int,
    panels: Floats,
    base: int,
    terms: Terms,
    product: Any,
    out: Floats,
    second: Floats,
    at: int,
) -> None:
    lanes, width, categories, slopes = lane_count(out), table.shape[1] - 2, terms.categories, terms.slopes
    one = fma(product, terms.gammas[0], load(panels, base + width * lanes) + table[row, width])
    two = fma(product, terms.gammas[1], load(panels, base + (width + 1) * lanes) + table[row, width + 1])
    for k in range(categories):
        apart = load(panels, base + k * lanes) - table[row, np.uint64(k)]
        theirs, own = load(panels, base + (categories + k) * lanes), table[row, np.uint64(categories + k)]
        shared = if_greater(0.25, apart * apart, if_greater(theirs, own, own, theirs), 0.0)
        one, two = fma(shared, slopes[0, np.uint64(k)], one), fma(shared, slopes[1, np.uint64(k)], two)
    for k in range(categories, slopes.shape[1]):
        greater = maximum(
            load(panels, base + (categories + k) * lanes), table[row, np.uint64(categories + k)]
        )
        one, two = fma(greater, slopes[0, np.uint64(k)], one), fma(greater, slopes[1, np.uint64(k)], two)
    one = exp2(if_greater(one, terms.tops[0], terms.tops[0], one))
    two = exp2(if_greater(two, terms.tops[1], terms.tops[1], two))
    if len(second):
        store(out, at, one)
        store(second, at, two)
    else:
        store(out, at, one + two)


@reassociated
def position_sums(positions: Floats, shares: Floats) -> Floats:
    """For each column k and row i, the sum over j of shares[i, j] * sign(x[k, i] - x[k, j]), in float32."""
    sums, zero = np.empty_like(positions), np.float32(0)
    for i in range(positions.shape[1]):
        line = shares[i]
        for k in range(len(positions)):
            own, all_rows, total = positions[k, i], positions[k], zero
            for j in range(len(all_rows)):
                share = line[j]
                total += (share if own > all_rows[j] else zero) - (share if own < all_rows[j] else zero)
            sums[k, i] = total
    return sums


@reassociated
def category_sums(codes: Floats, shares: Floats) -> Floats:
    """For each column k and row i, the sum of shares[i, j] over the rows j with another code, in float32."""
    sums, zero = np.empty_like(codes), np.float32(0)
    for i in range(codes.shape[1]):
        line = shares[i]
        for k in range(len(codes)):
            own, all_rows, total = codes[k, i], codes[k], zero
            for j in range(len(all_rows)):
                share = line[j]
                total += share if own != all_rows[j] else zero
            sums[k, i] = total
    return sums
