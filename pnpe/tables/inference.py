"""Decides each column's type, and how its cells are to be read."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from pnpe.errors import listed, quoted
from pnpe.tables.cells.dates import has_short_year, is_date
from pnpe.tables.cells.day_numbers import USUAL_DAY_ZERO, DayZero, day_number, is_date_name
from pnpe.tables.cells.durations import SECONDS, is_duration
from pnpe.tables.cells.lists import is_elided, is_number_list, parse_vector
from pnpe.tables.cells.missing import NEVER_WORDS
from pnpe.tables.cells.numbers import are_plain, is_bound, parse_quantity, without_bound
from pnpe.tables.cells.scripts import count_words
from pnpe.tables.notation import Notation, sample_cells
from pnpe.tables.options import ColumnType, Decimal, unreadable
from pnpe.tables.table import Coded, Column, Table
from pnpe.tables.typed import is_number, is_single, is_vector
from pnpe.tables.values import Reading, Values, clock_times_of, gaps_of, numbers_of, vectors_of
from pnpe.tables.zones import MIXED_ZONES, spell_offset, to_utc

_MOST_KNOWN_STRAYS = 50
_MOST_BINS = 4
_DAYS_TO_1970 = 25_569  # up to here, a count may as well start in 1960 or 1970, as other programs' do
_FEW = 0.05  # the share of cells that can be slips
_TO_CHANGE = "If that is wrong, set its type (`types`)."
_MULTIPLIERS = ("%", "k", "K", "M", "B", "mn", "bn")
_ZERO_PADDED = re.compile(r"0[0-9]+")
_PLACE_CODE = re.compile(r"(?!(MALE|TRUE|FALSE|YES|NO)$)[A-Z]{2,5}")


@dataclass
class Inferred:
    reading: Reading
    values: Values | None = None  # of numbers, dates or vectors
    warnings: list[str] = field(default_factory=list)


def infer(table: Table, name: str, declared: ColumnType | None, notation: Notation) -> Inferred:
    column = table.columns[name]
    declared = declared or column.declared
    marks = table.read_as.missing or []
    stored = _stored_type(column)
    is_plain = stored is not None and declared in (None, stored)
    sample = [] if is_plain else [cell for cell in sample_cells(column) if cell not in marks]
    day_zero = _day_zero(table, name, declared, marks) if declared in (None, "datetime") else None
    kind = "datetime" if day_zero else declared or stored or _likely_type(sample)
    reading, warnings = Reading(type=kind, missing_marks=marks), []
    if kind == "numeric":
        reading.decimal = notation.decimal(name)
        reading.unit = column.unit or _unit(sample, reading.decimal)
        # A summary needs the decimal digits of only the two ends of a float32 column.
        summed = (
            replace(column, typed=column.typed.cast("float64"))
            if column.typed and is_single(column.typed) and not marks
            else column
        )
        values = numbers_of(summed, reading.decimal, reading.unit, marks)
        if len(values.bounds):
            if not declared and _are_bins(values):
                return Inferred(Reading(type="categorical"))
            where = describe_cells(column, values.bounds)
            warnings.append(f"In column {quoted(name)}, a bound counts as its number: {where}.")
    elif kind == "datetime":
        reading.date_order, reading.day_zero = notation.date_order(name), day_zero
        values, offsets = clock_times_of(column, marks, reading.date_order, day_zero or table.day_zero)
        reading.zone, warnings = _zone(name, column, offsets[~np.isnan(values.values)])
        to_utc(values.values, offsets, reading.zone)
        if day_zero:
            warnings.append(f"Column {quoted(name)} was read as a spreadsheet's day numbers. {_TO_CHANGE}")
    elif kind == "vector":
        reading.width = _usual_width(column, sample)
        table.limits.check_cells(table.rows * (len(table.columns) + reading.width - 1))
        values = vectors_of(column, reading.width, marks)
        if not _are_vectors(name, column, values, reading.width, bool(declared)):
            words = Reading(type=_word_type(sample_cells(column)))
            cause = "its lists differ in length"
            return Inferred(
                words, warnings=[f"Column {quoted(name)} was read as {words.type}, because {cause}."]
            )
    else:
        return Inferred(Reading(type=kind), warnings=_code_warnings(name, sample) if not declared else [])
    inferred = Inferred(reading, values, warnings)
    if remark := _notation_remark(reading, sample):
        inferred.warnings.append(f"Column {quoted(name)} {remark}.")
    return _with_strays(inferred, values, name, column, declared, sample) if len(values.strays) else inferred


def _stored_type(column: Column) -> ColumnType | None:
    """None if it takes a look at the cells."""
    typed = column.typed
    if column.text is not None or typed is None or typed.null_count == len(typed):
        return None
    if not is_number(typed.type):
        return "vector" if is_vector(typed.type) else "datetime"
    first = (typed.drop_null() if typed.null_count else typed)[0].as_py()
    return None if 19000101 <= first <= 20991231 and not column.unit else "numeric"  # 20240131 is a date


def _day_zero(table: Table, name: str, declared: ColumnType | None, marks: list[str]) -> DayZero | None:
    """None unless the column has day numbers. Their size says little, so something else has to."""
    if not (declared or table.day_zero or is_date_name(name)) or table.columns[name].unit:
        return None
    sample = [cell for cell in sample_cells(table.columns[name]) if cell not in marks]
    days = [number for number in map(day_number, sample) if number is not None]
    others = [cell for cell in sample if day_number(cell) is None] if days else []
    dates = sum(not cell.isdigit() and is_date(cell) for cell in others)
    if not days or (not declared and len(others) - dates > _FEW * len(sample)):
        return None
    is_named = is_date_name(name) and (table.day_zero or max(days) > _DAYS_TO_1970)
    return table.day_zero or USUAL_DAY_ZERO if declared or dates or is_named else None


def _are_bins(values: Values) -> bool:
    """Among a few levels, such as 1, 2 and >2, the last is one of its own and no second 2."""
    plain = np.delete(values.values, values.bounds)
    levels = np.unique(plain[~np.isnan(plain)])
    return len(levels) <= _MOST_BINS and bool(np.isin(values.values[values.bounds], levels).any())


def _zone(name: str, column: Column, offsets: np.ndarray) -> tuple[str | None, list[str]]:
    """What the times say of a time that has no zone. `offsets` are theirs, with NaN for none."""
    if column.text is None and (zone := getattr(column.typed.type, "tz", None)):  # type: ignore[union-attr]
        return zone, []
    seen = np.unique(offsets[~np.isnan(offsets)])
    if not len(seen):
        return None, []
    zone = spell_offset(seen[0]) if len(seen) == 1 else None
    if not np.isnan(offsets).any():
        return zone or MIXED_ZONES, []
    return zone, [
        f"Column {quoted(name)} has times with and without a zone. The latter were read as {zone or 'UTC'}."
    ]


def _usual_width(column: Column, sample: list[str]) -> int:
    if column.text is None and is_vector(column.typed.type):  # type: ignore[union-attr]
        sizes = np.bincount(pc.list_value_length(column.typed).drop_null().to_numpy(), minlength=2)
    else:
        sizes = np.bincount(
            [len(each) for each in map(parse_vector, sample) if each is not None] or [0], minlength=2
        )
    return 1 + int(sizes[1:].argmax())


def _are_vectors(name: str, column: Column, values: Values, width: int, is_declared: bool) -> bool:
    """Lists of whole numbers and of all lengths are sets of tags. Among others, an odd length is a fault."""
    suspects = values.strays[:_MOST_KNOWN_STRAYS]
    cells = column.take(suspects).cells.to_pylist()
    refuse_elided(name, cells)
    odd = [
        (row, each)
        for row, each in zip(suspects, map(parse_vector, cells), strict=True)
        if each is not None and len(each) != width
    ]
    if not odd:
        return True
    row, vector = odd[0]
    has_fractions = (values.values % 1 > 0).any() or (vector % 1 > 0).any()
    if is_declared or has_fractions or (width > 1 and len(values.strays) <= _FEW * len(column)):
        raise unreadable(
            f"The vectors in column {quoted(name)} have {width:,} numbers, but the one in row {row + 1} has "
            f"{len(vector):,}. Give them one length or, if they are no vectors, set the column's type to "
            "text (`types`)."
        )
    return False


def refuse_elided(name: str, cells: list[str]) -> None:
    if any(map(is_elided, cells)):
        raise unreadable(
            f"The vectors in column {quoted(name)} were saved with '...' in place of most of their numbers, "
            "as NumPy prints long arrays. Save them as Parquet, or turn each into a list first."
        )


def _notation_remark(reading: Reading, sample: list[str]) -> str | None:
    if not sample:
        return None
    if any(map(is_duration, sample[:1])):
        return "holds durations, which were read as seconds"
    if reading.unit == "%":
        return "was read as fractions: 25% is 0.25"
    if reading.unit:
        return f"was read as numbers without {quoted(reading.unit)}"
    if reading.type == "datetime" and any(map(has_short_year, sample)):
        return "has years of two digits, which were read as 1969 to 2068"
    return None


def _likely_type(sample: list[str]) -> ColumnType:
    counts = Counter(sample)
    if not counts or _are_codes(sample):
        return "categorical"
    if all(text.isdigit() and is_date(text) for text in counts):
        return "datetime"
    if are_plain(counts):
        return "numeric"
    if 2 * sum(count for text, count in counts.items() if is_number_list(text)) > len(sample):
        return "vector"
    numbers = sum(
        count
        for text, count in counts.items()
        if parse_quantity(text) or parse_quantity(text, ",") or is_duration(text)
    )
    # Bounds alone, such as <=50K and >50K, are the names of classes.
    bounds = sum(count for text, count in counts.items() if is_bound(text)) if numbers else 0
    if 5 * (numbers + bounds) >= len(sample):
        return "numeric"
    if 2 * sum(count for text, count in counts.items() if is_date(text)) >= len(sample):
        return "datetime"
    return _word_type(sample)


def _word_type(sample: list[str]) -> ColumnType:
    words = np.mean([count_words(text[:1000]) for text in sample] or 0)
    variety = len(set(sample)) / max(len(sample), 1)
    return "text" if (words >= 2.5 and variety > 0.5) or (words >= 6 and variety > 0.1) else "categorical"


def _are_codes(sample: list[str]) -> bool:
    """Leading zeros make 01234 a postcode rather than a quantity."""
    return any(map(_ZERO_PADDED.fullmatch, sample)) and all(text.isalnum() for text in sample)


def _code_warnings(name: str, sample: list[str]) -> list[str]:
    if not (_are_codes(sample) and all(map(str.isdigit, sample))):
        return []
    return [f"Column {quoted(name)} has leading zeros, so it was read as categories. {_TO_CHANGE}"]


def _unit(sample: list[str], decimal: Decimal) -> str | None:
    """The unit that most cells have, if next to none has another."""
    if are_plain(sample):
        return None
    if 2 * sum(map(is_duration, sample)) > len(sample):
        return SECONDS
    quantities = (parse_quantity(without_bound(text), decimal) for text in sample)
    units = Counter(each.unit for each in quantities if each and (each.value or each.unit))
    unit = max(units, key=units.__getitem__, default=None)
    if unit in _MULTIPLIERS and None in units:  # 900 beside 2k is not in thousands
        return None
    return unit if units.total() - units[None] - units[unit] <= _FEW * units[unit] else None


def _with_strays(
    inferred: Inferred,
    values: Values,
    name: str,
    column: Column,
    declared: ColumnType | None,
    sample: list[str],
) -> Inferred:
    """A few words are slips, to be reported. Many mean that the column is not numbers after all."""
    kind = {"numeric": "a number", "datetime": "a date", "vector": "a vector"}[inferred.reading.type]
    good = values.values[~gaps_of(values.values)]
    words = Coded.of(column.take(values.strays).words).levels
    where = describe_cells(column, values.strays)
    few = len(values.strays) <= max(2, _FEW * len(good)) and len(values.strays) < len(good)
    measured = len(np.unique(good)) > 20 and (len(words) <= 5 or len(values.strays) <= 0.15 * len(good))
    if declared and not len(good):
        raise unreadable(f"`types` makes column {quoted(name)} {declared}, but no cell is {kind}: {where}.")
    if few or measured or declared or (column.text is None and len(good)):
        inferred.reading.strays = words[:_MOST_KNOWN_STRAYS]
        inferred.warnings.append(
            f"In column {quoted(name)}, cells that are not {kind} count as missing: {where}. "
            "Correct them, or set `types`."
        )
        return inferred
    reading = Reading(type=_word_type(sample))
    units = sorted({each.unit for each in map(parse_quantity, sample) if each and each.unit})
    cause = f"it mixes the units {listed(units)}" if len(units) > 1 else f"many cells are not {kind}"
    warning = f"Column {quoted(name)} was read as {reading.type}, because {cause}: {where}. {_TO_CHANGE}"
    return Inferred(reading, warnings=[warning] if len(good) or any(map(parse_quantity, sample)) else [])


def describe_cells(column: Column, rows: np.ndarray, most: int = 5) -> str:
    shown = ", ".join(f"row {row + 1} holds {quoted(column.cell(row))}" for row in rows[:most])
    return shown if len(rows) <= most else f"{shown} and {len(rows) - most:,} more"


def word_marks(table: Table, column: Column, marks_among_numbers: set[str]) -> list[str]:
    """What means no value in a column of words: what the file uses for that among its numbers."""
    if table.read_as.missing is not None:
        return table.read_as.missing
    borrowed = marks_among_numbers - {"None", "none"}
    if "NA" in borrowed and any(map(_PLACE_CODE.fullmatch, sample_cells(column))):
        borrowed = borrowed - {"NA"}  # beside EU or APAC it is a place
    return sorted(borrowed.union(NEVER_WORDS))
