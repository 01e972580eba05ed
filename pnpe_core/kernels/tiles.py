"""The compiled loops behind every kernel evaluation.

A *panel* is one vector's worth of rows, transposed so that each feature is a vector. *Columns* stream past
it, a tile at a time: the pairings give the argument of the link (see `form.py`), the link is applied,
and the tile is stored or summed while it is still in the first-level cache. A sparse column touches only the
features that it stores, so its work follows its stored values.
"""

from typing import Any, NamedTuple

import numpy as np

from pnpe_core.arrays import FLOAT32_ROUNDING, FLOAT64_ROUNDING, Floats, Indices, Precision
from pnpe_core.jit import compiled, inlined
from pnpe_core.kernels.form import (
    EXPONENTIAL,
    POWER,
    RATIO,
    TANH,
    KernelForm,
    coordinate,
    coordinates,
    power,
    ratio,
    summand,
    tanh,
    term,
)
from pnpe_core.kernels.neighbours import Reach
from pnpe_core.kernels.rows import Rows, distance
from pnpe_core.simd import (
    LEAST_EXPONENT,
    REGISTER,
    TILE,
    aligned,
    exp2,
    filled,
    fma,
    lane_count,
    largest,
    load,
    load_across,
    load_register,
    maximum,
    minimum,
    prefetch,
    prefetch_line,
    register_of,
    row_starts,
    store,
)

# An exponent cancels when both rows are far from the centre. Past these sizes, it is taken from the
# differences instead.
FAR_IN_FLOAT32, FAR_IN_FLOAT64 = 512.0, 4096.0
_SKIPPED_IN_FLOAT32 = -32.0  # an exponent whose value is far below a float32's rounding
# Dense features are summed so many at a time. Their part of the panel then stays in the first-level cache
# while a tile passes, and the rounding grows with the count of parts, not of features.
DEPTH = 64


class Columns(NamedTuple):
    """Chosen rows of `source`, scaled and cast, with others added to fill the last tile.

    Dense values are laid out by tile, then by feature, then by column.
    """

    values: Floats
    features: Any
    starts: Any  # both None if dense
    terms: Floats
    sizes: Floats  # half of |z|^2, or of sum(|z|)
    source: Rows
    chosen: Indices

    def part(self, chunk: slice) -> "Columns":
        """A view of some whole tiles."""
        shared = self.terms[chunk], self.sizes[chunk], self.source, self.chosen[chunk]
        if self.starts is None:
            return Columns(self.values[chunk.start * self.source.width :], None, None, *shared)
        return Columns(self.values, self.features, self.starts[chunk.start :], *shared)


class Weights(NamedTuple):
    values: Floats  # a row for each output of a column
    outputs: Indices  # for each tile, the product that each row of `values` adds to


class Triangle(NamedTuple):
    """For a symmetric matrix, of which only the tiles up to the diagonal are evaluated."""

    offset: int  # of the first column among the rows, in whole vectors and tiles; -1 for no triangle
    weights: Floats  # of the rows, in float64 and padded, to sum the mirrored tiles with; or empty


RECTANGLE = Triangle(-1, np.zeros(0))


@inlined
def _transpose(
    rows: Rows,
    chosen: Indices,
    first: int,
    centre: Floats,
    form: KernelForm,
    target: Floats,
    stride: int,
    terms: Floats,
    sizes: Floats,
) -> None:
    """Write a register's worth of dense rows, from `chosen[first]` on, with `stride` between the features."""
    starts, total, size = row_starts(chosen, first, rows.width), register_of(0.0), register_of(0.0)
    for feature in range(rows.width):
        z = coordinates(load_across(rows.values, starts, feature) - centre[feature], form)
        store(target, feature * stride, z)
        part = z if form.is_manhattan else z * z
        total, size = total + part, size + maximum(part, 0.0 - part)
    store(terms, first, total * -0.5 if form.link <= RATIO else register_of(form.offset))
    store(sizes, first, size * 0.5)


@compiled
def _prepare_dense(
    source: Rows,
    chosen: Indices,
    centre: Floats,
    form: KernelForm,
    values: Floats,
    terms: Floats,
    sizes: Floats,
) -> None:
    for j in range(0, len(terms), REGISTER):
        target = values[(j - j % TILE) * source.width + j % TILE :]
        _transpose(source, chosen, j, centre, form, target, np.int64(TILE), terms, sizes)  # type: ignore[arg-type]


