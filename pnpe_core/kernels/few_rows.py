"""Scores for a row at a time, with the vectors laid across the columns instead.

Every operation of `tiles.evaluate` happens here in the same order, so a row's score is the same to the last
bit whether it comes alone or in a batch.
"""

from typing import Any

import numpy as np

from pnpe_core.arrays import FLOAT64_ROUNDING, Floats, Indices
from pnpe_core.jit import compiled, inlined
from pnpe_core.kernels.columns import Columns
from pnpe_core.kernels.form import EXPONENTIAL, RATIO, KernelForm, coordinate, ratio, summand, term
from pnpe_core.kernels.rows import Rows
from pnpe_core.kernels.tiles import (
    DEPTH,
    FAR_IN_FLOAT64,
    Weights,
    apply_link,
    exact_exponent,
    negligible_exponent,
)
from pnpe_core.simd import TILE, fma, if_greater, lane_count, load_tile, minimum, scalar_fma, store


@inlined
def _spread_dense(rows: Rows, row: int, centre: Floats, form: KernelForm, z: Floats) -> float:
    """Write the row's coordinates out in full, and return its term."""
    total = 0.0
    for feature in range(rows.width):
        z[feature] = coordinate(rows.values[row * rows.width + feature] - centre[feature], form)
        total += summand(z[feature], form, False)
    return term(total, form)


@inlined
def _spread_sparse(rows: Rows, row: int, form: KernelForm, z: Floats) -> float:
    total = 0.0
    for feature in range(rows.width):
        z[feature] = 0.0
    for at in range(rows.starts[row], rows.starts[row + 1]):
        z[rows.features[at]] = coordinate(rows.values[at], form)
        total += summand(z[rows.features[at]], form, True)
    return term(total, form)


@inlined
def _dense_arguments(z: Floats, own: float, columns: Columns, is_manhattan: bool, arguments: Floats) -> None:
    for first in range(0, len(columns.terms), TILE):
        total, start = load_tile(columns.terms, first) + own, first * len(z)
        for begin in range(0, len(z), DEPTH):
            part, features = (
                if_greater(total, total, total, 0.0) if begin else total,
                range(begin, min(begin + DEPTH, len(z))),
            )
            if is_manhattan:
                for feature in features:
                    part = part + minimum(load_tile(columns.values, start + feature * TILE), z[feature])
            else:
                for feature in features:
                    part = fma(load_tile(columns.values, start + feature * TILE), z[feature], part)
            total = part + total if begin else part
        store(arguments, first, total)


@inlined
def _sparse_arguments(z: Floats, own: float, columns: Columns, is_manhattan: bool, arguments: Floats) -> None:
    for j in range(len(columns.terms)):
        total = own + columns.terms[j]
        for at in range(np.uint64(columns.starts[j]), np.uint64(columns.starts[j + 1])):
            ours, theirs = z[columns.features[at]], columns.values[at]
            if is_manhattan:
                total += max(min(ours if theirs > 0 else -ours, abs(theirs)), 0.0)
            else:
                total = scalar_fma(ours, theirs, total)
        arguments[j] = total


@compiled
def evaluate(
    rows: Rows,
    chosen: Indices,
    centre: Floats | None,
    starts: Any,
    columns: Columns,
    form: KernelForm,
    weights: Weights,
    products: Floats,
    block: Floats,
) -> None:
    """Add to `products` or, if there are none, write K to `block`. Either `centre` or `starts` is None."""
    count = len(columns.chosen)
    z = np.empty(rows.width)
    values = np.zeros(len(columns.terms) + lane_count(z))
    for place in range(len(chosen)):
        row, own = chosen[place], 0.0
        if centre is not None:
            own = _spread_dense(rows, row, centre, form, z)
            _dense_arguments(z, own, columns, form.is_manhattan, values)
        if starts is not None:
            own = _spread_sparse(rows, row, form, z)
            _sparse_arguments(z, own, columns, form.is_manhattan, values)
        for j in range(count if form.link == EXPONENTIAL else 0):
            size = columns.sizes[j]
            if size > FAR_IN_FLOAT64 and values[j] > negligible_exponent(FLOAT64_ROUNDING, rows.width, size):
                values[j] = exact_exponent(rows, row, columns, j, form)
        for first in range(0, count if form.link == RATIO else 0, TILE):
            store(values, first, ratio(load_tile(values, first), load_tile(columns.terms, first) + own))
        apply_link(form, values, count)
        for j in range(len(block)):
            block[j, place] = values[j]
        for first in range(0, count, TILE):
            for line in range(len(weights.values)):
                total = 0.0
                for j in range(np.uint64(first), np.uint64(min(first + TILE, count))):
                    total = scalar_fma(values[j], weights.values[line, j], total)
                products[weights.outputs[first // TILE, line], place] += total
