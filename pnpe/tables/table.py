"""A table in memory: its columns' cells as they were written, their values as they were typed, or both."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pnpe.tables.cells.day_numbers import DayZero
from pnpe.tables.form import Form
from pnpe.tables.options import ColumnType, Limits, ReadAs
from pnpe.tables.spelling import spell, spell_array
from pnpe.tables.typed import is_number, is_vector

# Up to this many cells, a loop in Python is quicker than the calls into Arrow or NumPy.
SHORT = 32
WEIGHT_COLUMN = "instance_weight"  # holds the weights that ARFF gives its rows


@dataclass(frozen=True)
class Coded:
    """Text that repeats: each row's position in `levels`, or -1 for no value."""

    levels: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, cells: pa.Array) -> Self:
        """The levels are those that occur, in the order in which they do."""
        if isinstance(cells, pa.DictionaryArray):
            used = pc.dictionary_encode(cells.indices)
            return cls(cells.dictionary.take(used.dictionary).to_pylist(), used.indices.to_numpy())
        if len(cells) <= SHORT:
            levels: dict[str, int] = {}
            codes = [levels.setdefault(cell, len(levels)) for cell in cells.to_pylist()]
            return cls(list(levels), np.array(codes, np.int32))
        encoded = pc.dictionary_encode(cells)
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())

    def __getitem__(self, rows: np.ndarray | slice) -> "Coded":
        return Coded(self.levels, self.codes[rows])

    def map(self, convert: Callable[[str], Any], missing: Any, dtype: Any) -> np.ndarray:
        """A value for each row. `convert` sees each level that occurs once."""
        if len(self.codes) == 1:
            present, inverse = self.codes, None
        elif len(self.codes) > len(self.levels):  # counting is quicker than sorting
            occurs = np.bincount(self.codes + 1, minlength=1) > 0
            present, inverse = np.flatnonzero(occurs) - 1, (np.cumsum(occurs) - 1)[self.codes + 1]
        else:
            present, inverse = np.unique(self.codes, return_inverse=True)
        values = [convert(self.levels[code]) if code >= 0 else missing for code in present.tolist()]
        return np.array(values, dtype) if inverse is None else np.array(values, dtype)[inverse]

    def without(self, is_missing: Callable[[str], bool]) -> "Coded":
        if not any(gone := list(map(is_missing, self.levels))):
            return self
        return Coded(self.levels, np.where(np.array([*gone, True])[self.codes], -1, self.codes))

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.levels)).tolist()
        return {level: count for level, count in zip(self.levels, counts, strict=True) if count}


def numbered_names(count: int) -> list[str]:
    """The names of the columns of a file that has no header."""
    return [f"column_{position}" for position in range(1, count + 1)]


@dataclass(frozen=True)
class Column:
    """A text format gives `text`, and a typed one `typed`. A mixed or parsed column has both.

    `text` is trimmed, and empty for no value. It may be a dictionary, or null where `typed` says it all.
    `typed` holds numbers, moments or lists of numbers, and is null where only `text` may hold a value.
    """

    text: pa.Array | None = None
    stored_as: Literal["text", "boolean"] | None = None
    declared: ColumnType | None = None
    typed: pa.Array | None = None
    unit: str | None = None  # of `typed`
    is_parsed: bool = False  # `typed` has every value that `text` spells
    ticks: int | None = None  # of durations: how many of the format's own unit make a second

    @classmethod
    def from_text(cls, cells: pa.ChunkedArray) -> Self:
        return cls(pc.utf8_trim_whitespace(cells).combine_chunks())

    @classmethod
    def from_values(cls, values: Sequence[Any]) -> Self:
        """From Python's own values. None, NaN and an empty string are no value."""
        types = {type(value) for value in values if value is not None and value != ""}
        if types and (types <= {int, float} or types == {list}):
            with suppress(pa.ArrowException, OverflowError):  # a long integer, or a list of other things
                typed = pa.array([None if value == "" else value for value in values])
                if is_number(typed.type) or is_vector(typed.type):
                    return cls(typed=typed)
        text = pa.array(list(map(spell, values)), pa.string())
        if types & {int, float}:
            # Text, not float(), because an integer may be too large for one.
            stored = pa.array([type(value) in (int, float) and value == value for value in values])
            return cls(text, typed=pc.cast(pc.if_else(stored, text, None), pa.float64()))
        return cls(text, "boolean" if types == {bool} else "text" if types == {str} else None)

    def __len__(self) -> int:
        return len(self.typed if self.text is None else self.text)  # type: ignore[arg-type]

    @property
    def words(self) -> pa.Array:
        """Every cell as text, which may be a dictionary. Typed values are spelled anew at each call."""
        if self.text is None:
            return spell_array(self.typed)
        return pc.coalesce(self.text, spell_array(self.typed)) if self.text.null_count else self.text

    @property
    def cells(self) -> pa.Array:
        """The words as plain strings. Where some rows will do, `take` them first."""
        words = self.words
        return words.dictionary_decode() if isinstance(words, pa.DictionaryArray) else words

    def take(self, rows: np.ndarray | pa.Array | slice) -> "Column":
        text, typed = (
            part if part is None else part[rows] if isinstance(rows, slice) else part.take(rows)
            for part in (self.text, self.typed)
        )
        return replace(self, text=text, typed=typed)

    def cell(self, row: int) -> str:
        if self.text is not None and not self.text.null_count:
            return self.text[int(row)].as_py()
        return self.take(slice(row, row + 1)).words[0].as_py()

    def filled(self) -> np.ndarray:
        return pc.binary_length(self.cells).to_numpy() > 0

    def text_sizes(self) -> np.ndarray:
        """In bytes, for each row of `text`."""
        if isinstance(self.text, pa.DictionaryArray):
            return pc.binary_length(self.text.dictionary).to_numpy()[self.text.indices.to_numpy()]
        return pc.binary_length(self.text).to_numpy()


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
    day_zero: DayZero | None = None  # of a workbook
    limits: Limits = field(default_factory=Limits)  # the size of a vector shows only as it is read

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
        return Column(typed=pa.array(self.sparse.by_column[:, self.sparse.positions[name]].toarray()[:, 0]))


def apart_from(names: Sequence[str], ours: Sequence[str]) -> list[str]:
    """Programs read our columns by name, so it is the input's that give way."""
    reserved, taken = set(ours), {*names, *ours}
    renamed = []
    for name in names:
        if name in reserved:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        renamed.append(name)
    return renamed
