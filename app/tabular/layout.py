"""Finds a delimited file's separator, header and decimal mark from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from app.errors import Invalid, quoted
from app.tabular.numbers import parse_number
from app.tabular.options import Decimal, ReadAs, ReadOptions, Source, unreadable

MAX_COLUMNS = 20_000
_MAX_LINE_CHARACTERS = 4 << 20
_SAMPLE_CHARACTERS = 1 << 20
_SAMPLE_LINES = 2000
# The comma comes last: on a tie, the commas are decimal marks.
_DELIMITERS = "\t;|,"
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_THOUSANDS = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in ".,"}


class Record(NamedTuple):
    line: int
    cells: list[str]


def records(lines: Iterable[str], delimiter: str, skip_rows: int) -> Iterator[Record]:
    """The rows that hold something, each with the line on which it starts."""
    rest = _checked(islice(lines, skip_rows, None))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skip_rows + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Record(line, cells)
            line = skip_rows + reader.line_num + 1
    except csv.Error as error:
        raise unreadable(f"Line {line} is not valid CSV ({error}). Check its quotes.") from None


def _checked(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if "\0" in line:
            raise unreadable(
                "The file holds NUL bytes. If it is text, set `encoding`, for example to utf-16-le."
            )
        if len(line) > _MAX_LINE_CHARACTERS:
            raise unreadable(f"A line is over the limit of {_MAX_LINE_CHARACTERS:,} characters.")
        yield line


def sample_records(source: Source, delimiter: str, skip_rows: int) -> list[Record]:
    """The first rows. A fault further down is left for the full read to report."""
    sample: list[Record] = []
    characters = 0
    try:
        for record in islice(records(source.open(), delimiter, skip_rows), _SAMPLE_LINES):
            sample.append(record)
            characters += len(record.cells) + sum(map(len, record.cells))
            if characters > _SAMPLE_CHARACTERS and len(sample) > 2:
                break
    except Invalid:
        if not sample:
            raise
    return sample


def find_layout(source: Source, options: ReadOptions) -> ReadAs:
    skip_rows = options.skip_rows or 0
    delimiter = options.delimiter or _find_delimiter(source, skip_rows)
    sample = sample_records(source, delimiter, skip_rows)
    if not sample:
        raise unreadable("The file has no rows of data.")
    width, _ = _usual_width(sample)
    if width == 1:
        raise unreadable(
            "The file is neither LIBSVM text nor a table: no comma, semicolon, tab or bar separates its "
            "columns. If spaces do, set `delimiter` to a space."
        )
    if width > MAX_COLUMNS:
        raise unreadable(
            f"The file has {width:,} columns, over the limit of {MAX_COLUMNS:,}. Use LIBSVM text."
        )
    if options.skip_rows is None and options.header is not False:
        sample = sample[_count_titles(sample, width) :]
    decimal = options.decimal or _find_decimal(sample[1:], delimiter)
    if options.header is None and _starts_with_data(sample, decimal):
        raise unreadable(
            f"Line {sample[0].line} looks like data, not column names. Set the field `header` to false if "
            "the file has no header, or to true if these are its names."
        )
    return ReadAs(
        format="csv",
        encoding=source.encoding,
        delimiter=delimiter,
        decimal=decimal,
        header=options.header is not False,
        skip_rows=sample[0].line - 1,
    )


def _usual_width(sample: list[Record]) -> tuple[int, int]:
    """The commonest number of cells in a row, other than one, and how many rows have it."""
    widths = Counter(len(record.cells) for record in sample if len(record.cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _find_delimiter(source: Source, skip_rows: int) -> str:
    agreeing = {",": 0}
    for delimiter in _DELIMITERS:
        with suppress(Invalid):  # quotes only parse with the right delimiter
            agreeing[delimiter] = _usual_width(sample_records(source, delimiter, skip_rows))[1]
    best = max(agreeing.values())
    return next(delimiter for delimiter in _DELIMITERS if agreeing.get(delimiter) == best) if best else ","


def _count_titles(sample: list[Record], width: int) -> int:
    """A title fills one cell, or at most half of them; a header fills more."""
    for count, record in enumerate(sample):
        if 2 * sum(bool(cell.strip()) for cell in record.cells) > width:
            return count
    return 0


def _find_decimal(sample: list[Record], delimiter: str) -> Decimal:
    if delimiter == ",":
        return "."
    cells = [cell.strip() for record in sample for cell in record.cells]
    commas = [cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    points = [cell for cell in cells if "." in cell and parse_number(cell) is not None]
    if not commas or not all(map(_THOUSANDS["."].fullmatch, points)):
        return "."
    if all(map(_THOUSANDS[","].fullmatch, commas)):
        raise unreadable(
            f"The comma in {quoted(commas[0])} may mark decimals or thousands. "
            "Set the field `decimal` to ',' for decimals, or save the file without thousands marks."
        )
    return ","


def _starts_with_data(sample: list[Record], decimal: str) -> bool:
    first = [parse_number(cell.strip(), decimal) for cell in sample[0].cells]
    numbers = [number for number in first if number is not None]
    if len(sample) < 2 or not numbers:
        return False
    second = [parse_number(cell.strip(), decimal) for cell in sample[1].cells]
    names_a_number = any(
        cell.strip() and above is None and below is not None
        for cell, above, below in zip(sample[0].cells, first, second, strict=False)
    )
    counts_columns = len(numbers) > 2 and numbers == list(range(len(numbers)))  # as pandas names them
    return not (names_a_number or counts_columns)
