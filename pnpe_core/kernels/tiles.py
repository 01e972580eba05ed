"""The compiled loops behind every kernel evaluation.

A *panel* is one vector's worth of rows, transposed so that each feature is a vector. *Columns* stream past
it, a tile at a time: the pairings give the argument of the link (see `form.py`), the link is applied,
and the tile is stored or summed while it is still in the first-level cache. A sparse column touches only the
features that it stores, so its work follows its stored values.
"""

from typing import Any, NamedTuple

import numpy as np

from pnpe_core.arrays import FLOAT32_ROUNDING, FLOAT64_ROUNDING, Floats, Indices
from pnpe_core.jit import compiled, inlined, subroutine
from pnpe_core.kernels.columns import Columns, transpose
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
from pnpe_core.kernels.rows import Rows, distance
from pnpe_core.simd import (
    LEAST_EXPONENT,
    REGISTER,
    TILE,
    exp2,
    filled,
    fma,
    lane_count,
    largest,
    load,
    load_register,
    maximum,
    minimum,
    misalignment,
    prefetch,
    prefetch_line,
    store,
    stream,
)
from pnpe_core.team import share, team_size

# An exponent cancels when both rows are far from the centre. Past these sizes, it is taken from the
# differences instead.
FAR_IN_FLOAT32, FAR_IN_FLOAT64 = 512.0, 4096.0
_SKIPPED_IN_FLOAT32 = -32.0  # an exponent whose value is far below a float32's rounding
# Dense features are summed so many at a time. Their part of the panel then stays in the first-level cache
# while a tile passes, and the rounding grows with the count of parts, not of features.
DEPTH = 64
_WIDE, _WIDE_GROUP = 1024, 256  # a power of two
_STREAMED_BYTES = 1 << 23  # a larger block would not stay in the cache, so it is written past it


class Weights(NamedTuple):
    values: Floats  # a row for each output of a column
    outputs: Indices  # for each tile, the product that each row of `values` adds to


class Triangle(NamedTuple):
    """For a symmetric matrix, of which only the tiles up to the diagonal are evaluated."""

    offset: int  # of the first column among the rows, in whole vectors and tiles; -1 for no triangle
    weights: Floats  # of the rows, in float64 and padded, to sum the mirrored tiles with; or empty


RECTANGLE = Triangle(-1, np.zeros(0))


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
    panel: Floats, own: Any, columns: Columns, first: int, last: int, is_manhattan: bool, tiles: Floats
) -> None:
    width = columns.source.width
    for begin in range(0, width, DEPTH):
        for column in range(first, last, TILE):
            following = (column + TILE) * width + begin * TILE
            if column + TILE >= last:
                following = first * width + (begin + DEPTH) * TILE
            tile = tiles[(column - first) * lane_count(panel) :]
            _add_part(panel, own, columns, column, begin, following, is_manhattan, tile)


