"""Kernel blocks in memory: products with one, and a pair's block that is gathered only as it is used."""

from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import inlined, subroutine


class BlockSource(NamedTuple):
    """Where a problem's block comes from. Its first `split` rows are of one class, and the rest of another.

    The matrices may cover more classes: ours begin at `first_at` and `second_at`.
    """

    first: Floats
    second: Floats
    cross: Floats  # a line for each row of `first`
    first_at: int
    second_at: int
    split: int
    is_gathered: np.ndarray  # for each row


@inlined
def diagonal_value(source: BlockSource, i: int) -> float:
    if i < source.split:
        return source.first[source.first_at + i, source.first_at + i]
    return source.second[source.second_at + i - source.split, source.second_at + i - source.split]


@subroutine
def gather(source: BlockSource, i: int, block: Floats) -> None:
    """Fill line i of the block. Most rows never become support vectors, so most lines are never needed."""
    line, split, size = block[i], source.split, len(source.is_gathered)
    is_first, own = i < split, source.second_at + i - split
    left = source.first[source.first_at + i if is_first else 0][source.first_at :]
    right = (source.cross[source.first_at + i] if is_first else source.second[own])[source.second_at :]
    for j in range(split):
        line[j] = left[j] if is_first else source.cross[np.uint64(source.first_at + j), np.uint64(own)]
    for j in range(size - split):
        line[np.uint64(split + j)] = right[j]
    for j in range(size, len(line)):
        line[j] = 0.0
    source.is_gathered[i] = True


@subroutine
def add_lines(block: Floats, chosen: Indices, weights: Floats, total: Floats, begin: int, end: int) -> None:
    """Add weights @ block[chosen] to `total`, from `begin` to `end`, in float64."""
    part, last = total[begin:end], len(chosen) - 1
    for p in range(0, len(chosen), 4):  # four lines at a time, for fewer passes over the total
        q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)
        a, b = block[chosen[p]][begin:end], block[chosen[q]][begin:end]
        c, d = block[chosen[r]][begin:end], block[chosen[s]][begin:end]
        wa, wb, wc, wd = weights[p], weights[q] * (q > p), weights[r] * (r > q), weights[s] * (s > r)
        for i in range(len(part)):
            part[i] += (wa * a[i] + wb * b[i]) + (wc * c[i] + wd * d[i])
