"""Turns the cells of a CSV file or a sheet into a table, without the rows and columns that are not data."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from pnpe.errors import listed
from pnpe.tables.cells.numbers import parse_quantity
from pnpe.tables.form import Form
from pnpe.tables.formats.layout import Layout
from pnpe.tables.formats.source import Source
from pnpe.tables.options import unreadable
from pnpe.tables.table import Column, Table, numbered_names
from pnpe.tables.values import numbers_of

_TOTAL = re.compile(r"(?i)(?:(?:grand )?totals?|totale|sum|summe|gesamt|average|mean)\b[ :.]*(.{0,12})")
_NOTE = re.compile(r"[`*#(©].*|\w+: .*", re.DOTALL)
_MOST_FOOTER_ROWS = 10
_MOST_ADDED_COLUMNS = 20


def is_note(cells: list[str]) -> bool:
    """A remark such as `Source: ...`, alone on its line."""
    return not any(cells[1:]) and _NOTE.fullmatch(cells[0]) is not None


def grid_table(source: Source, layout: Layout, columns: list[Column]) -> Table:
    warnings, read_as = list(layout.warnings), source.read_as
    is_data = ~_rows_equal_to(columns, [""] * len(columns))
    if layout.header and len(columns) > 1 and (repeats := _rows_equal_to(columns, layout.header)).any():
        warnings.append(f"Rows that repeat the header were left out: {repeats.sum()}.")
        is_data &= ~repeats
    rows = np.flatnonzero(is_data)
    if read_as.skip_footer is None:
        read_as.skip_footer = _count_footer(source, columns, rows, layout.loose_rows)
        if footer := [next(filter(None, _row(columns, row))) for row in rows[::-1][: read_as.skip_footer]]:
            read_as.guessed.append("skip_footer")
            warnings.append(
                f"The last rows, {listed(footer[::-1])}, were taken as totals or notes; "
                "`skip_footer` changes that."
            )
    rows = rows[: max(0, len(rows) - read_as.skip_footer)]
    if len(rows) < len(is_data):
        columns = [column.take(rows) for column in columns]
    names, columns = _named(source, layout.header, columns)
    table = source.table(names, columns, warnings)
    if source.is_scored and len(rows):
        return replace(table, form=Form(gaps=np.flatnonzero(~is_data[: rows[-1]]).tolist()))
    return table


def _row(columns: list[Column], row: int) -> list[str]:
    return [column.cell(row) for column in columns]


def _rows_equal_to(columns: list[Column], cells: list[str]) -> np.ndarray:
    equal = np.ones(len(columns[0]), dtype=bool)
    for column, cell in zip(columns, cells, strict=True):
        equal &= pc.equal(column.cells, cell).to_numpy(zero_copy_only=False)
        if not equal.any():
            break
    return equal


def _count_footer(source: Source, columns: list[Column], rows: np.ndarray, loose_rows: int) -> int:
    """How many of the last rows are totals or notes. A row that is to be scored is never one."""
    count = loose_rows
    if len(columns) == 1 or (source.is_scored and not source.expected.labelled):
        return count
    while count < min(_MOST_FOOTER_ROWS, len(rows) - 1):
        cells = _row(columns, rows[-1 - count])
        position, caption = next((position, cell) for position, cell in enumerate(cells) if cell)
        total = (
            None if any(cell[:1].isalpha() for cell in cells[position + 1 :]) else _TOTAL.fullmatch(caption)
        )
        # "Total" will do for training, but "Total SE" may be a name unless its numbers say otherwise.
        looks_so = not source.is_scored and (is_note(cells) or (total and not total[1]))
        is_category = pc.equal(columns[position].cells, caption).true_count > 1
        if is_category or not (looks_so or (total and _adds_up(columns, cells, rows[: -1 - count]))):
            break
        count += 1
    return count


def _adds_up(columns: list[Column], cells: list[str], above: np.ndarray) -> bool:
    """Whether most of the row's numbers are the sum or the mean of those above them."""
    verdicts = []
    for column, cell in zip(columns, cells, strict=True):
        fits = []
        for decimal in (".", ","):
            if quantity := parse_quantity(cell, decimal):
                values = numbers_of(column.take(above), decimal, quantity.unit, ()).values
                values = values[~np.isnan(values)]
                # The last of them may be a row of totals too.
                parts = [part for part in (values, values[:-1]) if len(part) > 2 and np.ptp(part)]
                sums = [each for part in parts for each in (part.sum(), part.mean())]
                fits.append(np.isclose(quantity.value, sums, rtol=0.002).any())
        verdicts += [any(fits)] if fits else []
        if len(verdicts) == _MOST_ADDED_COLUMNS:
            break
    return 2 * sum(verdicts) > len(verdicts)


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
