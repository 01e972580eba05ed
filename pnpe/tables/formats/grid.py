"""Turns the cells of a CSV file or a sheet into a table, without the rows and columns that are not data."""

import re

import numpy as np
import pyarrow.compute as pc

from pnpe.errors import listed
from pnpe.tables.formats.layout import Layout
from pnpe.tables.formats.source import Source
from pnpe.tables.options import unreadable
from pnpe.tables.table import Column, Table, numbered_names

_TOTAL = re.compile(r"(?i)((grand )?totals?|totale|sum|summe|gesamt|average|mean)\b.{0,12}")
_NOTE = re.compile(r"[`*#(©].*|\w+: .*", re.DOTALL)
_MOST_FOOTER_ROWS = 10


def is_note(cells: list[str]) -> bool:
    """A remark such as `Source: ...`, alone on its line."""
    return not any(cells[1:]) and _NOTE.fullmatch(cells[0]) is not None


def grid_table(source: Source, layout: Layout, columns: list[Column]) -> Table:
    warnings = list(layout.warnings)
    rows = np.flatnonzero(~_rows_equal_to(columns, [""] * len(columns)))
    if layout.header and (repeats := _rows_equal_to(columns, layout.header)[rows]).any():
        warnings.append(f"Rows that repeat the header were left out: {repeats.sum()}.")
        rows = rows[~repeats]
    if source.read_as.skip_footer is None:
        source.read_as.skip_footer = _count_footer(columns, rows)
        if footer := [
            next(filter(None, _row(columns, row))) for row in rows[::-1][: source.read_as.skip_footer]
        ]:
            warnings.append(
                f"The last rows, {listed(footer[::-1])}, were taken as totals or notes; "
                "`skip_footer` changes that."
            )
    rows = rows[: max(0, len(rows) - source.read_as.skip_footer)]
    if len(rows) < len(columns[0].cells):
        columns = [column.take(rows) for column in columns]
    names, columns = _named(source, layout.header, columns)
    return source.table(names, columns, warnings)


def _row(columns: list[Column], row: int) -> list[str]:
    return [column.cell(row) for column in columns]


def _rows_equal_to(columns: list[Column], cells: list[str]) -> np.ndarray:
    equal = np.ones(len(columns[0].cells), dtype=bool)
    for column, cell in zip(columns, cells, strict=True):
        equal &= pc.equal(column.cells, cell).to_numpy(zero_copy_only=False)
        if not equal.any():
            break
    return equal


def _count_footer(columns: list[Column], rows: np.ndarray) -> int:
    count = 0
    while len(columns) > 1 and count < min(_MOST_FOOTER_ROWS, len(rows) - 1):
        cells = _row(columns, rows[-1 - count])
        position, caption = next((position, cell) for position, cell in enumerate(cells) if cell)
        others_are_words = any(cell[:1].isalpha() for cell in cells[position + 1 :])
        is_total = _TOTAL.fullmatch(caption) and not others_are_words
        # A caption that its column repeats is a category.
        if not (is_total or is_note(cells)) or pc.equal(columns[position].cells, caption).true_count > 1:
            break
        count += 1
    return count


def _named(source: Source, header: list[str] | None, columns: list[Column]) -> tuple[list[str], list[Column]]:
    given = source.read_as.names
    if header is not None:
        kept = [i for i, name in enumerate(header) if name or columns[i].filled().any()]
        names, columns = [header[i] for i in kept], [columns[i] for i in kept]
        if kept[0] == 0 and not names[0] and pc.all(pc.ascii_is_decimal(columns[0].cells)).as_py():
            names[0] = "index"  # as pandas and R write one
    else:
        # Position is all that names these columns, so only separators at the end of the lines go.
        while columns and not columns[-1].filled().any() and not _is_awaited(len(columns), source):
            columns = columns[:-1]
        names = numbered_names(len(columns))
    if given is not None and len(given) != len(columns):
        raise unreadable(f"`names` has {len(given)} names, but the file has {len(columns)} columns.")
    return given or names, columns


def _is_awaited(width: int, source: Source) -> bool:
    return width == len(source.read_as.names or ()) or source.expected.names_for(width) is not None
