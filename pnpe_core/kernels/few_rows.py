"""Scores for a row at a time, with the vectors laid across the columns instead.

Every operation of `tiles.evaluate` happens here in the same order, so a row's score is the same to the last
bit whether it comes alone or in a batch.
"""

import numpy as np

from pnpe_core.arrays import FLOAT64_ROUNDING, Floats
from pnpe_core.jit import compiled, inlined
from pnpe_core.kernels.form import EXPONENTIAL, RATIO, KernelForm, coordinate, ratio, summand, term
from pnpe_core.kernels.rows import Rows, span
from pnpe_core.kernels.tiles import (
    FAR_IN_FLOAT64,
    Columns,
    Weights,
    apply_link,
    exact_exponent,
    negligible_exponent,
)
from pnpe_core.simd import TILE, fma, lane_count, load_tile, minimum, scalar_fma, store


@inlined
def _spread(rows: Rows, row: int, centre: Floats, form: KernelForm, z: Floats) -> float:
    """Write the row's coordinates out in full, and return its term."""
    start, end = span(rows, row)
    z[:], norm = 0.0, 0.0
    for at in range(start, end):
        feature = rows.features[at] if len(rows.starts) else at - start
        z[feature] = coordinate(rows.values[at] - (0.0 if len(rows.starts) else centre[feature]), form)
        norm += summand(z[feature], form, len(rows.starts) > 0)
    return term(norm, form)


@inlined
def _dense_arguments(z: Floats, own: float, columns: Columns, is_manhattan: bool, arguments: Floats) -> None:
    for first in range(0, len(columns.terms), TILE):
        total, start = load_tile(columns.terms, first) + own, first * len(z)
        if is_manhattan:
            for feature in range(len(z)):
                total = total + minimum(load_tile(columns.values, start + feature * TILE), z[feature])
        else:
            for feature in range(len(z)):
                total = fma(load_tile(columns.values, start + feature * TILE), z[feature], total)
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
    rows: Rows, centre: Floats, columns: Columns, form: KernelForm, weights: Weights, products: Floats
) -> None:
    count = len(columns.chosen)
    z = np.empty(rows.width)
    values = np.zeros(len(columns.terms) + lane_count(z))
    for row in range(rows.height):
        own = _spread(rows, row, centre, form, z)
        if len(rows.starts):
            _sparse_arguments(z, own, columns, form.is_manhattan, values)
        else:
            _dense_arguments(z, own, columns, form.is_manhattan, values)
        for j in range(count if form.link == EXPONENTIAL else 0):
            size = columns.sizes[j]
            if size > FAR_IN_FLOAT64 and values[j] > negligible_exponent(FLOAT64_ROUNDING, rows.width, size):
                values[j] = exact_exponent(rows, row, columns, j, form)
        for first in range(0, count if form.link == RATIO else 0, TILE):
            store(values, first, ratio(load_tile(values, first), load_tile(columns.terms, first) + own))
        apply_link(form, values, count)
        for first in range(0, count, TILE):
            for line in range(len(weights.values)):
                total = 0.0
                for j in range(np.uint64(first), np.uint64(min(first + TILE, count))):
                    total = scalar_fma(values[j], weights.values[line, j], total)
                products[weights.outputs[first // TILE, line], row] += total
