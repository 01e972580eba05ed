"""A file's cells in memory, as they were written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pnpe.tables.cells.numbers import spell_number
from pnpe.tables.form import Form
from pnpe.tables.options import ColumnType, ReadAs


@dataclass(frozen=True)
class Coded:
    """Text that repeats: each row's position in `levels`, or -1 for no value."""

    levels: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, cells: pa.Array) -> Self:
        encoded = pc.dictionary_encode(cells)
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())

    def __getitem__(self, rows: np.ndarray | slice) -> "Coded":
        return Coded(self.levels, self.codes[rows])

    def map(self, convert: Callable[[str], Any], missing: Any, dtype: Any) -> np.ndarray:
        """A value for each row. `convert` sees each level that occurs once."""
        present, inverse = np.unique(self.codes, return_inverse=True)
        values = [convert(self.levels[code]) if code >= 0 else missing for code in present.tolist()]
        return np.array(values, dtype=dtype)[inverse]

    def without(self, is_missing: Callable[[str], bool]) -> "Coded":
        gone = np.array([*map(is_missing, self.levels), True])
        return Coded(self.levels, np.where(gone[self.codes], -1, self.codes))

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.levels)).tolist()
        return {level: count for level, count in zip(self.levels, counts, strict=True) if count}


def numbered_names(count: int) -> list[str]:
    """The names of the columns of a file that has no header."""
    return [f"column_{position}" for position in range(1, count + 1)]


def spell(value: object) -> str:
    """A value of a typed format, as a cell of a CSV file would hold it."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float):
        return "" if value != value else spell_number(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime) and value.timetz() == time():
        return str(value.date())
    if isinstance(value, timedelta):
        return spell_number(value.total_seconds())
    return "" if value is None else str(value)


@dataclass(frozen=True)
class Column:
    """`cells` is trimmed text, empty for no value. The rest is what a typed format knows besides."""

    cells: pa.Array
    stored_as: Literal["text", "boolean"] | None = None
    stored_numbers: np.ndarray | None = None  # NaN where the cell was not stored as a number
    declared: ColumnType | None = None

    @classmethod
    def from_text(cls, cells: pa.ChunkedArray) -> Self:
        return cls(pc.utf8_trim_whitespace(cells).combine_chunks())

    @classmethod
    def from_values(cls, values: Sequence[Any]) -> Self:
        cells = pa.array(map(spell, values), pa.string(), size=len(values))
        types = {type(value) for value in values if value is not None and value != ""}
        if types & {int, float}:
            # Text, not float(), because an integer may be too large for one.
            stored = pa.array([type(value) in (int, float) and value == value for value in values])
            numbers = pc.cast(pc.if_else(stored, cells, None), pa.float64())
            return cls(cells, stored_numbers=numbers.to_numpy(zero_copy_only=False))
        return cls(cells, "boolean" if types == {bool} else "text" if types == {str} else None)

    def take(self, rows: np.ndarray) -> "Column":
        numbers = None if self.stored_numbers is None else self.stored_numbers[rows]
        return Column(self.cells.take(rows), self.stored_as, numbers, self.declared)

    def cell(self, row: int) -> str:
        return self.cells[int(row)].as_py()

    def filled(self) -> np.ndarray:
        return pc.binary_length(self.cells).to_numpy() > 0


@dataclass(frozen=True)
class SparseColumns:
    """Numeric columns that are mostly zero. Without `names` they are LIBSVM's: column i holds index i."""

    matrix: sparse.csr_matrix
    names: list[str] | None = None

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names or ())}

    @cached_property
    def by_column(self) -> sparse.csc_matrix:
        return self.matrix.tocsc()


@dataclass(frozen=True)
class Table:
    rows: int
    names: list[str]  # of the dense columns and the named sparse ones, in file order
    columns: dict[str, Column]
    read_as: ReadAs
    sparse: SparseColumns | None = None
    warnings: list[str] = field(default_factory=list)
    form: Form = field(default_factory=Form)

    @property
    def indices(self) -> range:
        """The feature indices of LIBSVM text, which start at 1 unless the file uses 0."""
        if self.sparse is None or self.sparse.names is not None:
            return range(0)
        return range(0 if (self.sparse.matrix.indices == 0).any() else 1, self.sparse.matrix.shape[1])

    def column(self, name: str) -> Column:
        """A sparse column is made dense."""
        if name in self.columns or self.sparse is None:
            return self.columns[name]
        return Column.from_values(
            self.sparse.by_column[:, self.sparse.positions[name]].toarray()[:, 0].tolist()
        )
