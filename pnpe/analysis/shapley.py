"""Shapley values of any function of a row, from its values on mixtures of that row and background rows."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from pnpe.features.arrays import Matrix

EXACT_COLUMNS = 7  # up to here, every mixture is scored
MIXTURES = 2**EXACT_COLUMNS  # for one background row
_BATCH_CELLS = 1 << 20


class _Subsets(NamedTuple):
    """Every mixture, which is exact."""

    members: np.ndarray  # a line for each mixture, a column for each player
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.members)

    def taken(self, mixtures: np.ndarray) -> np.ndarray:
        return self.members[mixtures]

    def values(self, worths: np.ndarray) -> np.ndarray:
        return worths @ self.weights


class _Orders(NamedTuple):
    """The mixtures met when the row's columns come in one at a time. Each order's gains add up."""

    ranks: np.ndarray  # a line for each order, a column for each player

    def __len__(self) -> int:
        return self.ranks.size + len(self.ranks)

    def taken(self, mixtures: np.ndarray) -> np.ndarray:
        orders, steps = np.divmod(mixtures, self.ranks.shape[1] + 1)
        return self.ranks[orders] < steps[:, None]

    def values(self, worths: np.ndarray) -> np.ndarray:
        gains = np.diff(worths.reshape(len(self.ranks), -1))
        return np.take_along_axis(gains, self.ranks, axis=1).mean(axis=0)


@cache
def _subsets(players: int) -> _Subsets:
    members = np.arange(2**players)[:, None] >> np.arange(players) & 1 > 0
    others = members.sum(axis=1, keepdims=True) - members
    return _Subsets(members, np.where(members, 1, -1) / (players * special.comb(players - 1, others)))


def random_orders(players: int, steps: int, seed: int, count: int) -> np.ndarray:
    """`count` sets of orders, with about that many `steps` in each set."""
    orders = np.random.default_rng(seed).random((count, max(steps // (2 * players), 1), players)).argsort()
    # With its reverse, an order is exact for whatever columns do alone and in twos.
    return np.concatenate([orders, orders[..., ::-1]], axis=1)


def _design(players: int, seed: int) -> _Subsets | _Orders:
    if players <= EXACT_COLUMNS:
        return _subsets(players)
    return _Orders(random_orders(players, MIXTURES, seed, 1)[0].argsort())


def sampled_shapley(
    worth: Callable[[Matrix], np.ndarray], row: Matrix, background: Matrix, groups: np.ndarray
) -> np.ndarray:
    """A value for each group of columns. They add up to the row's worth less the background's mean.

    `row` is a matrix of one row, and `groups` has the group of each column.
    """
    values, width, columns = np.zeros(groups.max() + 1), len(groups), None
    if sparse.issparse(row):
        both = sparse.vstack([row, background], format="csr")
        columns = np.unique(both.indices)
        narrow, groups = both[:, columns].toarray(), groups[columns]
        row, background = narrow[:1], narrow[1:]
    players = [np.unique(groups[differs]) for differs in row != background]  # no other has any value
    games = [
        (other, own, _design(len(own), seed))
        for seed, (other, own) in enumerate(zip(background, players, strict=True))
        if len(own)
    ]

    def mixtures() -> Iterator[Matrix]:
        for other, own, design in games:
            # Where the two rows agree, it makes no difference which player's turn a column follows.
            shown = slice(None) if columns is None else np.flatnonzero((row[0] != 0) | (other != 0))
            places = np.searchsorted(own, groups[shown]) % len(own)
            for some in np.array_split(np.arange(len(design)), len(design) * len(places) // _BATCH_CELLS + 1):
                mixed = np.where(design.taken(some).take(places, axis=1), row[0, shown], other[shown])
                yield mixed if columns is None else _widened(mixed, columns[shown], width)

    worths = np.concatenate([np.zeros(0), *map(worth, _batches(mixtures()))])
    for _, own, design in games:
        values[own] += design.values(worths[: len(design)])
        worths = worths[len(design) :]
    return values / len(background)


def _widened(narrow: np.ndarray, columns: np.ndarray, width: int) -> Matrix:
    packed = sparse.csr_matrix(narrow)
    return sparse.csr_matrix((packed.data, columns[packed.indices], packed.indptr), (len(narrow), width))


def _batches(matrices: Iterable[Matrix]) -> Iterator[Matrix]:
    """Joined, since scoring a few rows costs far more for each than scoring many."""
    waiting: list[Matrix] = []
    for matrix in matrices:
        if waiting and sum(each.size for each in waiting) + matrix.size > _BATCH_CELLS:
            yield _stacked(waiting)
            waiting = []
        waiting.append(matrix)
    if waiting:
        yield _stacked(waiting)


def _stacked(matrices: list[Matrix]) -> Matrix:
    return sparse.vstack(matrices, format="csr") if sparse.issparse(matrices[0]) else np.vstack(matrices)
