"""The linear kernel needs no kernel values for a product: it goes through the weight vector."""

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled, inlined
from pnpe_core.kernels.rows import Rows, span


@inlined
def _add_row(rows: Rows, row: int, weight: float, total: Floats) -> None:
    start, end = span(rows, row)
    for at in range(start, end):
        total[rows.features[at] if len(rows.starts) else at - start] += weight * rows.values[at]


@compiled
def weight_vector(rows: Rows, chosen: Indices, weights: Floats) -> Floats:
    total = np.zeros(rows.width)
    for j in range(len(chosen)):
        _add_row(rows, chosen[j], weights[j], total)
    return total


@compiled
def dense_rows(rows: Rows, chosen: Indices) -> Floats:
    matrix = np.zeros((len(chosen), rows.width))
    for j in range(len(chosen)):
        _add_row(rows, chosen[j], 1.0, matrix[j])
    return matrix


@compiled
def project(rows: Rows, chosen: Indices, vector: Floats) -> Floats:
    result = np.empty(len(chosen))
    for j in range(len(chosen)):
        start, end = span(rows, chosen[j])
        total = 0.0
        for at in range(start, end):
            total += rows.values[at] * vector[rows.features[at] if len(rows.starts) else at - start]
        result[j] = total
    return result
