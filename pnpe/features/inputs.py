"""Rows whose cells have been read, but not yet encoded."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_matrix

from pnpe.errors import quoted
from pnpe.tables.table import Coded

Values: TypeAlias = np.ndarray | Coded

_MOST_WARNINGS = 50


class Stacked(NamedTuple):
    """The same columns in few objects: the plain numbers of a request as one array, with a line for each."""

    names: list[str]
    numbers: np.ndarray
    others: dict[str, Values]


@dataclass(frozen=True)
class Inputs:
    """By column name: `Coded` for words, and else floats with NaN for none. Vectors are a matrix."""

    rows: int
    values: dict[str, Values]
    sparse: csr_matrix | None = None
    stacked: Stacked | None = None

    def __getitem__(self, rows: np.ndarray) -> "Inputs":
        """`rows` are positions in rising order."""
        if len(rows) == self.rows:
            return self
        values = {name: column[rows] for name, column in self.values.items()}
        return Inputs(len(rows), values, None if self.sparse is None else self.sparse[rows])

    def floats(self, name: str) -> np.ndarray:
        values = self.values[name]
        assert isinstance(values, np.ndarray)
        return values

    def words(self, name: str) -> Coded:
        values = self.values[name]
        assert isinstance(values, Coded)
        return values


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
