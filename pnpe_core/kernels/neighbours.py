"""Groups rows that lie near each other, by splitting them in two again and again."""

from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.kernels.form import KernelForm
from pnpe_core.kernels.linear import dense_rows, project, weight_vector
from pnpe_core.kernels.rows import Rows

_REFINEMENTS, _SAMPLE_ROWS = 4, 128  # a cut need only be fair, and must cost little beside its rows
_LEAST_SHARE = 32  # a side of under one part in this many is cut at the median instead, to bound the depth


class Reach(NamedTuple):
    """Which cells are close enough for a stationary kernel between them to matter. Empty means all."""

    cells: Indices  # of each row
    exponents: Floats  # for two cells, a bound on the base-2 logarithm of their kernel values


EVERYWHERE = Reach(np.zeros(0, np.int64), np.zeros((0, 0)))


def cells(rows: Rows, chosen: Indices, most: int, random: np.random.Generator) -> list[Indices]:
    """Cells of at most `most` rows, as positions in `chosen`. Cells that are near come together."""
    done, waiting = [], [np.arange(len(chosen))]
    while waiting:
        part = waiting.pop()
        if len(part) <= most:
            done.append(part)
        else:
            side = _two_means(rows, chosen[part], random)
            waiting += [part[side], part[~side]]
    return done


@np.errstate(over="ignore", invalid="ignore")  # a wild cell spoils a cut, which is then made by rank
def _two_means(rows: Rows, chosen: Indices, random: np.random.Generator) -> np.ndarray:
    """Find two centres on a sample, and tell which rows are nearer the first."""
    sample = chosen[random.integers(len(chosen), size=_SAMPLE_ROWS)]
    left, right = np.eye(2, _SAMPLE_ROWS)
    for _ in range(_REFINEMENTS):
        direction = weight_vector(rows, sample, left - right)
        heights = project(rows, sample, direction)
        middle = heights @ (left + right) / 2
        left, right = (side / max(int(side.sum()), 1) for side in (heights > middle, heights <= middle))
    heights = project(rows, chosen, direction)
    side = heights > middle
    if min(np.count_nonzero(side), np.count_nonzero(~side)) * _LEAST_SHARE < len(side):
        side[:] = False
        side[np.argsort(heights, kind="stable")[: len(side) // 2]] = True
    return side


@np.errstate(over="ignore")
def reach(rows: Rows, parts: list[Indices], form: KernelForm) -> Reach:
    """Bound the kernel by the distances between the boxes around the cells, which cover all the rows."""
    owners = np.empty(rows.height, np.int64)
    low, high = np.empty((2, len(parts), rows.width))
    for cell, members in enumerate(parts):
        values = dense_rows(rows, members)
        owners[members], low[cell], high[cell] = cell, values.min(axis=0), values.max(axis=0)
    distances = np.zeros((len(parts), len(parts)))
    for cell in range(1, len(parts)):
        apart = form.scale * np.maximum(np.maximum(low[cell] - high[:cell], low[:cell] - high[cell]), 0.0)
        distances[cell, :cell] = (
            apart.sum(axis=1) if form.is_manhattan else np.einsum("ij,ij->i", apart, apart)
        )
    return Reach(owners, -(distances + distances.T) / 2)