@compiled
def _prepare_sparse(source: Rows, form: KernelForm, columns: Columns) -> None:
    for j in range(len(columns.chosen)):
        start, total = source.starts[columns.chosen[j]], 0.0
        for at in range(columns.starts[j], columns.starts[j + 1]):
            z = coordinate(source.values[start], form)
            columns.values[at], columns.features[at] = z, source.features[start]
            start, total = start + 1, total + summand(z, form, True)
        columns.terms[j], columns.sizes[j] = term(total, form), total / 2


def prepare(source: Rows, chosen: Indices, centre: Floats, form: KernelForm, precision: Precision) -> Columns:
    count = -(-len(chosen) // TILE) * TILE
    terms, sizes = np.zeros(count, precision), np.zeros(count, precision)
    if not source.is_sparse:
        values = np.empty(count * source.width, precision)
        _prepare_dense(source, chosen, centre, form, values, terms, sizes)
        sizes[len(chosen) :] = 0
        return Columns(values, None, None, terms, sizes, source, chosen)
    starts = np.zeros(count + 1, np.int64)
    starts[1 : len(chosen) + 1] = source.starts[chosen + 1] - source.starts[chosen]
    stored = np.cumsum(starts, out=starts)[-1]
    columns = Columns(
        np.empty(stored, precision), np.empty(stored, np.uint32), starts, terms, sizes, source, chosen
    )
    _prepare_sparse(source, form, columns)
    return columns


@inlined
def _pack_sparse(
    rows: Rows, chosen: Indices, form: KernelForm, panel: Floats, terms: Floats, places: Any
) -> None:
    """Only features that some row stores get a vector. `places` sends the others to the first, of zeros."""
    end = lane_count(panel)
    for lane in range(len(chosen)):
        norm = 0.0
        for at in range(rows.starts[chosen[lane]], rows.starts[chosen[lane] + 1]):
            feature = rows.features[at]
            if places[feature] == 0:
                places[feature] = end
                store(panel, end, filled(panel, 0.0))
                end += lane_count(panel)
            z = coordinate(rows.values[at], form)
            panel[places[feature] + lane] = z
            norm += summand(z, form, True)
        terms[lane] = term(norm, form)


@inlined
def _forget_places(rows: Rows, chosen: Indices, places: Any) -> None:
    for row in chosen:
        for at in range(rows.starts[row], rows.starts[row + 1]):
            places[rows.features[at]] = 0


@inlined
def _dense_arguments(
    panel: Floats, own: Any, columns: Columns, first: int, is_manhattan: bool, tile: Floats
) -> None:
    lanes, width, values, terms = lane_count(panel), columns.source.width, columns.values, columns.terms
    for begin in range(0, width, DEPTH):
        features = range(begin, min(begin + DEPTH, width))
        for p in range(0, TILE, 4):
            a = b = c = d = filled(tile, 0.0)
            if not begin:
                j = np.uint64(first + p)
                a, b = own + terms[j], own + terms[j + np.uint64(1)]
                c, d = own + terms[j + np.uint64(2)], own + terms[j + np.uint64(3)]
            # A tile's first pass would wait for memory, so each pass asks for a quarter of the next part.
            ahead = first * width + (begin + DEPTH) * TILE + p * DEPTH - 4 * begin
            if is_manhattan:
                for feature in features:
                    prefetch_line(values, ahead + 4 * feature)
                    vector, at = load(panel, feature * lanes), first * width + feature * TILE + p
                    a = a + minimum(vector, values[np.uint64(at)])
                    b = b + minimum(vector, values[np.uint64(at + 1)])
                    c = c + minimum(vector, values[np.uint64(at + 2)])
                    d = d + minimum(vector, values[np.uint64(at + 3)])
            else:
                for feature in features:
                    prefetch_line(values, ahead + 4 * feature)
                    vector, at = load(panel, feature * lanes), first * width + feature * TILE + p
                    a = fma(vector, values[np.uint64(at)], a)
                    b = fma(vector, values[np.uint64(at + 1)], b)
                    c = fma(vector, values[np.uint64(at + 2)], c)
                    d = fma(vector, values[np.uint64(at + 3)], d)
            if begin:
                a, b = a + load(tile, p * lanes), b + load(tile, (p + 1) * lanes)
                c, d = c + load(tile, (p + 2) * lanes), d + load(tile, (p + 3) * lanes)
            store(tile, p * lanes, a)
            store(tile, (p + 1) * lanes, b)
            store(tile, (p + 2) * lanes, c)
            store(tile, (p + 3) * lanes, d)


@inlined
def _sparse_arguments(
    panel: Floats, own: Any, places: Any, columns: Columns, first: int, is_manhattan: bool, tile: Floats
) -> None:
    values, features, starts = columns.values, columns.features, columns.starts
    for p in range(TILE):
        total = own + columns.terms[first + p]
        stored = range(np.uint64(starts[first + p]), np.uint64(starts[first + p + 1]))
        if is_manhattan:
            for at in stored:
                vector = load(panel, places[features[at]])
                if values[at] > 0:
                    total = total + maximum(minimum(vector, values[at]), 0.0)
                else:
                    total = total - minimum(maximum(vector, values[at]), 0.0)
        else:
            for at in stored:
                total = fma(load(panel, places[features[at]]), values[at], total)
        store(tile, p * lane_count(panel), total)


@inlined
def negligible_exponent(unit: float, width: int, size: float) -> float:
    """Below this an exponent stands for nothing, even after the worst cancellation."""
    return LEAST_EXPONENT - 8 * unit * (width + 8) * size


@inlined
def exact_exponent(rows: Rows, row: int, columns: Columns, column: int, form: KernelForm) -> float:
    apart = distance(rows, row, columns.source, columns.chosen[column], form.is_manhattan)
    return -(form.scale if form.is_manhattan else form.scale * form.scale) * apart / 2


@inlined
def _repair_far(
    rows: Rows, chosen: Indices, columns: Columns, first: int, form: KernelForm, tile: Floats
) -> None:
    far, unit = (
        (FAR_IN_FLOAT32, FLOAT32_ROUNDING) if tile.itemsize == 4 else (FAR_IN_FLOAT64, FLOAT64_ROUNDING)
    )
    for p in range(TILE):
        size = columns.sizes[first + p]
        if size <= far:
            continue
        at = p * lane_count(tile)
        negligible = negligible_exponent(unit, rows.width, size)
        if largest(load(tile, at)) > negligible:
            for lane in range(len(chosen)):
                if tile[at + lane] > negligible:
                    tile[at + lane] = exact_exponent(rows, chosen[lane], columns, first + p, form)


@inlined
def apply_link(form: KernelForm, tile: Floats, size: int) -> None:
    """For the links that need only their argument."""
    lanes = lane_count(tile)
    if form.link == EXPONENTIAL:
        for at in range(0, size, lanes):
            store(tile, at, exp2(load(tile, at)))
    elif form.link == POWER:
        for at in range(0, size, lanes):
            store(tile, at, power(load(tile, at), form.degree))
    elif form.link == TANH:
        for at in range(0, size, lanes):
            store(tile, at, tanh(load(tile, at)))


@inlined
def _add_weighted(
    tile: Floats, count: int, weights: Weights, first: int, scratch: Floats, sums: Floats
) -> None:
    """Short sums in the tile's precision, long ones in float64."""
    lanes = lane_count(tile)
    for row in range(len(weights.values)):
        total = filled(tile, 0.0)
        for p in range(count):
            total = fma(load(tile, p * lanes), weights.values[row, np.uint64(first + p)], total)
        store(scratch, 0, total)
        output = np.uint64(weights.outputs[first // TILE, row])
        for lane in range(lanes):
            sums[output, lane] += scratch[lane]


@inlined
def _mark_near(reach: Reach, members: Indices, least: float, near: Indices) -> None:
    """Count, for each cell, the cells before it that are within reach of some member."""
    near[:], previous = 0, -1
    for row in members:
        if reach.cells[row] != previous:
            previous = reach.cells[row]
            for cell in range(len(near) - 1):
                near[cell + 1] |= reach.exponents[previous, cell] > least
    for cell in range(len(near) - 1):
        near[cell + 1] += near[cell]


@inlined
def _add_mirrored(tile: Floats, weights: Floats, start: int, first: int, sums: Floats) -> None:
    """Add each column's values times the rows' weights, leaving a register's worth of partial sums."""
    lanes = lane_count(tile)
    for p in range(TILE):
        total = load_register(sums, (first + p) * REGISTER)
        for at in range(0, lanes, REGISTER):
            total = fma(load_register(tile, p * lanes + at), load_register(weights, start + at), total)
        store(sums, (first + p) * REGISTER, total)


@compiled
def evaluate(
    rows: Rows,
    chosen: Indices,
    centre: Floats | None,
    places: Any,
    columns: Columns,
    form: KernelForm,
    weights: Weights,
    products: Floats,
    block: Floats,
    reach: Reach,
    triangle: Triangle,
    begin: int,
    end: int,
) -> tuple[int, Floats]:
    """Evaluate the kernel between `chosen[begin:end]` and the columns.

    Add the weighted sums to `products[:, begin:end]` or, if there are no products, write K to
    `block[:, begin:end]`, in whole vectors. Tiles out of reach are skipped, for which the columns must be in
    the order of their cells. Return the count of values, and the mirrored tiles' partial sums.

    Dense rows come with a `centre`, and sparse ones with `places`, zeros for each feature. The other is None,
    so that only the loops of one layout are compiled.
    """
    lanes, depth, evaluated = lane_count(block), rows.width, 0
    if places is not None:
        longest = 0
        for row in chosen[begin:end]:
            longest = max(longest, rows.starts[row + 1] - rows.starts[row])
        depth = min(depth, longest * lanes) + 1
    space = aligned(np.zeros((depth + TILE + 3) * lanes, block.dtype))
    terms, scratch = space[:lanes], space[lanes : 2 * lanes]
    tile, panel = space[2 * lanes : (TILE + 2) * lanes], space[(TILE + 2) * lanes :]
    sums, near = np.zeros((len(products), lanes)), np.zeros(len(reach.exponents) + 1, np.int64)
    mirrored = np.zeros((len(columns.terms) if len(triangle.weights) else 0, REGISTER))
    skipping, side = len(reach.cells) > 0, max(lanes, TILE)
    for start in range(begin, end, lanes):
        members = chosen[start : min(start + lanes, end)]
        if places is not None:
            _pack_sparse(rows, members, form, panel, terms, places)
        if centre is not None:
            for lane in range(0, len(members), REGISTER):
                _transpose(rows, members, lane, centre, form, panel[lane:], lanes, terms, scratch)
        if skipping:
            _mark_near(reach, members, _SKIPPED_IN_FLOAT32 if block.itemsize == 4 else LEAST_EXPONENT, near)
        for output in range(len(products)):  # so that cutting the columns into chunks changes no bit
            for lane in range(len(members)):
                sums[output, lane] = products[output, start + lane]
        diagonal = start - start % side - triangle.offset if triangle.offset >= 0 else len(columns.chosen)
        for first in range(0, min(diagonal + side, len(columns.chosen)), TILE):
            count = min(TILE, len(columns.chosen) - first)
            if (
                skipping
                and near[reach.cells[columns.chosen[first + count - 1]] + 1]
                == near[reach.cells[columns.chosen[first]]]
            ):
                continue
            evaluated += len(members) * count
            if places is not None:
                _sparse_arguments(panel, load(terms, 0), places, columns, first, form.is_manhattan, tile)
            if centre is not None:
                _dense_arguments(panel, load(terms, 0), columns, first, form.is_manhattan, tile)
            if form.link == EXPONENTIAL:
                _repair_far(rows, members, columns, first, form, tile)
            elif form.link == RATIO:
                for p in range(TILE):
                    store(
                        tile,
                        p * lanes,
                        ratio(load(tile, p * lanes), load(terms, 0) + columns.terms[first + p]),
                    )
            apply_link(form, tile, TILE * lanes)
            if len(products):
                _add_weighted(tile, count, weights, first, scratch, sums)
                if len(mirrored) and first < diagonal:
                    for lane in range(len(members), lanes):  # spare lanes may hold infinities
                        for p in range(TILE):
                            tile[p * lanes + lane] = 0.0
                    _add_mirrored(tile, triangle.weights, start, first, mirrored)
            else:
                for p in range(count):
                    at = (first + p) * block.shape[1] + start
                    store(block, at, load(tile, p * lanes))
                    prefetch(block, at + TILE * block.shape[1])  # the processor does not foresee this stride
        for output in range(len(products)):
            for lane in range(len(members)):
                products[output, start + lane] = sums[output, lane]
        if places is not None:
            _forget_places(rows, members, places)
    return evaluated, mirrored


@compiled
def mirror(block: Floats, begin: int, end: int) -> None:
    """Fill these lines of a symmetric block up to the diagonal, from the values above it."""
    for top in range(begin, end, TILE):
        for left in range(0, top + 1, TILE):
            for i in range(np.uint64(top), np.uint64(min(top + TILE, end))):
                for j in range(np.uint64(left), min(np.uint64(left + TILE), i)):  # type: ignore[call-overload]
                    block[i, j] = block[j, i]
