"""Joins the inputs of many small requests, to count them at once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pnpe.features.inputs import Inputs, Stacked, Values
from pnpe.tables.table import Coded


def batches(parts: Sequence[Inputs | Stacked]) -> Iterator[Inputs]:
    """All the rows, in any order."""
    if stacked := [part for part in parts if isinstance(part, Stacked)]:
        numbers = np.concatenate([part.numbers for part in stacked], axis=1)
        values = dict(zip(stacked[0].names, numbers, strict=True))
        yield Inputs(numbers.shape[1], values | _columns([part.others for part in stacked]))
    whole = [part for part in parts if isinstance(part, Inputs)]
    if len(whole) <= 1:
        yield from whole
        return
    matrix = None if whole[0].sparse is None else sparse.vstack([part.sparse for part in whole], "csr")
    yield Inputs(sum(part.rows for part in whole), _columns([part.values for part in whole]), matrix)


def _columns(parts: Sequence[Mapping[str, Values]]) -> dict[str, Values]:
    return {name: _column([part[name] for part in parts]) for name in parts[0]}


def _column(parts: Sequence[Any]) -> Values:
    if not isinstance(parts[0], Coded):
        return np.concatenate(parts)
    texts = [part.levels[code] if code >= 0 else None for part in parts for code in part.codes.tolist()]
    codes, levels = pd.factorize(np.array(texts, object))
    return Coded(levels.tolist(), codes)
