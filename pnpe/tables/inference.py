"""Decides each column's type, and how its cells are to be read."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc
from pydantic import BaseModel

from pnpe.errors import listed, quoted
from pnpe.tables.cells.dates import has_short_year, is_date
from pnpe.tables.cells.missing import NEVER_WORDS
from pnpe.tables.cells.numbers import are_plain, parse_quantity
from pnpe.tables.cells.scripts import count_words
from pnpe.tables.notation import Notation, sample_cells
from pnpe.tables.options import ColumnType, DateOrder, Decimal, unreadable
from pnpe.tables.table import Column, Table
from pnpe.tables.values import Values, dates_of, numbers_of

_MOST_KNOWN_STRAYS = 50
_FEW = 0.05  # the share of cells that can be slips
_TO_CHANGE = "If that is wrong, set its type (`types`)."
_MULTIPLIERS = ("%", "k", "K", "M", "B", "mn", "bn")
_ZERO_PADDED = re.compile(r"0[0-9]+")
_PLACE_CODE = re.compile(r"(?!(MALE|TRUE|FALSE|YES|NO)$)[A-Z]{2,5}")


class Reading(BaseModel):
    """How a column's cells become values. A model keeps it, and reads later rows alike."""

    type: ColumnType
    decimal: Decimal | None = None
    unit: str | None = None
    date_order: DateOrder | None = None
    missing_marks: list[str] = []  # numbers and dates also know the usual marks
    strays: list[str] = []  # words that were seen among the numbers or dates


@dataclass
class Inferred:
    reading: Reading
    values: Values | None = None  # of numbers or dates
    warnings: list[str] = field(default_factory=list)


def infer(table: Table, name: str, declared: ColumnType | None, notation: Notation) -> Inferred:
    column = table.columns[name]
    declared = declared or column.declared
    marks = table.read_as.missing or []
    sample = [cell for cell in sample_cells(column.cells) if cell not in marks]
    kind = declared or _likely_type(sample)
    if kind == "numeric":
        decimal = notation.decimal(name)
        reading = Reading(type=kind, decimal=decimal, unit=_unit(sample, decimal), missing_marks=marks)
        values = numbers_of(column, decimal, reading.unit, marks)
    elif kind == "datetime":
        reading = Reading(type=kind, date_order=notation.date_order(name), missing_marks=marks)
        values = dates_of(column, reading.date_order or "day_first", marks)
    else:
        return Inferred(Reading(type=kind), warnings=_code_warnings(name, sample) if not declared else [])
    inferred = Inferred(reading, values)
    if remark := _notation_remark(reading, sample):
        inferred.warnings.append(f"Column {quoted(name)} {remark}.")
    return _with_strays(inferred, values, name, column, declared, sample) if len(values.strays) else inferred


def _notation_remark(reading: Reading, sample: list[str]) -> str | None:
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
    numbers = sum(
        count for text, count in counts.items() if parse_quantity(text) or parse_quantity(text, ",")
    )
    if 5 * numbers >= len(sample):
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
    quantities = (parse_quantity(text, decimal) for text in sample)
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
    kind = "a number" if inferred.reading.type == "numeric" else "a date"
    good = values.values[~np.isnan(values.values)]
    words = pc.unique(column.cells.take(values.strays))
    where = describe_cells(column, values.strays)
    few = len(values.strays) <= max(2, _FEW * len(good)) and len(values.strays) < len(good)
    measured = len(np.unique(good)) > 20 and (len(words) <= 5 or len(values.strays) <= 0.15 * len(good))
    if declared and not len(good):
        raise unreadable(f"`types` makes column {quoted(name)} {declared}, but no cell is {kind}: {where}.")
    if few or measured or declared:
        inferred.reading.strays = words[:_MOST_KNOWN_STRAYS].to_pylist()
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


def word_marks(table: Table, sample: list[str], marks_among_numbers: set[str]) -> list[str]:
    """What means no value in a column of words: what the file uses for that among its numbers."""
    if table.read_as.missing is not None:
        return table.read_as.missing
    borrowed = marks_among_numbers - {"None", "none"}
    if any(map(_PLACE_CODE.fullmatch, sample)):
        borrowed = borrowed - {"NA"}  # beside EU or APAC it is a place
    return sorted(borrowed.union(NEVER_WORDS))
