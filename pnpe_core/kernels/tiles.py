"""The compiled loops behind every kernel evaluation.

A *panel* is one vector's worth of rows, transposed so that each feature is a vector. *Columns* stream past
it, a tile at a time: multiply-adds give the argument of the link (see `functions.py`), the link is applied,
and the tile is stored or summed while it is still in the first-level cache. A sparse column touches only the
features that it stores, so its work follows its stored values.
"""

from typing import Any, NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled, inlined
from pnpe_core.kernels.functions import EXPONENTIAL, POWER, KernelForm, power, tanh
from pnpe_core.kernels.neighbours import Reach
from pnpe_core.kernels.rows import Rows, span, squared_distance
from pnpe_core.simd import (
    LEAST_EXPONENT,
    aligned,
    exp2,
    filled,
    fma,
    lane_count,
    largest,
    load,
    prefetch,
    store,
)

TILE = 16
# An `rbf` exponent cancels when both rows are far from the centre. Past these values of |z|^2 / 2, it is
# taken from the differences instead.
FAR_IN_FLOAT32, FAR_IN_FLOAT64 = 512.0, 4096.0
_SKIPPED_IN_FLOAT32 = -32.0  # an exponent whose value is far below a float32's rounding
_LARGEST_COORDINATE = 1e15  # its square fits a float32; rows that reach it are far, so no result changes


class Columns(NamedTuple):
    """Chosen rows of `source`, scaled and cast, with empty ones added to fill the last tile.

    Dense values are laid out by tile, then by feature, then by column.
    """

    values: Floats
    features: Any
    starts: Indices
    terms: Floats
    source: Rows
    chosen: Indices


class Weights(NamedTuple):
    values: Floats  # a row for each output of a column
    outputs: Indices  # for each tile, the product that each row of `values` adds to


@inlined
def coordinate(value: float, form: KernelForm) -> float:
    z = value * form.scale
    return min(max(z, -_LARGEST_COORDINATE), _LARGEST_COORDINATE) if form.link == EXPONENTIAL else z


@inlined
def term(squared_norm: float, form: KernelForm) -> float:
    return -form.curvature * squared_norm if form.link == EXPONENTIAL else form.offset


@compiled
def prepare(source: Rows, chosen: Indices, centre: Floats, form: KernelForm, like: Floats) -> Columns:
    count = -(-len(chosen) // TILE) * TILE
    is_sparse = len(source.starts) > 0
    starts = np.zeros(count + 1, np.int64)
    for j in range(count):
        start, end = span(source, chosen[j]) if j < len(chosen) else (0, 0 if is_sparse else source.width)
        starts[j + 1] = starts[j] + end - start
    values, terms = np.zeros(starts[count], like.dtype), np.zeros(count, like.dtype)
    features = np.empty(starts[count] if is_sparse else 0, np.uint32)
    for j in range(len(chosen)):
        start, end = span(source, chosen[j])
        norm = 0.0
        for k in range(end - start):
            z = coordinate(source.values[start + k] - (0.0 if is_sparse else centre[k]), form)
            norm += z * z
            if is_sparse:
                values[starts[j] + k], features[starts[j] + k] = z, source.features[start + k]
            else:
                values[(j - j % TILE) * source.width + k * TILE + j % TILE] = z
        terms[j] = term(norm, form)
    return Columns(values, features, starts, terms, source, chosen)


@inlined
def _pack_dense(
    rows: Rows, chosen: Indices, centre: Floats, form: KernelForm, panel: Floats, terms: Floats
) -> None:
    for lane in range(len(chosen)):
        cells, norm = rows.values[chosen[lane] * rows.width :], 0.0
        for feature in range(rows.width):
            z = coordinate(cells[feature] - centre[feature], form)
            panel[np.uint64(feature * lane_count(panel) + lane)] = z
            norm += z * z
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
            norm += z * z
        terms[lane] = term(norm, form)


@inlined
def _forget_places(rows: Rows, chosen: Indices, places: Any) -> None:
    for row in chosen:
        for at in range(rows.starts[row], rows.starts[row + 1]):
            places[rows.features[at]] = 0


@inlined
def _dense_arguments(panel: Floats, own: Any, columns: Columns, first: int, tile: Floats) -> None:
    lanes, width, values, terms = lane_count(panel), columns.source.width, columns.values, columns.terms
    for p in range(0, TILE, 4):
        j = first + p
        a, b, c, d = own + terms[j], own + terms[j + 1], own + terms[j + 2], own + terms[j + 3]
        for feature in range(width):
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
    panel: Floats, own: Any, places: Any, columns: Columns, first: int, tile: Floats
) -> None:
    values, features, starts = columns.values, columns.features, columns.starts
    for p in range(TILE):
        total = own + columns.terms[first + p]
        for at in range(np.uint64(starts[first + p]), np.uint64(starts[first + p + 1])):
            total = fma(load(panel, places[features[at]]), values[at], total)
        store(tile, p * lane_count(panel), total)


@inlined
def negligible_exponent(unit: float, width: int, size: float) -> float:
    """Below this an exponent stands for nothing, even after the worst cancellation."""
    return LEAST_EXPONENT - 8 * unit * (width + 8) * size


@inlined
def _repair_far(
    rows: Rows, chosen: Indices, columns: Columns, first: int, form: KernelForm, tile: Floats
) -> None:
    far, unit = (FAR_IN_FLOAT32, 2.0**-24) if tile.itemsize == 4 else (FAR_IN_FLOAT64, 2.0**-53)
    for p in range(TILE):
        size = -columns.terms[first + p]
        if size <= far:
            continue
        at = p * lane_count(tile)
        negligible = negligible_exponent(unit, rows.width, size)
        if largest(load(tile, at)) > negligible:
            for lane in range(len(chosen)):
                if tile[at + lane] > negligible:
                    distance = squared_distance(rows, chosen[lane], columns.source, columns.chosen[first + p])
                    tile[at + lane] = -0.5 * form.scale**2 * distance


@inlined
def apply_link(form: KernelForm, tile: Floats, size: int) -> None:
    lanes = lane_count(tile)
    if form.link == EXPONENTIAL:
        for at in range(0, size, lanes):
            store(tile, at, exp2(load(tile, at)))
    elif form.link == POWER:
        for at in range(0, size, lanes):
            store(tile, at, power(load(tile, at), form.degree))
    else:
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
                _sparse_arguments(panel, load(terms, 0), places, columns, first, tile)
            else:
                _dense_arguments(panel, load(terms, 0), columns, first, tile)
            if form.link == EXPONENTIAL:
                _repair_far(rows, members, columns, first, form, tile)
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
