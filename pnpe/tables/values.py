"""A whole column's cells as numbers, dates, vectors or words.

Typed values are taken as they are, and in a long column Arrow converts the cells that are written plainly.
Each distinct other cell goes through the functions of `cells`.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal as ExactNumber
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from pnpe.tables.cells import dates
from pnpe.tables.cells.day_numbers import DayZero, parse_day_number
from pnpe.tables.cells.durations import SECONDS, parse_duration
from pnpe.tables.cells.lists import parse_vector
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import LARGEST, PLAIN, parse_number, parse_plain, plain_numbers, without_bound
from pnpe.tables.cells.words import truth_of
from pnpe.tables.options import ColumnType, DateOrder, Decimal
from pnpe.tables.table import SHORT, Coded, Column
from pnpe.tables.typed import EXACT_INTEGERS, as_floats, as_seconds, is_moment, is_number, is_vector

_COMMON_MARKS = ("", "NA", "?", "N/A", "null", "NULL")
_NO_ROWS = np.empty(0, np.intp)
_HALF_OF_DAY = re.compile(r"(?i)^[ap]m ?")


class Reading(BaseModel):
    """How a column's cells become values. A model keeps it, and reads later rows alike."""

    type: ColumnType
    decimal: Decimal | None = None
    unit: str | None = None
    zero_one: bool = Field(
        default=False, description="The numbers are 0 and 1, for which false and true also do."
    )
    date_order: DateOrder | None = None
    zone: str | None = Field(
        default=None,
        description="That of a time which names none. Null is UTC, and `mixed` refuses such a time.",
    )
    day_zero: DayZero | None = Field(default=None, description="A number counts the days from this one.")
    width: int | None = Field(default=None, ge=1, description="How many numbers each vector has.")
    missing_marks: list[str] = Field(default_factory=list)  # numbers and dates also know the usual marks
    strays: list[str] = Field(default_factory=list)  # words that were seen among the numbers or dates


class Values(NamedTuple):
    values: np.ndarray  # NaN where there is none
    strays: np.ndarray  # the rows whose cell is neither a value nor a mark for none
    marks: list[str]  # the marks that occur
    bounds: np.ndarray = _NO_ROWS  # the rows whose value was written like <5


def gaps_of(values: np.ndarray) -> np.ndarray:
    """A mask of the rows without a value."""
    return np.isnan(values) if values.ndim == 1 else np.isnan(values).all(axis=1)


def _typed(column: Column, fits: Callable[[pa.DataType], bool]) -> pa.Array | None:
    return column.typed if column.typed is not None and fits(column.typed.type) else None


def numbers_of(
    column: Column, decimal: Decimal, unit: str | None, marks: Collection[str], zero_one: bool = False
) -> Values:
    typed = _typed(column, is_number)
    if column.text is not None and column.unit not in (None, unit):
        typed = None  # parsed in another unit
    if typed is None:
        values = _plain_numbers(column, decimal)
    else:
        values = as_floats(typed)
        if column.text is not None and not column.is_parsed and len(rows := np.flatnonzero(np.isnan(values))):
            values[rows] = _plain_numbers(column.take(rows), decimal)
    values[(values > LARGEST) | (values < -LARGEST)] = np.nan

    bounds: list[str] = []

    def parse(text: str) -> float | None:
        number = parse_plain(text) if decimal == "." else None
        if number is None:
            number = parse_number(bare := without_bound(text), decimal, unit)
            if number is not None and bare != text:
                bounds.append(text)
        if number is None and unit == SECONDS:
            return parse_duration(text)
        return truth_of(text) if number is None and zero_one else number

    found = _finish(column, values, None if typed is not None and column.is_parsed else parse, marks)
    if marks and (sentinels := plain_numbers(marks)):
        values[np.isin(values, sentinels)] = np.nan
    if bounds:
        are_bounds = pc.is_in(column.words, pa.array(bounds)).to_numpy(zero_copy_only=False)
        return found._replace(bounds=np.flatnonzero(are_bounds))
    return found


