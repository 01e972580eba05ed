"""Splits delimited text into records, and finds the separator and the quote that it uses."""

import csv
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from pnpe.errors import Invalid
from pnpe.tables.formats.layout import find_named_header
from pnpe.tables.formats.sample import SampledRow, is_value, take_sample, usual_width
from pnpe.tables.formats.source import Source, text_lines
from pnpe.tables.options import MEGABYTE, Quote, unreadable

MAX_LINE_CHARACTERS = 16 * MEGABYTE
_DELIMITERS = "\t;|,"
_SINGLE_QUOTED = re.compile("'.*'")
_RUN_TOGETHER = re.compile(r"\S  +\S|[0-9] [-+.]?[0-9]")
_QUOTED_OR_NUMBER = re.compile(r'(?<!\S)(?:"(?:[^"\\]|\\.)*+"|[-+]?[0-9.]+,[0-9]+)(?!\S)')

csv.field_size_limit(2**31 - 1)  # our own limit applies instead


def records(source: Source, delimiter: str, quote: Quote | None, skip: int) -> Iterator[SampledRow]:
    """Every row below the first `skip` lines, the empty ones too."""
    quoting: dict[str, Any] = {"quoting": csv.QUOTE_NONE} if quote == "none" else {"quotechar": quote or '"'}
    dialect = {"delimiter": delimiter, "skipinitialspace": True, **quoting}
    is_white_space = delimiter == " " and source.read_as.reader_version > 1
    stream = text_lines(source.data)
    lines: list[str] = []  # of the record in hand

    def feed() -> Iterator[str]:
        for line in islice(iter(lambda: stream.readline(MAX_LINE_CHARACTERS), ""), skip, None):
            if len(line) == MAX_LINE_CHARACTERS:
                raise unreadable(f"A line is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
            if is_white_space:  # R's write.table puts a backslash before a quote in a cell
                line = line.replace("\t", " ").replace('\\"', '""')
            lines.append(line)
            yield line

    number = skip + 1
    for cells in csv.reader(feed(), **dialect):
        if len(lines) > 1:
            _check_quotes(lines, dialect, number)
        if delimiter == " " and lines[-1].rstrip("\r\n").endswith(" "):
            cells.pop()  # padding, not an empty cell
        yield SampledRow(number, list(map(str.strip, cells)), len(lines), lines[0].startswith('"'))
        number += len(lines)
        lines.clear()


def _check_quotes(lines: list[str], dialect: dict[str, Any], number: int) -> None:
    """A stray quote would silently swallow the rows below it."""
    try:
        next(csv.reader(lines, **dialect, strict=True))
    except csv.Error:
        raise unreadable(
            f"A quote that opens on line {number} is not closed. Close it or, if quotes in this file are "
            "just text, set `quote` to none."
        ) from None


def sample_of(source: Source, delimiter: str, quote: Quote | None) -> list[SampledRow]:
    return take_sample(records(source, delimiter, quote, source.read_as.skip_rows or 0))


class _Split:
    """The first rows as one separator would split them."""

    def __init__(self, source: Source, delimiter: str) -> None:
        self.delimiter = delimiter
        try:
            self.sample = sample_of(source, delimiter, source.read_as.quote)
        except Invalid:  # a stray quote is to be reported, not dodged by another delimiter
            self.sample = sample_of(source, delimiter, "none")
        self.width, self.agreeing = usual_width(self.sample)
        self.last_rows = [record.cells[:50] for record in self.sample if len(record.cells) == self.width][
            -20:
        ]

    @cached_property
    def values(self) -> float:
        """The share of the cells that are numbers or dates."""
        cells = [cell for row in self.last_rows for cell in row]
        return sum(map(is_value, cells)) / max(len(cells), 1)

    @property
    def ragged(self) -> int:
        """How many rows are split, but not into the usual number of cells."""
        return sum(len(record.cells) > 1 for record in self.sample) - self.agreeing


def find_delimiter(source: Source) -> str:
    """The one that most lines agree on; on a tie, the one that leaves most cells numbers."""
    splits = (_Split(source, each) for each in _DELIMITERS if each.encode() in source.data)
    likely = [split for split in splits if 2 * split.agreeing >= len(split.sample) > 0 or split.agreeing > 1]
    best = max(likely, key=lambda split: (split.agreeing, split.values), default=None)
    if b" " in source.data or b"\t" in source.data:
        spaces = _Split(source, " ")
        if _are_columns(spaces, source) and (best is None or _explains(spaces, best, source)):
            return " "
    return best.delimiter if best else ","


def _are_columns(spaces: _Split, source: Source) -> bool:
    """Spaces also come between words, so they take more evidence than other separators do."""
    rows = [record for record in spaces.sample if record.cells[0][:1] != "#"]
    if len(source.expected.features) == 1:
        named = find_named_header(rows, source)
        if (
            find_named_header([each._replace(cells=[" ".join(each.cells)]) for each in rows], source)
            is not None
        ):
            return False
        if named is None and spaces.values < 0.6:
            return False
    if spaces.width == 1 or not rows:
        return False
    odd = sum(len(record.cells) != spaces.width for record in rows)
    if len(rows[0].cells) == spaces.width - 1 and (rows[0].quoted or spaces.width > 2):
        odd -= 1  # the header of a table with row names
    has_values = spaces.values >= 0.6 or (spaces.values > 0 and spaces.width > 2)
    return odd == 0 or (has_values and odd <= 0.2 * len(rows))


def _explains(spaces: _Split, other: _Split, source: Source) -> bool:
    """Whether the other separator is only a part of a table that white space separates."""
    if spaces.agreeing < other.agreeing or spaces.values < other.values:
        return False
    if other.delimiter == "\t":
        joined = sum(any(map(_is_run_together, row)) for row in other.last_rows)
        return other.ragged > spaces.ragged or 2 * joined > len(other.last_rows)
    lines = islice(text_lines(source.data), spaces.sample[0].line - 1, spaces.sample[-1].line)
    outside = sum(other.delimiter in _QUOTED_OR_NUMBER.sub("", line) for line in lines if line[0] != "#")
    return not outside or 10 * outside < spaces.agreeing - other.agreeing


def _is_run_together(cell: str) -> bool:
    return _RUN_TOGETHER.search(cell) is not None and not is_value(cell)


def find_quote(source: Source, delimiter: str) -> Quote:
    head = source.data[:MEGABYTE]
    if b'"' in head or b"'" not in head:
        return '"'
    if delimiter == " ":  # a cell that needs its quotes holds a space
        return "'" if 2 * len(re.findall(rb"(?<!\S)'[^'\r\n]*'(?!\S)", head)) > head.count(b"\n") else '"'
    sample = sample_of(source, delimiter, "none")
    wrapped = sum(any(map(_SINGLE_QUOTED.fullmatch, record.cells)) for record in sample)
    return "'" if 2 * wrapped > len(sample) else '"'
