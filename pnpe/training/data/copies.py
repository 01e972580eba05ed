"""Tells copies of one record from different records that happen to have the same values.

A model that is scored on copies of its training rows is flattered. But where few values are possible, new
rows repeat old ones too, and holding out all the rows of one kind would ask what no user will.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pnpe.features.inputs import Inputs
from pnpe.features.schema import Schema
from pnpe.tables.table import Coded

_FEW_VALUES = 20
_MOST_EXCESS = 20  # columns that go together make some rows this much commoner than independent ones would
_WIDEST_SPARSE = 200
_ROWS_PER_LEVEL = 10  # of a column that others may follow from, as a country from a city
_MOST_DETERMINERS, _SAMPLE_ROWS = 20, 5000


def record_keys(schema: Schema, inputs: Inputs, digests: np.ndarray) -> np.ndarray:
    """A number for each row, which only copies of one record share."""
    kinds, _ = pd.factorize(digests)
    counts = np.bincount(kinds)
    if counts.max() == 1 or (inputs.sparse is not None and inputs.sparse.shape[1] > _WIDEST_SPARSE):
        return kinds
    first_rows = np.unique(kinds, return_index=True)[1]
    expected = (len(kinds) - 1) * _chances(schema, inputs[first_rows], counts)
    by_chance = expected >= np.maximum(1, counts / _MOST_EXCESS)
    return pd.factorize(np.where(by_chance[kinds], len(counts) + np.arange(len(kinds)), kinds))[0]


def _chances(schema: Schema, distinct: Inputs, counts: np.ndarray) -> np.ndarray:
    """That another record has all the values of each distinct row, were the columns independent."""
    columns = list(_columns(schema, distinct))
    chances = np.ones(len(counts))
    redundant = _redundant(columns, counts.sum())
    for place, (codes, occupancy) in enumerate(columns):
        if place not in redundant:
            # Copies raise a value's share of the rows, but not its share of the other distinct rows.
            of_rows = np.bincount(codes, counts) / counts.sum()
            of_others = (np.bincount(codes) - 1) / max(len(codes) - 1, 1)
            chances *= np.maximum(occupancy * of_rows, of_others)[codes]
    return chances


def _columns(schema: Schema, distinct: Inputs) -> Iterator[tuple[np.ndarray, float]]:
    """Each column's values, numbered, and the share of its possible values that occur."""
    for field in schema.fields:
        values = distinct.values[field.name]
        if isinstance(values, Coded):
            codes = pd.factorize(values.codes)[0].astype(np.int32)
            yield codes, float(field.type == "categorical" or codes.max() < _FEW_VALUES)
        elif values.ndim == 1:
            yield _numbers(values)
        else:  # a weighted sum tells vectors apart
            codes, _ = _numbers(values @ np.sqrt(np.arange(2, values.shape[1] + 2)))
            yield codes, float(codes.max() < _FEW_VALUES)
    if distinct.sparse is not None:
        by_column = distinct.sparse.tocsc()
        yield from (_numbers(by_column[:, place].toarray()[:, 0]) for place in range(by_column.shape[1]))


def _numbers(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Any multiple of the least step between two of them was possible."""
    codes, levels = pd.factorize(values, use_na_sentinel=False)
    levels = np.sort(levels[~np.isnan(levels)])
    possible = len(levels) if len(levels) <= _FEW_VALUES else np.ptp(levels) / np.diff(levels).min() + 1
    return codes.astype(np.int32), max(len(levels), 1) / max(possible, 1)


def _redundant(columns: list[tuple[np.ndarray, float]], rows: int) -> set[int]:
    """The discrete columns that follow from another, and so add no possibilities."""
    levels = {place: codes.max() + 1 for place, (codes, occupancy) in enumerate(columns) if occupancy >= 1}
    places = sorted(levels, key=lambda place: -levels[place])
    redundant: set[int] = set()
    sample = np.random.default_rng(0).permutation(len(columns[0][0]))[:_SAMPLE_ROWS]
    table = np.array([columns[place][0][sample] for place in places])
    determiners = [line for line, place in enumerate(places) if levels[place] * _ROWS_PER_LEVEL <= rows]
    for line in determiners[:_MOST_DETERMINERS]:
        _, first, same = np.unique(table[line], return_index=True, return_inverse=True)
        follows = (table[line + 1 :] == table[line + 1 :, first[same]]).all(axis=1)
        redundant.update(places[line + 1 + offset] for offset in np.flatnonzero(follows))
    return redundant
