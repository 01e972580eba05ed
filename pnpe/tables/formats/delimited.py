"""Reads CSV and its relatives.

Arrow reads a regular file quickly. Python's reader takes any other, because it allows spaces before
quotes and can name the line of a fault.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from pnpe.errors import Invalid
from pnpe.tables.formats.grid import grid_table, is_note
from pnpe.tables.formats.growing import join_batches
from pnpe.tables.formats.layout import Layout, Record, find_layout, is_value, misfit, take_sample, usual_width
from pnpe.tables.formats.source import Source, text_lines
from pnpe.tables.options import MEGABYTE, Quote, unreadable
from pnpe.tables.table import Column, Table

MAX_LINE_CHARACTERS = 16 * MEGABYTE
_DELIMITERS = "\t;|,"
_SINGLE_QUOTED = re.compile("'.*'")
_BATCH_CELLS = 500_000

csv.field_size_limit(2**31 - 1)  # our own limit applies instead


def read_delimited(source: Source) -> Table:
    if (nul := source.data.find(b"\0")) >= 0:
        raise unreadable(
            f"Line {len(source.data[: nul + 1].splitlines())} holds a NUL byte. Remove it or, if the file is "
            "UTF-16 text, set `encoding` to utf-16-le."
        )
    read_as = source.read_as
    read_as.delimiter = read_as.delimiter or _find_delimiter(source)
    read_as.quote = read_as.quote or _find_quote(source, read_as.delimiter)
    layout = find_layout(_sample(source, read_as.delimiter, read_as.quote), source)
    return grid_table(source, layout, _read_regular(source, layout) or _read_any(source, layout))


def _dialect(delimiter: str, quote: Quote | None) -> dict[str, Any]:
    quoting = {"quoting": csv.QUOTE_NONE} if quote == "none" else {"quotechar": quote or '"'}
    return {"delimiter": delimiter, "skipinitialspace": True, **quoting}


def _records(source: Source, dialect: dict[str, Any], skip: int) -> Iterator[Record]:
    stream = text_lines(source.data)
    lines: list[str] = []  # of the record in hand

    def feed() -> Iterator[str]:
        for line in islice(iter(lambda: stream.readline(MAX_LINE_CHARACTERS), ""), skip, None):
            if len(line) == MAX_LINE_CHARACTERS:
                raise unreadable(f"A line is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
            lines.append(line)
            yield line

    number = skip + 1
    for cells in csv.reader(feed(), **dialect):
        if len(lines) > 1:
            _check_quotes(lines, dialect, number)
        if dialect["delimiter"] == " " and lines[-1].rstrip("\r\n").endswith(" "):
            cells.pop()  # padding, not an empty cell
        if any(trimmed := list(map(str.strip, cells))):
            yield Record(number, trimmed)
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


def _sample(source: Source, delimiter: str, quote: Quote | None) -> list[Record]:
    return take_sample(_records(source, _dialect(delimiter, quote), source.read_as.skip_rows or 0))


def _find_delimiter(source: Source) -> str:
    """The one that most lines agree on; on a tie, the one that leaves most cells numbers."""
    merits: dict[str, tuple[int, float]] = {}
    for delimiter in _DELIMITERS + " ":
        try:
            sample = _sample(source, delimiter, source.read_as.quote)
        except Invalid:  # a stray quote is to be reported, not dodged by another delimiter
            sample = _sample(source, delimiter, "none")
        width, agreeing = usual_width(sample)
        cells = [cell for record in sample[-20:] if len(record.cells) == width for cell in record.cells[:50]]
        values = sum(map(is_value, cells)) / max(len(cells), 1)
        if delimiter == " " and (merits or values < 0.6 or agreeing < 0.8 * len(sample)):
            break
        if 2 * agreeing >= len(sample) > 0 or agreeing > 1:
            merits[delimiter] = (agreeing, values)
    return max(merits, key=merits.__getitem__, default=",")


def _find_quote(source: Source, delimiter: str) -> Quote:
    if b'"' in source.data[:MEGABYTE]:
        return '"'
    sample = _sample(source, delimiter, "none")
    wrapped = sum(any(map(_SINGLE_QUOTED.fullmatch, record.cells)) for record in sample)
    return "'" if 2 * wrapped > len(sample) else '"'


def _read_regular(source: Source, layout: Layout) -> list[Column] | None:
    """The columns, or None unless every line is one whole row."""
    data, delimiter, quote = source.data, str(source.read_as.delimiter), str(source.read_as.quote)
    is_quoted = quote != "none" and quote.encode() in data
    if delimiter == " " or (is_quoted and f"{delimiter} {quote}".encode() in data):
        return None
    start = next(islice(re.finditer(rb"\A|\r\n?|\n", data), layout.data_line - 1, None)).end()
    names = [str(position) for position in range(layout.width)]
    # A block costs some time for each column, so a wide table takes fewer.
    block_size = min(max(4 * MEGABYTE, 4096 * layout.width), 64 * MEGABYTE)
    with suppress(pa.ArrowInvalid):
        batches = arrow_csv.open_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            arrow_csv.ReadOptions(column_names=names, block_size=block_size),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                quote_char=is_quoted and quote,
                newlines_in_values=is_quoted,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        columns = join_batches((batch.columns for batch in batches), layout.width, source.limits)
        if not is_quoted or len(columns[0].cells) == _count_lines(data, start):
            return columns
    return None


def _count_lines(data: bytes, start: int) -> int:
    ends = data.count(b"\n", start)
    if b"\r" in data:
        ends += data.count(b"\r", start) - data.count(b"\r\n", start)
    return ends + (not data.endswith((b"\n", b"\r")))


def _read_any(source: Source, layout: Layout) -> list[Column]:
    rows = _fitted_rows(source, layout)
    batches = iter(lambda: list(islice(rows, _BATCH_CELLS // layout.width + 1)), [])
    arrays = ([pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)] for batch in batches)
    return join_batches(arrays, layout.width, source.limits)


def _fitted_rows(source: Source, layout: Layout) -> Iterator[list[str]]:
    """Every row, at the table's width. Only a footer may have another."""
    footer = source.read_as.skip_footer
    first_misfit, rows_since = None, 0
    dialect = _dialect(str(source.read_as.delimiter), source.read_as.quote)
    for record in _records(source, dialect, layout.data_line - 1):
        cells = record.cells
        if first_misfit or not layout.fits(cells):
            first_misfit, rows_since = first_misfit or record, rows_since + 1
            if not is_note(cells) if footer is None else rows_since > footer:
                raise misfit(first_misfit, layout.first)
        yield cells if len(cells) == layout.width else (cells + [""] * layout.width)[: layout.width]
