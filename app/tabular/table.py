"""A file's rows in memory."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from app.tabular.numbers import MISSING_MARKS, parse_number, spell_number

Matrix: TypeAlias = np.ndarray | sparse.csr_matrix


@dataclass(frozen=True)
class Column:
    """`numbers` is there when every cell is a number or missing (NaN).

    `text` keeps the cells as written, because labels such as `01` and `1` differ. Columns of
    measurements do without it.
    """

    name: str
    numbers: np.ndarray | None
    text: pd.Categorical | None = None

    @classmethod
    def from_text(cls, name: str, cells: pd.Categorical, decimal: str = ".") -> Self:
        """A mark such as `NA` is missing among numbers, and a value like any other among words."""
        levels = [level.strip() for level in cells.categories]
        numbers = [parse_number(level, decimal) for level in levels]
        words = [level for level, number in zip(levels, numbers, strict=True) if number is None]
        numeric = all(word.lower() in MISSING_MARKS for word in words)
        missing = set(words) if numeric else {""}
        # The extra last entry is where the code of a missing cell, -1, points.
        stripped = pd.Categorical([None if level in missing else level for level in levels] + [None])
        values = np.array([*numbers, None], dtype=float)[cells.codes] if numeric else None
        return cls(name, values, stripped.take(cells.codes.astype(np.intp)))

    def as_text(self) -> pd.Categorical:
        if self.text is not None:
            return self.text
        return pd.Categorical(np.asarray(self.numbers)).rename_categories(lambda n: spell_number(float(n)))

    def missing(self) -> np.ndarray:
        return np.isnan(self.numbers) if self.numbers is not None else self.as_text().codes < 0


@dataclass(frozen=True)
class Table:
    """Named columns, and for a LIBSVM file the matrix `indexed`, whose column i holds index i."""

    rows: int
    columns: dict[str, Column]
    indexed: sparse.csr_matrix | None = None

    @property
    def indices(self) -> range:
        """The feature indices, which start at 1 unless the file uses 0."""
        if self.indexed is None:
            return range(0)
        return range(0 if (self.indexed.indices == 0).any() else 1, self.indexed.shape[1])
