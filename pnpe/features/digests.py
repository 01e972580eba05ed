"""A 64-bit digest of each row's values. Model files hold them, so the function must never change."""

from hashlib import blake2b

import numpy as np
import pandas as pd

from pnpe.features.inputs import Inputs, Values
from pnpe.tables.cells.words import fold
from pnpe.tables.table import Coded

_BLOCK_CELLS = 100_000
_STEP, _LAST_SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(31)
_ROUNDS = ((np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)), (np.uint64(27), np.uint64(0x94D049BB133111EB)))


def row_digests(inputs: Inputs) -> np.ndarray:
    digests = np.zeros(inputs.rows, dtype=np.uint64)
    for values in inputs.values.values():
        digests = _mix(_mix(digests) ^ _column_bits(values))
    if inputs.sparse is not None:
        entries = inputs.sparse.tocoo()
        np.add.at(digests, entries.row, _mix(_mix(entries.col.astype(np.uint64)) ^ _float_bits(entries.data)))
    return digests


def example_keys(digests: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Unlike the digests, these tell identical rows apart: by their target, and then by their order."""
    keys = _mix(digests ^ _mix(_float_bits(targets.astype(float))))
    return keys + pd.Series(keys).groupby(keys, sort=False).cumcount().to_numpy(np.uint64)


def distinct(digests: np.ndarray) -> np.ndarray:
    """In order. `np.unique` would hash them first, which takes ten times as long."""
    ordered = np.sort(digests)
    return ordered[np.diff(ordered, prepend=~ordered[:1]) != 0]


def _column_bits(values: Values) -> np.ndarray:
    if isinstance(values, Coded):
        return values.map(_word_bits, 0, np.uint64)
    if values.ndim == 1:
        return _float_bits(values)
    places = _mix(np.arange(values.shape[1], dtype=np.uint64))
    blocks = np.array_split(values, values.size // _BLOCK_CELLS + 1)
    return np.concatenate([_mix(places ^ _float_bits(block)).sum(axis=1) for block in blocks])


def _word_bits(text: str) -> int:
    return int.from_bytes(blake2b(fold(text).encode(), digest_size=8).digest(), "little")


def _float_bits(values: np.ndarray) -> np.ndarray:
    """Adding zero turns -0.0 into 0.0. NaN has many bit patterns, and no value is infinite."""
    return np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)


def _mix(bits: np.ndarray) -> np.ndarray:
    """One step of the SplitMix64 generator."""
    bits = bits + _STEP
    for shift, factor in _ROUNDS:
        bits ^= bits >> shift
        bits *= factor
    bits ^= bits >> _LAST_SHIFT
    return bits
