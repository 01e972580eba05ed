"""Turns a table, or the rows of a request, into the matrix of raw feature values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from app.errors import Invalid, listed, quoted
from app.tabular.numbers import parse_number
from app.tabular.table import Table

Row: TypeAlias = Sequence[object] | Mapping[str, object]


@dataclass(frozen=True)
class NamedFeatures:
    """Numeric columns of a table."""

    names: list[str]

    def from_table(self, table: Table) -> np.ndarray:
        return np.column_stack([np.asarray(table.columns[name].numbers) for name in self.names])

    def from_rows(self, rows: Sequence[Row]) -> np.ndarray:
        return np.array([self._values(row, number) for number, row in enumerate(rows, 1)])

    def _values(self, row: Row, number: int) -> list[float]:
        if isinstance(row, Mapping):
            if absent := [name for name in self.names if name not in row]:
                raise Invalid("missing_column", f"Row {number} lacks {listed(absent)}. Give every feature.")
            row = [row[name] for name in self.names]
        return _positional(row, number, self.names)


@dataclass(frozen=True)
class IndexedFeatures:
    """The numbered features of LIBSVM text, plus one spare column.

    LIBSVM lets an index that training never saw add to a row's distance from every support vector.
    The spare column, zero in training, holds the length of all such values, which has the same effect.
    """

    indices: range

    @property
    def names(self) -> list[str]:
        return [str(index) for index in self.indices]

    def from_table(self, table: Table) -> sparse.csr_matrix:
        entries = sparse.coo_matrix(table.indexed)
        return self._matrix(table.rows, entries.row, entries.col, entries.data)

    def from_rows(self, rows: Sequence[Row]) -> sparse.csr_matrix:
        parsed = [self._entries(row, number) for number, row in enumerate(rows, 1)]
        return self._matrix(
            len(rows),
            np.repeat(np.arange(len(rows)), [len(row) for row in parsed]),
            np.array([index for row in parsed for index in row], dtype=np.int64),
            np.array([value for row in parsed for value in row.values()], dtype=float),
        )

    def _entries(self, row: Row, number: int) -> dict[int, float]:
        if not isinstance(row, Mapping):
            return dict(zip(self.indices, _positional(row, number, self.indices), strict=True))
        if others := [key for key in row if not (key.isdecimal() and len(key) < 19)]:
            raise Invalid(
                "invalid_row",
                f"Row {number} has {listed(others)}, but this model's features are LIBSVM indices.",
            )
        return {int(key): _number(cell, number, key) for key, cell in row.items()}

    def _matrix(
        self, count: int, rows: np.ndarray, indices: np.ndarray, values: np.ndarray
    ) -> sparse.csr_matrix:
        known = (indices >= self.indices.start) & (indices < self.indices.stop)
        spare = np.zeros(count)
        np.hypot.at(spare, rows[~known], values[~known])
        places = (rows[known], indices[known] - self.indices.start)
        seen = sparse.csr_matrix((values[known], places), shape=(count, len(self.indices)))
        matrix = sparse.hstack([seen, sparse.csr_matrix(spare[:, None])], format="csr")
        matrix.eliminate_zeros()
        return matrix


Features: TypeAlias = NamedFeatures | IndexedFeatures


def _positional(row: Sequence[object], number: int, names: Sequence[object]) -> list[float]:
    if len(row) != len(names):
        raise Invalid(
            "wrong_row_length",
            f"Row {number} has {len(row)} values, but the model takes {len(names)}: {listed(names)}.",
        )
    return [_number(cell, number, name) for cell, name in zip(row, names, strict=True)]


def _number(cell: object, row: int, column: object) -> float:
    if isinstance(cell, float) and math.isfinite(cell):
        return cell
    number = parse_number(str(cell).strip()) if isinstance(cell, int | str) else None
    if number is None:
        shown = "NaN" if cell != cell else "an empty cell" if cell in (None, "") else quoted(cell)
        raise Invalid("invalid_value", f"Row {row}, column {quoted(column)}: {shown} is not a finite number.")
    return number
