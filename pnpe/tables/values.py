"""A whole column's cells as numbers, dates or words.

Arrow converts the cells that are written plainly. Each distinct other cell goes through the same
functions of `cells` as a value in a request does.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnpe.tables.cells import dates
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import LARGEST, PLAIN, parse_number, plain_numbers
from pnpe.tables.options import DateOrder, Decimal
from pnpe.tables.table import Coded, Column

_COMMON_MARKS = ("", "NA", "?", "N/A", "null", "NULL")


class Values(NamedTuple):
    values: np.ndarray  # NaN where there is none
    strays: np.ndarray  # the rows whose cell is neither a value nor a mark for none
    marks: list[str]  # the marks that occur


def numbers_of(column: Column, decimal: Decimal, unit: str | None, marks: Collection[str]) -> Values:
    stored = column.stored_numbers
    if stored is not None and not np.isnan(stored).any():
        values = stored.copy()
    else:
        cells = column.cells
        if decimal == ",":
            cells = pc.replace_substring(pc.replace_substring(cells, ".", " "), ",", ".")
        values = _plain_numbers(cells)
        if stored is not None:
            values = np.where(np.isnan(stored), values, stored)
    values[np.abs(values) > LARGEST] = np.nan
    found = _finish(column, values, lambda text: parse_number(text, decimal, unit), marks)
    if sentinels := plain_numbers(marks):
        values[np.isin(values, sentinels)] = np.nan
    return found


def _plain_numbers(cells: pa.Array) -> np.ndarray:
    """Tries the cheapest way first. Arrow is slow to fail, so each is tried on the first cells before all."""
    for choose in (
        lambda text: text,
        lambda text: pc.if_else(pc.is_in(text, pa.array(_COMMON_MARKS)), None, text),
    ):
        with suppress(pa.ArrowInvalid):
            pc.cast(choose(cells[:1000]), pa.float64())
            return pc.cast(choose(cells), pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    plain = pc.if_else(pc.match_substring_regex(cells, f"^{PLAIN}$"), cells, None)
    return pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def dates_of(column: Column, order: DateOrder, marks: Collection[str]) -> Values:
    cells = pc.if_else(pc.is_in(column.cells, pa.array([*_COMMON_MARKS, *marks])), None, column.cells)
    try:
        pc.cast(cells[:1000], pa.timestamp("s"))
        seconds = pc.cast(pc.cast(cells, pa.timestamp("s")), pa.int64())
        values = seconds.to_numpy(zero_copy_only=False).astype(float)
    except pa.ArrowInvalid:
        # Days and times of day each repeat, even where the two together never do.
        parts = pc.extract_regex(cells, dates.PATTERN)
        days = Coded.of(pc.fill_null(pc.struct_field(parts, "day"), ""))
        clocks = pc.binary_join_element_wise(
            pc.struct_field(parts, "clock"), pc.struct_field(parts, "suffix"), " "
        )
        values = days.map(lambda text: dates.parse_day(text, order), None, float)
        values += Coded.of(pc.fill_null(clocks, "")).map(dates.parse_clock, None, float)
    return _finish(column, values, lambda text: dates.parse_date(text, order), marks)


def _finish(
    column: Column, values: np.ndarray, parse: Callable[[str], float | None], marks: Collection[str]
) -> Values:
    """Fills in the values that `parse` can read, and sorts the other cells into marks and strays."""
    rows = np.flatnonzero(np.isnan(values))
    rest = Coded.of(column.cells.take(rows))
    unmarked = rest.without(lambda text: is_mark(text) or text in marks)
    values[rows] = unmarked.map(parse, None, float)
    strays = rows[np.isnan(values[rows]) & (unmarked.codes >= 0)]
    return Values(values, strays, [text for text in rest.levels if text and is_mark(text)])


def words_of(column: Column, marks: Collection[str]) -> Coded:
    return Coded.of(column.cells).without({"", *marks}.__contains__)
