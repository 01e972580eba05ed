"""Equal rows with equal labels are solved as one row with the sum of their bounds.

That shrinks the problem, and keeps the free block from being singular many times over.
"""

from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled, subroutine
from pnpe_core.kernels.rows import Rows, distance, span
from pnpe_core.simd import prefetch_line
from pnpe_core.team import share, team

_VALUES_A_PIECE = 1 << 15
_AHEAD = 16  # rows whose slots are fetched early, since the table does not fit in the cache
_GOLDEN, _MIXER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


class Merged(NamedTuple):
    """Each array has an entry for every row."""

    first: Indices  # the row that stands for this one
    own: Floats  # the row's own bound
    before: Floats  # the bounds of its earlier copies, summed
    bounds: Floats  # the bound to solve with: 0 unless the row stands for itself

    def share_out(self, leaders: Indices, beta: Floats, evenly: bool) -> tuple[Indices, Floats]:
        """Divide the coefficients of the `leaders` among the rows that they stand for.

        The shares are even, or the earliest copies get theirs first. Return the rows with a share, and it.
        `beta` may have several lines.
        """
        if not len(leaders) or (self.own[leaders] == self.bounds[leaders]).all():
            return leaders, beta
        places = np.full(len(self.first), -1)
        places[leaders] = np.arange(len(leaders))
        rows = np.flatnonzero((places[self.first] >= 0) & (self.own > 0))
        beta = beta[..., places[self.first[rows]]]
        own, whole, size = self.own[rows], self.bounds[self.first[rows]], np.abs(beta)
        shares = size * (own / whole) if evenly else size - self.before[rows]
        shares = np.where(size >= whole, size * (own / whole), np.minimum(np.maximum(shares, 0.0), own))
        shares = np.where(size == whole, own, shares)  # to the last bit
        has_share = np.atleast_2d(shares).any(axis=0)
        return rows[has_share], np.copysign(shares, beta)[..., has_share]


class Copies(NamedTuple):
    first: Indices  # for each row, the first with the same values and the same label
    hashes: np.ndarray  # of those values and that label


def find_copies(rows: Rows, labels: Indices, weights: Floats, threads: int = 1) -> Copies:
    """A label is any 64 bits. A row with no weight stands for no other."""
    return Copies(
        *_first_copies(
            rows,
            np.where(weights > 0, labels, -1),
            team(threads if len(rows.values) > 8 * _VALUES_A_PIECE else 1),
        )
    )


def merge(first: Indices, bounds: Floats) -> Merged:
    return Merged(first, bounds, *_accumulate(first, bounds))


@compiled
def _accumulate(first: Indices, bounds: Floats) -> tuple[Floats, Floats]:
    before, totals = np.empty(len(first)), np.zeros(len(first))
    for row in range(len(first)):
        before[row] = totals[first[row]]
        totals[first[row]] += bounds[row]
    return before, totals


@subroutine
def _hash_rows(
    piece: int, _: int, step: int, rows: Rows, bits: np.ndarray, labels: Indices, hashes: np.ndarray
) -> None:
    """A sum over the values, so that it is vectorised."""
    for row in range(piece * step, min((piece + 1) * step, rows.height)):
        start, end = span(rows, row)
        code, own = np.uint64(labels[row] + 1) * _MIXER, bits[start:end]
        for at in range(len(own)):
            feature = rows.features[np.uint64(start + at)] if len(rows.starts) else at
            mixed = (own[at] ^ (own[at] >> np.uint64(32)) ^ (np.uint64(feature + 1) * _GOLDEN)) * _MIXER
            mixed = (mixed ^ (mixed >> np.uint64(29))) * _GOLDEN
            code += mixed ^ (mixed >> np.uint64(32))
        hashes[row] = (code ^ (code >> np.uint64(31))) * _GOLDEN


@compiled
def _first_copies(rows: Rows, labels: Indices, board: Indices) -> tuple[Indices, np.ndarray]:
    size, shift = 2, np.uint64(63)
    while size < 2 * rows.height:
        size, shift = 2 * size, shift - np.uint64(1)
    table, first, hashes = (
        np.zeros(size, np.int64),
        np.empty(rows.height, np.int64),
        np.empty(rows.height, np.uint64),
    )
    step = _VALUES_A_PIECE * rows.height // (len(rows.values) + 1) + 1
    share(
        board, -(-rows.height // step), _hash_rows, (step, rows, rows.values.view(np.uint64), labels, hashes)
    )
    for row in range(rows.height):  # the table holds rows counted from 1
        prefetch_line(table, hashes[min(row + _AHEAD, rows.height - 1)] >> shift)
        slot = np.int64(hashes[row] >> shift)
        while table[slot]:
            other = table[slot] - 1
            alike = hashes[other] == hashes[row] and labels[other] == labels[row]
            if alike and distance(rows, row, rows, other, True) == 0:
                break
            slot = (slot + 1) & (size - 1)
        if not table[slot]:
            table[slot] = row + 1
        first[row] = table[slot] - 1
    return first, hashes