def _plain_numbers(column: Column, decimal: Decimal) -> np.ndarray:
    """Tries the cheapest way first. Arrow is slow to fail, so each is tried on the first cells before all."""
    cells = column.words
    if len(cells) <= SHORT:
        return np.array([parse_plain(text) if decimal == "." else None for text in cells.to_pylist()], float)
    if isinstance(cells, pa.DictionaryArray):
        return _plain_numbers(Column(cells.dictionary), decimal)[cells.indices.to_numpy()]
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", " "), ",", ".")
    for choose in (
        lambda text: text,
        lambda text: pc.if_else(pc.is_in(text, pa.array(_COMMON_MARKS)), None, text),
    ):
        with suppress(pa.ArrowInvalid):
            pc.cast(choose(cells[:1000]), pa.float64())
            return as_floats(pc.cast(choose(cells), pa.float64()))
    return as_floats(
        pc.cast(pc.if_else(pc.match_substring_regex(cells, f"^{PLAIN}$"), cells, None), pa.float64())
    )


def clock_times_of(
    column: Column, marks: Collection[str], order: DateOrder | None, day_zero: DayZero | None = None
) -> tuple[Values, np.ndarray]:
    """Seconds since 1970 on each cell's own clock, and that clock's offset from UTC, or NaN for none."""
    order = order or "day_first"
    if (typed := _typed(column, is_moment)) is not None:
        offsets = np.full(len(column), 0.0 if getattr(typed.type, "tz", None) else np.nan)
        return _finish(column, as_seconds(typed), None, marks), offsets
    values, offsets = _plain_dates(column.words, order, marks)
    rest = np.isnan(values).nonzero()[0]

    def parse(text: str) -> float | None:
        moment = dates.parse_date(text, order)
        return parse_day_number(text, day_zero) if moment is None and day_zero else moment

    found = _finish(column, values, parse, marks)
    if len(rest):
        offsets[rest] = _words_at(column, rest).map(_offset_in, None, float)
    np.add(values, offsets, out=values, where=~np.isnan(offsets))
    return found, offsets


def _plain_dates(words: pa.Array, order: DateOrder, marks: Collection[str]) -> tuple[np.ndarray, np.ndarray]:
    """Seconds in UTC, and the offsets."""
    if len(words) <= SHORT:
        texts = ["" if text in marks else text for text in words.to_pylist()]
        moments = np.array([dates.parse_date(text, order) for text in texts], float)
        return moments, np.array(list(map(_offset_in, texts)), float)
    if isinstance(words, pa.DictionaryArray):
        values, offsets = _plain_dates(words.dictionary, order, marks)
        return values[words.indices.to_numpy()], offsets[words.indices.to_numpy()]
    cells = pc.if_else(pc.is_in(words, pa.array([*_COMMON_MARKS, *marks])), None, words)
    with suppress(pa.ArrowInvalid):
        pc.cast(cells[:1000], pa.timestamp("s"))
        return as_seconds(pc.cast(cells, pa.timestamp("s"))), np.full(len(cells), np.nan)
    for pattern, replacement in dates.REWRITES:  # those that the first cells need; others take the slow way
        if pc.match_substring_regex(cells[:1000], pattern).true_count:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    # Days and times of day each repeat, even where the two together never do.
    parts = pc.extract_regex(cells, dates.PATTERN)
    day, clock, suffix = (pc.struct_field(parts, name).fill_null("") for name in ("day", "clock", "suffix"))
    values = Coded.of(day).map(lambda text: dates.parse_day(text, order), None, float)
    values += Coded.of(pc.binary_join_element_wise(clock, suffix, " ")).map(dates.parse_clock, None, float)
    return values, Coded.of(suffix).map(_offset, None, float)


def _offset_in(text: str) -> float | None:
    match = dates.match_date(text)
    return _offset(match["suffix"]) if match and match["suffix"] else None


def _offset(suffix: str) -> float | None:
    zone = _HALF_OF_DAY.sub("", suffix)
    midnight = dates.parse_clock(f"00:00 {zone}") if zone else None
    return None if midnight is None else -midnight


