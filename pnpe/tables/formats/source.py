"""What every reader starts from, and how each ends."""

import io
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from pnpe.errors import listed, quoted
from pnpe.tables.options import Expected, Limits, ReadAs, unreadable
from pnpe.tables.table import Column, Table

MAX_NAME_LENGTH = 1000


@dataclass(frozen=True)
class Source:
    """Unpacked bytes, in UTF-8 if they are text. The reader fills in `read_as`."""

    data: bytes
    read_as: ReadAs
    limits: Limits
    expected: Expected

    @property
    def is_scored(self) -> bool:
        return bool(self.expected.features) or self.expected.labelled

    def table(self, names: Sequence[str], columns: list[Column], warnings: Sequence[str] = ()) -> Table:
        if not columns:
            raise unreadable("The file has no rows of data.")
        rows = len(columns[0])
        self.limits.check_shape(rows, len(columns))
        unique, renamed = unique_names(names)
        named = dict(zip(unique, columns, strict=True))
        self.check_cells(named)
        return Table(rows, unique, named, self.read_as, warnings=[*warnings, *renamed], limits=self.limits)

    def check_cells(self, columns: dict[str, Column]) -> None:
        for name, column in columns.items():
            if column.text is not None and column.text.nbytes > self.limits.max_cell_bytes:
                sizes = column.text_sizes()
                self.limits.check_cell(
                    sizes.max(initial=0), f"Row {sizes.argmax() + 1}, column {quoted(name)}"
                )


def text_lines(data: bytes) -> io.TextIOWrapper:
    """Lines with any ending, which they keep."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def unique_names(given: Sequence[str]) -> tuple[list[str], list[str]]:
    """Tidy names that are neither empty nor repeated, and a warning if one had to change."""
    tidy = [" ".join(unicodedata.normalize("NFC", name).split()) for name in given]
    if too_long := [name for name in tidy if len(name) > MAX_NAME_LENGTH]:
        raise unreadable(f"The column name {quoted(too_long[0])} is over {MAX_NAME_LENGTH:,} characters.")
    taken = set(tidy)
    uses: dict[str, int] = {}
    names, renamed = [], []
    for position, name in enumerate(tidy, 1):
        if not name or name in uses:
            stem = name or f"column_{position}"
            while name in taken:
                uses[stem] = uses.get(stem, 0) + 1
                name = f"{stem}_{uses[stem]}" if uses[stem] > 1 else stem
            taken.add(name)
            renamed.append(name)
        uses.setdefault(name, 1)
        names.append(name)
    return names, [f"Columns with an empty or repeated name are now {listed(renamed)}."] if renamed else []
