"""Chooses the rows of the next subproblem, and the wider set of rows to keep an eye on."""

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.kernels.neighbours import cells
from pnpe_core.solvers.active_set.run import Run

NO_ANCHORS = np.zeros(0, np.int64)

_FIRST_WIDTH = 0.3  # in margin units: about how far a model of a quarter of the rows is from the next one
_WATCH_WIDTH, _WATCH_GROWTH = 0.6, 4  # twice that, but never so many rows that watching outweighs solving
_NEARLY_ALL = 0.7  # of the rows: watching the rest too spares a later pass
_SPARE_SHARE, _SPARE_ROWS = 0.3, 100  # for rows that the violators' moves will disturb
_FREE_GROWTH = 1.3  # of the free set in a round
_PASS_SHARE = 0.25  # of the side of a square as large as a pass, so a sixteenth of its cost
_GUESSED_SHARE = 0.75  # of the room; the rest is for the worst violators
_ROOM_FOR_FREE = 0.7  # of a block: with more free rows, one subproblem has no room to find the others
_SPLIT_ROWS = 8192  # in each of several subproblems: larger blocks are slower and gain no more
_CELLS_EACH = 3  # enough to even out the bias, and few enough to keep neighbours together
_WORTH_SAMPLING, _SAMPLE_STEP = 6, 17  # odd, since regression has each row twice running
_SMALL = 400  # a subproblem of this many rows costs less than choosing among them


def size(kkt_slack: Floats, vectors: int, free: int, capacity: int, is_guess: bool) -> int:
    """Room for the rows that are free or want to move, and for some that soon may.

    Violators come in crowds that a few new support vectors satisfy, so beyond the free rows a block
    may cost only a fraction of a pass.
    """
    wanted = int(np.count_nonzero(kkt_slack <= 0)) * (1 + _SPARE_SHARE)
    if is_guess:
        wanted = max(wanted, int(np.count_nonzero(kkt_slack < _FIRST_WIDTH)))
    affordable = _FREE_GROWTH * free + _PASS_SHARE * (len(kkt_slack) * vectors) ** 0.5
    rows = max(int(min(wanted, affordable)) + _SPARE_ROWS, _SMALL)
    return rows if free > _ROOM_FOR_FREE * capacity else min(rows, capacity)


def subproblems(rows: Indices, run: Run) -> list[Indices]:
    """Split rows that are too many for one subproblem, as positions among them.

    Neighbours act on each other most, so they stay together in cells, cut afresh every round. Each part keeps
    its own sum, so it gets several cells at random: that evens out the bias between the regions.
    """
    capacity = run.memory.capacity(run.precision)
    if len(rows) <= capacity:
        return [np.arange(len(rows))]
    most = min(capacity, _SPLIT_ROWS)
    parts = cells(run.engine.rows, rows, most // _CELLS_EACH, run.random)
    shuffled = np.concatenate([parts[number] for number in run.random.permutation(len(parts))])
    return [np.sort(subproblem) for subproblem in np.array_split(shuffled, -(-len(rows) // most))]


def anchors(free: np.ndarray, guessed_distances: Floats, size: int) -> Indices:
    """The free rows and those that the guess placed nearest the margin, for when violators are too many.

    The model is then worse than the guess, and its worst violators are one crowd: a subproblem of those alone
    overshoots, and the next one overshoots back.
    """
    if (room := size - np.count_nonzero(free)) <= _SPARE_ROWS:
        return NO_ANCHORS
    nearest = np.argpartition(guessed_distances, count := int(_GUESSED_SHARE * room))[:count]
    kept = free.copy()
    kept[nearest[guessed_distances[nearest] < 1]] = True  # a cold guess places every row at 1
    return kept.nonzero()[0]


def least_slack(kkt_slack: Floats, rises: np.ndarray, size: int, kept: Indices) -> Indices:
    """The `kept` rows and the least safe others, `size` in all and in order.

    The sum is fixed, so both directions get some places. With the worst row of each, a solve can always gain.
    """
    share, is_taken = min(size // 4, (size - len(kept)) // 2), np.zeros(len(rises), bool)
    is_taken[kept] = True
    for group in (rises, ~rises):
        is_taken[_least(kkt_slack, group, share)] = True
    is_taken[_least(kkt_slack, ~is_taken, size - int(is_taken.sum()))] = True
    return is_taken.nonzero()[0]


def _least(values: Floats, among: np.ndarray, count: int) -> Indices:
    """The places of the least values. A sample first tells which are too large to be among them."""
    if len(values) > _WORTH_SAMPLING * count > 0:
        sample, rank = values[::_SAMPLE_STEP][among[::_SAMPLE_STEP]], 2 * count // _SAMPLE_STEP + 2
        if rank < len(sample):
            likely = among & (values <= np.partition(sample, rank)[rank])
            among = likely if np.count_nonzero(likely) >= count else among
    places = among.nonzero()[0]
    return places[np.argpartition(values[places], count)[:count]] if len(places) > count else places


def watched_rows(kkt_slack: Floats, subproblem: Indices) -> Indices:
    """The subproblem, and the rows that solving it could well disturb."""
    most, near = _WATCH_GROWTH * len(subproblem), kkt_slack < _WATCH_WIDTH
    if np.count_nonzero(near) > most:
        near = kkt_slack < np.partition(kkt_slack[near], most)[most]
    near[subproblem] = True
    return near.nonzero()[0] if np.count_nonzero(near) < _NEARLY_ALL * len(near) else np.arange(len(near))
