"""Chooses the held-out rows. Copies, whose `records` are equal, are never both trained on and scored."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components


class RowSplit(NamedTuple):
    training: np.ndarray
    held_out: np.ndarray
    warnings: list[str]


def at_random(records: np.ndarray, codes: np.ndarray, share: float, seed: int) -> RowSplit:
    return _parts(_hold_out(pd.factorize(records)[0], codes, codes, share, seed), records)


def linked_groups(records: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """`groups` numbers them from 0. A row with -1 is a group of its own."""
    groups = pd.factorize(np.where(groups < 0, groups.max() + 1 + np.arange(len(groups)), groups))[0]
    # Groups that share a row go together, unless that chains most of them into one.
    rows = groups.max() + 1 + pd.factorize(records)[0]
    links = sparse.coo_matrix((np.ones(len(groups)), (groups, rows)), shape=(rows.max() + 1,) * 2)
    joined = connected_components(links, directed=False)[1][groups]
    return joined if np.bincount(joined).max() <= len(joined) / 2 else groups


def by_group(records: np.ndarray, codes: np.ndarray, groups: np.ndarray, share: float, seed: int) -> RowSplit:
    groups = linked_groups(records, groups)
    held_out = _hold_out(groups, codes, codes, share, seed)
    if held_out.mean() < share / 2:  # too few groups for each class to give its share
        held_out = _hold_out(groups, codes, np.zeros_like(codes), share, seed, at_least_one=True)
    return _parts(held_out, records)


def by_time(records: np.ndarray, times: np.ndarray, share: float) -> RowSplit:
    """The latest rows. Rows of the same moment stay together."""
    moments, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(moments) < 2:
        return _parts(np.zeros(len(times), dtype=bool), records)
    earlier = np.cumsum(counts)[:-1]
    parts = _parts(times > moments[np.abs(earlier - (1 - share) * counts.sum()).argmin()], records)
    if undated := np.isnan(times).sum():
        parts.warnings.append(f"Rows with no time were not held out: {undated:,}.")
    return parts


def forward_in_time(records: np.ndarray, times: np.ndarray, count: int) -> list[RowSplit]:
    """Up to `count` folds, each of which is trained on all the rows before its own."""
    ends = np.unique(np.nanquantile(times, np.linspace(0, 1, count + 2)[1:], method="lower"))
    folds = []
    for start, end in pairwise(ends):
        training, held_out, _ = _parts(times > start, records)
        folds.append(RowSplit(training, held_out[times[held_out] <= end], []))
    return folds


def _parts(held_out: np.ndarray, records: np.ndarray) -> RowSplit:
    """Where time or groups put copies on both sides, the held-out ones are not scored."""
    seen = held_out & np.isin(records, records[~held_out])
    warning = (
        f"Held-out rows that are identical to training rows were left out of the metrics: {seen.sum():,}."
    )
    return RowSplit(
        np.flatnonzero(~held_out), np.flatnonzero(held_out & ~seen), [warning] if seen.any() else []
    )


def _hold_out(
    groups: np.ndarray,
    codes: np.ndarray,
    strata: np.ndarray,
    share: float,
    seed: int,
    at_least_one: bool = False,
) -> np.ndarray:
    """A mask of about `share` of each stratum, in whole groups. Training loses no class.

    scikit-learn's StratifiedGroupKFold only makes shares of 1/k, and loops in Python over every group.
    """
    _, first_rows, sizes = np.unique(groups, return_index=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(sizes))
    last_of_class = np.zeros(codes.max() + 1, dtype=np.intp)
    np.maximum.at(last_of_class, codes, np.argsort(order)[groups])
    group_strata = strata[first_rows][order]
    chosen = np.zeros(len(sizes), dtype=bool)
    by_stratum = np.argsort(group_strata, kind="stable")
    for members in np.split(order[by_stratum], np.flatnonzero(np.diff(group_strata[by_stratum])) + 1):
        midpoints = np.cumsum(sizes[members]) - sizes[members] / 2
        chosen[members[midpoints <= share * sizes[members].sum()]] = True
    chosen[order[0]] |= at_least_one
    chosen[order[last_of_class]] = False
    return chosen[groups]