def vectors_of(column: Column, width: int, marks: Collection[str]) -> Values:
    """An empty list is no value, and one of another length a stray."""
    values = np.full((len(column), width), np.nan)
    if (typed := _typed(column, is_vector)) is None:
        rest = np.arange(len(column))
    else:
        lengths = pc.list_value_length(typed).fill_null(0).to_numpy()
        fits = lengths == width
        numbers = (typed if fits.all() else typed.filter(fits)).flatten()
        values[fits] = numbers.to_numpy(zero_copy_only=False).reshape(-1, width)
        if len(too_large := np.flatnonzero(((values > LARGEST) | (values < -LARGEST)).any(axis=1))):
            values[too_large], fits[too_large] = np.nan, False
        if column.text is None:
            return Values(values, np.flatnonzero(~fits & (lengths > 0)), [])
        rest = np.flatnonzero(~fits)
    words = _words_at(column, rest)
    strays, seen = [], set()
    for row, code in zip(rest.tolist(), words.codes.tolist(), strict=True):
        text = words.levels[code]
        if is_mark(text) or text in marks:
            seen.add(text)
        elif (vector := parse_vector(text)) is None or len(vector) not in (0, width):
            strays.append(row)
        elif len(vector):
            values[row] = vector
    return Values(values, np.array(strays, np.intp), sorted(filter(is_mark, seen - {""})))


def _finish(
    column: Column, values: np.ndarray, parse: Callable[[str], float | None] | None, marks: Collection[str]
) -> Values:
    """Fills in the values that `parse` can read, and sorts the other cells into marks and strays."""
    if not len(rows := np.isnan(values).nonzero()[0]):
        return Values(values, _NO_ROWS, [])
    rest = _words_at(column, rows)
    unmarked = rest.without(lambda text: is_mark(text) or text in marks)
    if parse is not None:
        values[rows] = unmarked.map(parse, None, float)
    strays = rows[np.isnan(values[rows]) & (unmarked.codes >= 0)]
    return Values(values, strays, [text for text in rest.levels if text and is_mark(text)])


def _words_at(column: Column, rows: np.ndarray) -> Coded:
    return Coded.of((column if len(rows) == len(column) else column.take(rows)).words)


def words_of(column: Column, marks: Collection[str]) -> Coded:
    return Coded.of(column.words).without({"", *marks}.__contains__)


def group_codes(column: Column, numbers: np.ndarray) -> np.ndarray:
    """Numbers the distinct values from 0, with -1 for none. Unlike floats, it tells long integers apart."""
    encoded = pc.dictionary_encode(pa.array(numbers + 0.0, from_pandas=True))
    codes = encoded.indices.fill_null(-1).to_numpy().astype(np.intp)
    if not len(rows := np.flatnonzero(np.abs(numbers) >= EXACT_INTEGERS)):
        return codes
    exact: dict[object, int] = {}

    def code(text: str) -> int:
        return exact.setdefault(text if parse_plain(text) is None else ExactNumber(text), len(exact))

    codes[rows] = len(encoded.dictionary) + _words_at(column, rows).map(code, -1, np.intp)
    return np.unique(np.append(codes, -1), return_inverse=True)[1][:-1] - 1


def as_typed(values: np.ndarray, reading: Reading) -> pa.Array:
    gaps = gaps_of(values)
    if reading.type == "datetime":
        seconds = np.where(gaps, 0, values).astype(np.int64)
        return pa.array(seconds, pa.timestamp("s", "UTC" if reading.zone else None), mask=gaps)
    if reading.type == "vector":
        starts = pa.array(np.arange(len(values) + 1) * values.shape[1], pa.int32())
        return pa.ListArray.from_arrays(starts, pa.array(values.ravel()), mask=pa.array(gaps))
    return pa.array(values, mask=gaps if gaps.any() else None)


def with_values(column: Column, reading: Reading, found: Values, keeps_text: bool) -> Column:
    """The column, parsed."""
    fits = {"numeric": is_number, "datetime": is_moment, "vector": is_vector}[reading.type]
    if column.text is None and _typed(column, fits) is not None:
        return column
    text = column.words if keeps_text else None
    return replace(
        column, text=text, typed=as_typed(found.values, reading), unit=reading.unit, is_parsed=True
    )
