"""Chooses the held-out rows."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import pairwise

import numpy as np

from app.tabular.table import Matrix


def row_digests(values: Matrix) -> np.ndarray:
    """Equal for rows with the same feature values."""
    return np.array([blake2b(row, digest_size=16).digest() for row in _row_bytes(values)])


def _row_bytes(values: Matrix) -> Iterator[bytes]:
    if isinstance(values, np.ndarray):
        return ((row + 0.0).tobytes() for row in values)  # adding zero turns -0.0 into 0.0
    return (
        values.indices[start:end].astype(np.int64).tobytes() + values.data[start:end].tobytes()
        for start, end in pairwise(values.indptr)
    )


def held_out(values: Matrix, codes: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of each class. Identical rows stay together, and training loses no class.

    scikit-learn's StratifiedGroupKFold only makes shares of 1/k, and loops in Python over every group.
    """
    _, first_rows, groups, sizes = np.unique(
        row_digests(values), return_index=True, return_inverse=True, return_counts=True
    )
    order = np.random.default_rng(seed).permutation(len(sizes))
    turn = np.argsort(order)
    last_of_class = np.zeros(codes.max() + 1, dtype=np.intp)
    np.maximum.at(last_of_class, codes, turn[groups])
    group_class = codes[first_rows][order]
    chosen = np.zeros(len(sizes), dtype=bool)
    for code in np.unique(group_class):
        members = order[group_class == code]
        midpoints = np.cumsum(sizes[members]) - sizes[members] / 2
        chosen[members[midpoints <= share * sizes[members].sum()]] = True
    chosen[order[last_of_class]] = False
    return chosen[groups]
