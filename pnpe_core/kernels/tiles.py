"""The compiled loops behind every kernel evaluation.

A *panel* is one vector's worth of rows, transposed so that each feature is a vector. *Columns* stream past
it, a tile at a time: the pairings give the argument of the link (see `form.py`), the link is applied,
and the tile is stored or summed while it is still in the first-level cache. A sparse column touches only the
features that it stores, so its work follows its stored values.
"""

from typing import Any, NamedTuple

import numpy as np

from pnpe_core.arrays import FLOAT32_ROUNDING, FLOAT64_ROUNDING, Floats, Indices
from pnpe_core.jit import compiled, inlined
from pnpe_core.kernels.form import (
    EXPONENTIAL,
    POWER,
    RATIO,
    TANH,
    KernelForm,
    coordinate,
    power,
    ratio,
    summand,
    tanh,
    term,
)
from pnpe_core.kernels.neighbours import Reach
from pnpe_core.kernels.rows import Rows, distance, span
from pnpe_core.simd import (
    LEAST_EXPONENT,
    TILE,
    VECTOR_BYTES,
    aligned,
    exp2,
    filled,
    fma,
    lane_count,
    largest,
    load,
    maximum,
    minimum,
    prefetch,
    store,
)

# An exponent cancels when both rows are far from the centre. Past these sizes, it is taken from the
# differences instead.
FAR_IN_FLOAT32, FAR_IN_FLOAT64 = 512.0, 4096.0
_SKIPPED_IN_FLOAT32 = -32.0  # an exponent whose value is far below a float32's rounding
_DEPTH = 16384 // VECTOR_BYTES  # features of a panel that stay in the first-level cache while a tile passes


class Columns(NamedTuple):
    """Chosen rows of `source`, scaled and cast, with empty ones added to fill the last tile.

    Dense values are laid out by tile, then by feature, then by column.
    """

    values: Floats
    features: Any
    starts: Indices
    terms: Floats
    sizes: Floats  # half of |z|^2, or of sum(|z|)
    source: Rows
    chosen: Indices


class Weights(NamedTuple):
    values: Floats  # a row for each output of a column
    outputs: Indices  # for each tile, the product that each row of `values` adds to


