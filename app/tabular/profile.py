"""A summary of a table: enough to check a training request without reading the file again."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from app.errors import quoted
from app.tabular.numbers import MISSING_MARKS, parse_number
from app.tabular.options import ReadAs
from app.tabular.table import Column, Table

MAX_LISTED_VALUES = 20
MAX_LISTED_INDICES = 1000


class ColumnSummary(BaseModel):
    name: str
    type: Literal["numeric", "categorical"]
    missing: int


class ColumnProfile(ColumnSummary):
    distinct: int
    values: list[str] | None = None  # listed when there are few
    flaw: str | None = None  # the first cell that is not a number


class Profile(BaseModel):
    rows: int
    columns: list[ColumnProfile]
    first_index: int = 0
    index_count: int = 0

    @property
    def indices(self) -> range:
        return range(self.first_index, self.first_index + self.index_count)

    def by_name(self) -> dict[str, ColumnProfile]:
        return {column.name: column for column in self.columns}

    def summaries(self) -> list[ColumnSummary]:
        named = [ColumnSummary(name=each.name, type=each.type, missing=each.missing) for each in self.columns]
        shown = self.indices[:MAX_LISTED_INDICES]
        return named + [ColumnSummary(name=str(index), type="numeric", missing=0) for index in shown]


def profile_table(table: Table, read_as: ReadAs) -> tuple[Profile, list[str]]:
    """The profile, and warnings about whatever may have been misunderstood."""
    columns, warnings = [], []
    if read_as.skip_rows:
        warnings.append(
            f"The table was taken to start on line {read_as.skip_rows + 1}; `skip_rows` changes that."
        )
    for column in table.columns.values():
        words = _words(column, read_as.decimal)
        columns.append(profile := _profile_column(column, words))
        if 0 < words.sum() <= 0.1 * table.rows:
            warnings.append(f"Column {quoted(column.name)} is mostly numbers, but {profile.flaw}.")
        if _counts_rows(column):
            warnings.append(
                f"Column {quoted(column.name)} numbers the rows. It probably belongs in `ignore`."
            )
    indices = table.indices
    return Profile(
        rows=table.rows, columns=columns, first_index=indices.start, index_count=len(indices)
    ), warnings


def _words(column: Column, decimal: str) -> np.ndarray:
    """Which cells are neither numbers nor missing."""
    if column.numbers is not None:
        return np.zeros(len(column.numbers), dtype=bool)
    text = column.as_text()
    is_word = [
        level.lower() not in MISSING_MARKS and parse_number(level, decimal) is None
        for level in text.categories
    ]
    return np.array([*is_word, False])[text.codes]


def _profile_column(column: Column, words: np.ndarray) -> ColumnProfile:
    missing = column.missing()
    cells = column.text if column.text is not None else column.numbers
    distinct = pd.Series(cells).nunique()
    flaw = None
    if words.any():
        row = int(words.argmax())
        flaw = f"row {row + 1} holds {quoted(column.as_text()[row])}, which is not a number"
    elif missing.any():
        flaw = f"row {missing.argmax() + 1} is empty or NaN"
    return ColumnProfile(
        name=column.name,
        type="categorical" if column.numbers is None else "numeric",
        missing=int(missing.sum()),
        distinct=distinct,
        values=list(column.as_text().categories) if distinct <= MAX_LISTED_VALUES else None,
        flaw=flaw,
    )


def _counts_rows(column: Column) -> bool:
    numbers = column.numbers
    return (
        numbers is not None
        and len(numbers) > 10
        and numbers[0] in (0, 1)
        and bool((np.diff(numbers) == 1).all())
    )