@inlined
def _add_part(
    panel: Floats,
    own: Any,
    columns: Columns,
    first: int,
    begin: int,
    following: int,
    is_manhattan: bool,
    tile: Floats,
) -> None:
    """One tile's pairings over `DEPTH` features. `following` is where the next part's values begin."""
    lanes, width, values, terms = lane_count(panel), columns.source.width, columns.values, columns.terms
    features = range(begin, min(begin + DEPTH, width))
    for p in range(0, TILE, 4):
        a = b = c = d = filled(tile, 0.0)
        if not begin:
            j = np.uint64(first + p)
            a, b = own + terms[j], own + terms[j + np.uint64(1)]
            c, d = own + terms[j + np.uint64(2)], own + terms[j + np.uint64(3)]
        # A tile's first pass would wait for memory, so each pass asks for a quarter of the next part.
        ahead = following + p * DEPTH - 4 * begin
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
        output = weights.outputs[first // TILE, row] * lanes
        for lane in range(0, lanes, REGISTER):
            store(sums, output + lane, load_register(sums, output + lane) + load_register(scratch, lane))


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


class _Workspace(NamedTuple):
    """The first four have a line for each thread, and the others one for each piece."""

    space: Floats
    sums: Floats
    near: Indices
    partial_sums: Floats
    mirrored: Floats
    evaluated: Indices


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
    span: tuple[int, int, int],
    board: Indices,
) -> tuple[Indices, Floats]:
    """Evaluate the kernel between the columns and `chosen[begin:end]`, in pieces of the `span`'s step.

    Add the weighted sums to `products[:, begin:end]` or, if there are no products, write K to
    `block[:, begin:end]`, in whole vectors. Tiles out of reach are skipped, for which the columns must be in
    the order of their cells. Return each piece's count of values, and what its mirrored tiles add.

    Dense rows come with a `centre`, and sparse ones with `places`: for each thread, zeros for each feature.
    The other is None, so that only the loops of one layout are compiled.
    """
    (begin, end, step), lanes, depth, threads = span, lane_count(block), rows.width, team_size(board)
    if places is not None:
        longest = 0
        for row in chosen[begin:end]:
            longest = max(longest, rows.starts[row + 1] - rows.starts[row])
        depth = min(depth, longest * lanes) + 1
    pieces, mirrors = -(-(end - begin) // step), len(columns.terms) if len(triangle.weights) else 0
    work = _Workspace(  # with spare room, so that no two threads write to one cache line
        np.zeros((threads, (depth + _group_size(rows) + 4) * lanes), block.dtype),
        np.zeros((threads, (len(products) + 1) * lanes)),
        np.zeros((threads, len(reach.exponents) + 9), np.int64),
        np.zeros((threads, (mirrors + 2) * REGISTER)),
        np.zeros((pieces, mirrors)),
        np.zeros((pieces, 1), np.int64),
    )
    given = rows, chosen, centre, places, columns, form, weights, products, block, reach, triangle, span, work
    share(board, pieces, _evaluate_piece, given)
    return work.evaluated, work.mirrored


@inlined
def _group_size(rows: Rows) -> int:
    """Columns whose arguments are summed together: a panel of wide rows does not stay in the cache."""
    return _WIDE_GROUP if rows.width > _WIDE and not len(rows.starts) else TILE


@subroutine
def _evaluate_piece(
    piece: int,
    rank: int,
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
    span: tuple[int, int, int],
    work: _Workspace,
) -> None:
    begin = span[0] + span[2] * (len(work.evaluated) - 1 - piece)  # a triangle's longest rows first
    end, lanes, group, evaluated = min(begin + span[2], span[1]), lane_count(block), _group_size(rows), 0
    space, sums, partial_sums = work.space[rank], work.sums[rank], work.partial_sums[rank]
    space = space[misalignment(space) // space.itemsize :]
    terms, scratch, near = (
        space[:lanes],
        space[lanes : 2 * lanes],
        work.near[rank][: len(reach.exponents) + 1],
    )
    tiles, panel = space[2 * lanes : (group + 2) * lanes], space[(group + 2) * lanes :]
    skipping, side, mirrored = len(reach.cells) > 0, max(lanes, TILE), work.mirrored[piece]
    streams = block.size * block.itemsize > _STREAMED_BYTES and misalignment(block) == 0
    for start in range(begin, end, lanes):
        members = chosen[start : min(start + lanes, end)]
        if places is not None:
            _pack_sparse(rows, members, form, panel, terms, places[rank])
        if centre is not None:
            for lane in range(0, len(members), REGISTER):
                transpose(rows, members, lane, centre, form, panel[lane:], lanes, terms, scratch)
        if skipping:
            _mark_near(reach, members, _SKIPPED_IN_FLOAT32 if block.itemsize == 4 else LEAST_EXPONENT, near)
        for output in range(len(products)):  # so that cutting the columns into chunks changes no bit
            for lane in range(len(members)):
                sums[np.uint64(output * lanes + lane)] = products[output, np.uint64(start + lane)]
        diagonal = start - start % side - triangle.offset if triangle.offset >= 0 else len(columns.chosen)
        last = min(diagonal + side, len(columns.chosen))
        for first in range(0, last, TILE):
            count, tile = min(TILE, len(columns.chosen) - first), tiles[(first & (group - 1)) * lanes :]
            if (
                skipping
                and near[reach.cells[columns.chosen[first + count - 1]] + 1]
                == near[reach.cells[columns.chosen[first]]]
            ):
                continue
            evaluated += len(members) * count
            own = load(terms, 0)
            if places is not None:
                _sparse_arguments(panel, own, places[rank], columns, first, form.is_manhattan, tile)
            if centre is not None and not first & (group - 1):
                _dense_arguments(
                    panel, own, columns, first, min(first + group, last), form.is_manhattan, tiles
                )
            if form.link == EXPONENTIAL:
                _repair_far(rows, members, columns, first, form, tile)
            elif form.link == RATIO:
                for p in range(TILE):
                    store(tile, p * lanes, ratio(load(tile, p * lanes), own + columns.terms[first + p]))
            apply_link(form, tile, TILE * lanes)
            if len(products):
                _add_weighted(tile, count, weights, first, scratch, sums)
                if len(mirrored) and first < diagonal:
                    for lane in range(len(members), lanes):  # spare lanes may hold infinities
                        for p in range(TILE):
                            tile[p * lanes + lane] = 0.0
                    _add_mirrored(tile, triangle.weights, start, first, partial_sums)
            else:
                _write(tile, count, block, first * block.shape[1] + start, streams)
        for output in range(len(products)):
            for lane in range(len(members)):
                products[output, np.uint64(start + lane)] = sums[np.uint64(output * lanes + lane)]
        if places is not None:
            _forget_places(rows, members, places[rank])
    for column in range(len(mirrored)):
        for at in range(column * REGISTER, (column + 1) * REGISTER):
            mirrored[column], partial_sums[np.uint64(at)] = (
                mirrored[column] + partial_sums[np.uint64(at)],
                0.0,
            )
    work.evaluated[piece, 0] = evaluated


@inlined
def _write(tile: Floats, count: int, block: Floats, at: int, streams: bool) -> None:
    for p in range(count):
        if streams:
            stream(block, at + p * block.shape[1], load(tile, p * lane_count(tile)))
        else:
            store(block, at + p * block.shape[1], load(tile, p * lane_count(tile)))
            prefetch(block, at + (p + TILE) * block.shape[1])  # the processor does not foresee this stride


@compiled
def mirror(block: Floats, size: int, board: Indices) -> None:
    """Fill a symmetric block up to the diagonal, from the values above it."""
    share(board, -(-size // TILE), _mirror_strip, (block, size))


@subroutine
def _mirror_strip(piece: int, _: int, block: Floats, size: int) -> None:
    top = ((size - 1) // TILE - piece) * TILE
    for left in range(0, top + 1, TILE):
        for i in range(np.uint64(top), np.uint64(min(top + TILE, size))):
            for j in range(np.uint64(left), min(np.uint64(left + TILE), i)):  # type: ignore[call-overload]
                block[i, j] = block[j, i]