@compiled
def prepare(source: Rows, chosen: Indices, centre: Floats, form: KernelForm, like: Floats) -> Columns:
    count = -(-len(chosen) // TILE) * TILE
    is_sparse = len(source.starts) > 0
    starts = np.zeros(count + 1, np.int64)
    for j in range(count):
        start, end = span(source, chosen[j]) if j < len(chosen) else (0, 0 if is_sparse else source.width)
        starts[j + 1] = starts[j] + end - start
    values, terms = np.zeros(starts[count], like.dtype), np.zeros(count, like.dtype)
    sizes = np.zeros(count, like.dtype)
    features = np.empty(starts[count] if is_sparse else 0, np.uint32)
    for j in range(len(chosen)):
        start, end = span(source, chosen[j])
        norm, size = 0.0, 0.0
        for k in range(end - start):
            z = coordinate(source.values[start + k] - (0.0 if is_sparse else centre[k]), form)
            part = summand(z, form, is_sparse)
            norm, size = norm + part, size + abs(part)
            if is_sparse:
                values[starts[j] + k], features[starts[j] + k] = z, source.features[start + k]
            else:
                values[(j - j % TILE) * source.width + k * TILE + j % TILE] = z
        terms[j], sizes[j] = term(norm, form), size / 2
    return Columns(values, features, starts, terms, sizes, source, chosen)


@inlined
def _pack_dense(
    rows: Rows, chosen: Indices, centre: Floats, form: KernelForm, panel: Floats, terms: Floats
) -> None:
    for lane in range(len(chosen)):
        cells, norm = rows.values[chosen[lane] * rows.width :], 0.0
        for feature in range(rows.width):
            z = coordinate(cells[feature] - centre[feature], form)
            panel[np.uint64(feature * lane_count(panel) + lane)] = z
            norm += summand(z, form, False)
        terms[lane] = term(norm, form)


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
    for begin in range(0, width, _DEPTH):
        features = range(begin, min(begin + _DEPTH, width))
        for p in range(0, TILE, 4):
            if begin:
                a, b = load(tile, p * lanes), load(tile, (p + 1) * lanes)
                c, d = load(tile, (p + 2) * lanes), load(tile, (p + 3) * lanes)
            else:
                j = np.uint64(first + p)
                a, b = own + terms[j], own + terms[j + np.uint64(1)]
                c, d = own + terms[j + np.uint64(2)], own + terms[j + np.uint64(3)]
            if is_manhattan:
                for feature in features:
                    vector, at = load(panel, feature * lanes), first * width + feature * TILE + p
                    a = a + minimum(vector, values[np.uint64(at)])
                    b = b + minimum(vector, values[np.uint64(at + 1)])
                    c = c + minimum(vector, values[np.uint64(at + 2)])
                    d = d + minimum(vector, values[np.uint64(at + 3)])
            else:
                for feature in features:
                    vector, at = load(panel, feature * lanes), first * width + feature * TILE + p
                    a = fma(vector, values[np.uint64(at)], a)
                    b = fma(vector, values[np.uint64(at + 1)], b)
                    c = fma(vector, values[np.uint64(at + 2)], c)
                    d = fma(vector, values[np.uint64(at + 3)], d)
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


@compiled
def evaluate(
    rows: Rows,
    chosen: Indices,
    centre: Floats,
    columns: Columns,
    form: KernelForm,
    weights: Weights,
    products: Floats,
    block: Floats,
    reach: Reach,
    begin: int,
    end: int,
) -> int:
    """Evaluate the kernel between `chosen[begin:end]` and the columns.

    Add the weighted sums to `products[:, begin:end]` or, if there are no products, write K to
    `block[:, begin:end]`, in whole vectors. Tiles out of reach are skipped, for which the columns must be in
    the order of their cells. Return the count of values.
    """
    lanes, is_sparse = lane_count(block), len(rows.starts) > 0
    depth, evaluated = rows.width, 0
    if is_sparse:
        longest = 0
        for row in chosen[begin:end]:
            longest = max(longest, rows.starts[row + 1] - rows.starts[row])
        depth = min(depth, longest * lanes) + 1
    space = aligned(np.zeros((depth + TILE + 3) * lanes, block.dtype))
    terms, scratch = space[:lanes], space[lanes : 2 * lanes]
    tile, panel = space[2 * lanes : (TILE + 2) * lanes], space[(TILE + 2) * lanes :]
    places = np.zeros(rows.width if is_sparse else 0, np.uint32)
    sums, near = np.zeros((len(products), lanes)), np.zeros(len(reach.exponents) + 1, np.int64)
    skipping = len(reach.cells) > 0
    cells = reach.cells[columns.chosen] if skipping else reach.cells
    for start in range(begin, end, lanes):
        members = chosen[start : min(start + lanes, end)]
        if is_sparse:
            _pack_sparse(rows, members, form, panel, terms, places)
        else:
            _pack_dense(rows, members, centre, form, panel, terms)
        if skipping:
            _mark_near(reach, members, _SKIPPED_IN_FLOAT32 if block.itemsize == 4 else LEAST_EXPONENT, near)
        for first in range(0, len(columns.chosen), TILE):
            count = min(TILE, len(columns.chosen) - first)
            if skipping and near[cells[first + count - 1] + 1] == near[cells[first]]:
                continue
            evaluated += len(members) * count
            if is_sparse:
                _sparse_arguments(panel, load(terms, 0), places, columns, first, form.is_manhattan, tile)
            else:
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
            else:
                for p in range(count):
                    at = (first + p) * block.shape[1] + start
                    store(block, at, load(tile, p * lanes))
                    prefetch(block, at + TILE * block.shape[1])  # the processor does not foresee this stride
        for output in range(len(products)):
            for lane in range(len(members)):
                products[output, start + lane] += sums[output, lane]
                sums[output, lane] = 0.0
        if is_sparse:
            _forget_places(rows, members, places)
    return evaluated
