"""Scores for a row at a time, with the vectors laid across the columns instead.

Every operation of `tiles.evaluate` happens here in the same order, so a row's score is the same to the last
bit whether it comes alone or in a batch.
"""

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.jit import compiled, inlined
from pnpe_core.kernels.functions import EXPONENTIAL, KernelForm
from pnpe_core.kernels.rows import Rows, span, squared_distance
from pnpe_core.kernels.tiles import (
    FAR_IN_FLOAT64,
    TILE,
    Columns,
    Weights,
    apply_link,
    coordinate,
    negligible_exponent,
    term,
)
from pnpe_core.simd import lane_count, scalar_fma


@inlined
def _spread(rows: Rows, row: int, centre: Floats, form: KernelForm, z: Floats) -> float:
    """Write the row's coordinates out in full, and return its term."""
    start, end = span(rows, row)
    z[:], norm = 0.0, 0.0
    for at in range(start, end):
        feature = rows.features[at] if len(rows.starts) else at - start
        z[feature] = coordinate(rows.values[at] - (0.0 if len(rows.starts) else centre[feature]), form)
        norm += z[feature] * z[feature]
    return term(norm, form)


@inlined
def _add_dense_products(z: Floats, columns: Columns, arguments: Floats) -> None:
    for first in range(0, len(columns.terms), TILE):
        totals, values = arguments[first : first + TILE], columns.values[first * len(z) :]
        for feature in range(len(z)):
            for p in range(TILE):
                totals[p] = scalar_fma(z[feature], values[np.uint64(feature * TILE + p)], totals[p])


@inlined
def _add_sparse_products(z: Floats, columns: Columns, arguments: Floats) -> None:
    for j in range(len(columns.terms)):
        total = arguments[j]
        for at in range(np.uint64(columns.starts[j]), np.uint64(columns.starts[j + 1])):
            total = scalar_fma(z[columns.features[at]], columns.values[at], total)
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
        for j in range(len(columns.terms)):
            values[j] = own + columns.terms[j]
        if len(rows.starts):
            _add_sparse_products(z, columns, values)
        else:
            _add_dense_products(z, columns, values)
        for j in range(count if form.link == EXPONENTIAL else 0):
            size = -columns.terms[j]
            if size > FAR_IN_FLOAT64 and values[j] > negligible_exponent(2.0**-53, rows.width, size):
                values[j] = (
                    -0.5 * form.scale**2 * squared_distance(rows, row, columns.source, columns.chosen[j])
                )
        apply_link(form, values, count)
        for first in range(0, count, TILE):
            for line in range(len(weights.values)):
                total = 0.0
                for j in range(np.uint64(first), np.uint64(min(first + TILE, count))):
                    total = scalar_fma(values[j], weights.values[line, j], total)
                products[weights.outputs[first // TILE, line], row] += total
