"""The coordinates in which rows are neighbours: those of the kernel's own distance.

The distance is a sum, of a squared or an absolute difference for each coordinate. A category of the composite
kernel has a coordinate for each level, which is 0 unless the row has that level.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.jit import inlined
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.functions import Kernel
from pnpe_core.kernels.rows import Rows, span

SQUARED, ABSOLUTE, LEVEL = 0, 1, 2

_MOST_COORDINATES = 1024  # those that vary most: centres are dense, so a million words cannot each have one
_SAMPLE_ROWS, _SAMPLE_VALUES, _MEDIAN_ROWS = 20_000, 1 << 22, 255
LARGEST = 1e100  # sums of squares stay finite


class Coordinates(NamedTuple):
    """Each array has an entry for every coordinate."""

    columns: Indices  # in order
    kinds: Indices
    origins: Floats  # of a level, its code
    scales: Floats


def coordinates_for(kernel: Kernel, X: Matrix, rows: Indices, random: np.random.Generator) -> Coordinates:
    stored = X.nnz // X.shape[0] + 1 if sparse.issparse(X) else X.shape[1]
    count = min(len(rows), _SAMPLE_ROWS, max(_SAMPLE_VALUES // stored, _MEDIAN_ROWS))
    sample = X[random.choice(rows, count, replace=False)]
    columns = np.unique(sample.indices).astype(np.int64) if sparse.issparse(X) else np.arange(X.shape[1])
    kinds, weights, levels = np.full(len(columns), SQUARED), np.ones(len(columns)), []
    if isinstance(kernel, Composite):
        # Between near rows, the terms' distances count by their amplitudes.
        shares = np.array(kernel.amplitudes) / sum(kernel.amplitudes)
        own = shares @ np.array(kernel.weights)
        by_column = np.r_[np.zeros(2 * kernel.categories), own[kernel.categories :], shares @ kernel.gammas]
        weights = by_column[np.minimum(columns, kernel.rest)]
        kinds[columns < kernel.rest] = ABSOLUTE
        head = _dense(sample[:, : 2 * kernel.categories])
        levels = [_levels(head, column, own[column]) for column in range(kernel.categories)]
    elif kernel.is_compiled and kernel.form.is_manhattan:
        kinds[:] = ABSOLUTE
    variances = _variances(sample, columns)
    spreads = weights * np.where(kinds == ABSOLUTE, np.sqrt(variances), variances)
    scales = np.where(kinds == ABSOLUTE, weights, np.sqrt(weights))
    numbers = columns, kinds, np.zeros(len(columns)), scales, spreads
    *arrays, spreads = map(np.concatenate, zip(*levels, numbers, strict=True))
    kept = np.argsort(-spreads, kind="stable")[: min(_MOST_COORDINATES, np.count_nonzero(spreads > 0))]
    chosen = Coordinates(*(array[np.sort(kept)] for array in arrays))
    # From the medians, offsets cost no digits, and most values of a rare feature are 0 and cost no time.
    is_number = chosen.kinds != LEVEL
    values = np.sort(_dense(sample[:_MEDIAN_ROWS][:, chosen.columns[is_number]]), axis=0)
    chosen.origins[is_number] = values[len(values) // 2]
    return chosen


def _dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _levels(head: Floats, column: int, weight: float) -> tuple[np.ndarray, ...]:
    """Two levels are the sum of their radii apart, so each lies at the root of its own."""
    codes, owners, counts = np.unique(head[:, column], return_inverse=True, return_counts=True)
    squares = weight * np.bincount(owners, np.abs(head[:, head.shape[1] // 2 + column])) / counts
    shares, ones = counts / len(head), np.ones(len(codes), np.int64)
    return column * ones, LEVEL * ones, codes, np.sqrt(squares), squares * shares * (1 - shares)


def _variances(sample: Matrix, columns: Indices) -> Floats:
    if not sparse.issparse(sample):
        return (values := sample.clip(-LARGEST, LARGEST)).var(axis=0) * (np.ptp(values, axis=0) > 0)
    owners, values = np.searchsorted(columns, sample.indices), sample.data.clip(-LARGEST, LARGEST)
    means = np.bincount(owners, values, len(columns)) / (count := sample.shape[0])
    zeros = count - np.bincount(owners, minlength=len(columns))
    return (np.bincount(owners, (values - means[owners]) ** 2, len(columns)) + zeros * means**2) / count


@inlined
def locate(rows: Rows, row: int, coordinates: Coordinates, places: Indices, values: Floats) -> int:
    """Write the row's coordinates that are not 0, and their places. Return how many there are."""
    at, end = span(rows, row)
    count = following = 0
    while following < len(coordinates.columns):
        place, following = following, following + 1
        column = coordinates.columns[place]
        if len(rows.starts):
            while at < end and rows.features[at] < column:
                at += 1
            value = rows.values[at] if at < end and rows.features[at] == column else 0.0
        else:
            value = rows.values[at + column]
        if coordinates.kinds[place] == LEVEL:  # a column's levels are in order, and a row has one at most
            following = _after(coordinates.columns, column, following, len(coordinates.columns))
            place = _after(coordinates.origins, value, place + 1, following) - 1
            value = 1.0 * (value == coordinates.origins[place])
        else:
            value -= coordinates.origins[place]
        if value != 0:
            places[count] = place
            values[count] = min(max(value * coordinates.scales[place], -LARGEST), LARGEST)
            count += 1
    return count


@inlined
def _after(ordered: np.ndarray, value: float, begin: int, end: int) -> int:
    """The first place in that range with a greater value, or its end."""
    while begin < end:
        middle = (begin + end) // 2
        begin, end = (middle + 1, end) if ordered[middle] <= value else (begin, middle)
    return begin
