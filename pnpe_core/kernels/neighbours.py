"""Groups rows that lie near each other, by splitting them in two again and again."""

from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled
from pnpe_core.kernels.linear import dense_rows, project, weight_vector
from pnpe_core.kernels.rows import Rows

_REFINEMENTS, _SAMPLE_ROWS = 4, 128
_LEAST_SHARE = 32  # a side of under one part in this many is cut at the median instead, to bound the depth


@compiled
def cells(rows: Rows, chosen: Indices, most: int, seed: int) -> tuple[Indices, Indices]:
    """Return positions in `chosen`, neighbours together, and where each cell of at most `most` ends."""
    np.random.seed(seed)  # Numba's own generator, one for each thread
    order, ends = np.arange(len(chosen)), [0]
    waiting = [(0, len(chosen))]
    while waiting:
        begin, end = waiting.pop()
        if end - begin <= most:
            ends.append(end)
            continue
        part = order[begin:end].copy()
        left = _two_means(rows, chosen[part])
        middle = begin + left.sum()
        order[begin:middle], order[middle:end] = part[left], part[~left]
        waiting.append((middle, end))
        waiting.append((begin, middle))
    return order, np.array(ends[1:])


@compiled
def _two_means(rows: Rows, chosen: Indices) -> np.ndarray:
    """Find two centres on a sample, and tell which rows are nearer the first."""
    sample = chosen[np.random.randint(0, len(chosen), min(len(chosen), _SAMPLE_ROWS))]
    left, right = np.zeros(len(sample)), np.zeros(len(sample))
    left[0] = right[-1] = 1.0
    for _ in range(_REFINEMENTS):
        direction = weight_vector(rows, sample, left - right)
        heights = project(rows, sample, direction)
        middle = (heights * (left + right)).sum() / 2
        side = heights > middle
        left, right = side / max(side.sum(), 1), ~side / max((~side).sum(), 1)
    heights = project(rows, chosen, direction)
    side = heights > middle
    if min(side.sum(), (~side).sum()) * _LEAST_SHARE < len(side):
        side[:] = False
        side[np.argsort(heights, kind="mergesort")[: len(side) // 2]] = True
    return side


class Reach(NamedTuple):
    """Which cells are close enough for the `rbf` kernel between them to matter. Empty means all."""

    cells: Indices  # of each row
    exponents: Floats  # for two cells, a bound on the base-2 logarithm of their kernel values


EVERYWHERE = Reach(np.zeros(0, np.int64), np.zeros((0, 0)))


@compiled
def reach(rows: Rows, order: Indices, ends: Indices, scale: float) -> Reach:
    """Bound the kernel by the distances between the boxes around the cells."""
    count, begin = len(ends), 0
    owners, low, high = (
        np.empty(rows.height, np.int64),
        np.empty((count, rows.width)),
        np.empty((count, rows.width)),
    )
    for cell in range(count):
        members, begin = order[begin : ends[cell]], ends[cell]
        owners[members], values = cell, dense_rows(rows, members)
        for feature in range(rows.width):
            low[cell, feature], high[cell, feature] = values[:, feature].min(), values[:, feature].max()
    exponents = np.zeros((count, count))
    for a in range(count):
        for b in range(a):
            squares = 0.0
            for feature in range(rows.width):
                squares += (
                    max(low[a, feature] - high[b, feature], low[b, feature] - high[a, feature], 0.0) ** 2
                )
            exponents[a, b] = exponents[b, a] = -0.5 * scale**2 * squares
    return Reach(owners, exponents)
