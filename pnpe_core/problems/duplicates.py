"""Equal rows with equal labels are solved as one row with the sum of their bounds.

That shrinks the problem, and keeps the free block from being singular many times over.
"""

from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled
from pnpe_core.kernels.rows import Rows, distance, span


class Merged(NamedTuple):
    """Each array has an entry for every row."""

    first: Indices  # the row that stands for this one
    own: Floats  # the row's own bound
    before: Floats  # the bounds of its earlier copies, summed
    bounds: Floats  # the bound to solve with: 0 unless the row stands for itself

    def share_out(
        self, leaders: Indices, beta: Floats, members: Indices, evenly: bool
    ) -> tuple[Indices, Floats]:
        """Divide the coefficients of the sorted `leaders` among the `members` that they stand for.

        The shares are even, or the earliest copies get theirs first. Return the rows with a share, and it.
        `beta` may have several lines.
        """
        if not len(leaders) or (self.own[leaders] == self.bounds[leaders]).all():
            return leaders, beta
        places = np.minimum(np.searchsorted(leaders, self.first[members]), len(leaders) - 1)
        is_active = leaders[places] == self.first[members]
        rows, beta = members[is_active], beta[..., places[is_active]]
        own, whole, size = self.own[rows], self.bounds[self.first[rows]], np.abs(beta)
        shares = size * (own / whole) if evenly else size - self.before[rows]
        shares = np.where(size >= whole, size * (own / whole), np.minimum(np.maximum(shares, 0.0), own))
        shares = np.where(size == whole, own, shares)  # to the last bit
        has_share = np.atleast_2d(shares).any(axis=0)
        return rows[has_share], np.copysign(shares, beta)[..., has_share]


class Copies(NamedTuple):
    first: Indices  # for each row, the first with the same values and the same label
    hashes: np.ndarray  # of those values and that label


def find_copies(rows: Rows, labels: Indices, weights: Floats) -> Copies:
    """A label is any 64 bits. A row with no weight stands for no other."""
    return Copies(*_first_copies(rows, np.where(weights > 0, labels, -1)))


def merge(first: Indices, bounds: Floats) -> Merged:
    return Merged(first, bounds, *_accumulate(first, bounds))


@compiled
def _accumulate(first: Indices, bounds: Floats) -> tuple[Floats, Floats]:
    before, totals = np.empty(len(first)), np.zeros(len(first))
    for row in range(len(first)):
        before[row] = totals[first[row]]
        totals[first[row]] += bounds[row]
    return before, totals


@compiled
def _first_copies(rows: Rows, labels: Indices) -> tuple[Indices, np.ndarray]:
    size = 2
    while size < 2 * rows.height:
        size *= 2
    table = np.full(size, -1, np.int64)
    first, hashes = np.empty(rows.height, np.int64), np.empty(rows.height, np.uint64)
    bits = rows.values.view(np.uint64)
    for row in range(rows.height):
        start, end = span(rows, row)
        code = np.uint64(labels[row] + 1) * np.uint64(0xBF58476D1CE4E5B9)
        for at in range(start, end):
            feature = rows.features[at] if len(rows.starts) else 0
            code = (code ^ bits[at] ^ np.uint64(feature)) * np.uint64(0x9E3779B97F4A7C15)
            code ^= code >> np.uint64(32)
        hashes[row] = code
        slot = np.int64((code * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(24)) & (size - 1)
        while table[slot] >= 0:
            other = table[slot]
            alike = hashes[other] == code and labels[other] == labels[row]
            if alike and distance(rows, row, rows, other, True) == 0:
                break
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = row
        first[row] = table[slot]
    return first, hashes
