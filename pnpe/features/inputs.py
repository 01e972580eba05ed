"""Rows whose cells have been read, but not yet encoded."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, vstack

from pnpe.errors import quoted
from pnpe.tables.table import Coded

Values: TypeAlias = np.ndarray | Coded

_MOST_WARNINGS = 50


@dataclass(frozen=True)
class Inputs:
    """By column name: `Coded` for words, and else floats with NaN for none. Vectors are a matrix."""

    rows: int
    values: dict[str, Values]
    sparse: csr_matrix | None = None

    def __getitem__(self, rows: np.ndarray) -> "Inputs":
        """`rows` are positions in rising order."""
        if len(rows) == self.rows:
            return self
        values = {name: column[rows] for name, column in self.values.items()}
        return Inputs(len(rows), values, None if self.sparse is None else self.sparse[rows])

    @classmethod
    def joined(cls, parts: Sequence["Inputs"]) -> "Inputs":
        """The rows of one model's inputs, one after another."""
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part.values.values() for part in parts), strict=True)
        values = dict(zip(parts[0].values, map(_joined, columns), strict=True))
        sparse = None if parts[0].sparse is None else vstack([part.sparse for part in parts], "csr")
        return cls(sum(part.rows for part in parts), values, sparse)

    def floats(self, name: str) -> np.ndarray:
        values = self.values[name]
        assert isinstance(values, np.ndarray)
        return values

    def words(self, name: str) -> Coded:
        values = self.values[name]
        assert isinstance(values, Coded)
        return values


def _joined(parts: Sequence[Any]) -> Values:
    if not isinstance(parts[0], Coded):
        return np.concatenate(parts)
    texts = [part.levels[code] if code >= 0 else None for part in parts for code in part.codes.tolist()]
    codes, levels = pd.factorize(np.array(texts, object))
    return Coded(levels.tolist(), codes)


class Remark(NamedTuple):
    """Something about some cells of a column that makes their rows' predictions less sure."""

    column: str
    rows: np.ndarray
    fact: str
    first_cell: object = None


def as_warnings(remarks: Iterable[Remark]) -> list[str]:
    warnings = []
    for column, rows, fact, cell in remarks:
        shown = "" if cell is None else f" ({quoted(cell)})"
        others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        warnings.append(f"Column {quoted(column)}, row {rows[0] + 1}{shown}{others}: {fact}.")
    return warnings[:_MOST_WARNINGS]


def by_row(remarks: Iterable[Remark]) -> dict[int, list[str]]:
    facts = defaultdict(list)
    for remark in remarks:
        fact = f"{remark.column}: {remark.fact}"
        for row in remark.rows.tolist():
            facts[row].append(fact)
    return facts
