"""Reads CSV and its relatives.

Arrow reads a regular file quickly. Python's reader takes any other, because it allows spaces before
quotes and can name the line of a fault.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, repeat

import pyarrow as pa
from pyarrow import csv as arrow_csv

from pnpe.tables.formats.dialect import find_delimiter, find_quote, records, sample_of
from pnpe.tables.formats.foreign import is_binary, no_table
from pnpe.tables.formats.grid import grid_table, is_note
from pnpe.tables.formats.growing import join_batches
from pnpe.tables.formats.layout import Layout, find_layout, misfit
from pnpe.tables.formats.source import Source
from pnpe.tables.options import MEGABYTE, unreadable
from pnpe.tables.table import Column, Table

_BATCH_CELLS = 500_000
_FEWEST_BATCH_ROWS = 32
_WIDEST_FOR_ARROW = 2000  # in a short table, what it sets aside for each column outweighs its speed


def read_delimited(source: Source) -> Table:
    if (nul := source.data.find(b"\0")) >= 0:
        if is_binary(source.data):
            raise no_table("binary data")
        raise unreadable(
            f"Line {len(source.data[: nul + 1].splitlines())} holds a NUL byte. Remove it or, if the file is "
            "UTF-16 text, set `encoding` to utf-16-le."
        )
    read_as = source.read_as
    read_as.delimiter = read_as.delimiter or find_delimiter(source)
    read_as.quote = read_as.quote or find_quote(source, read_as.delimiter)
    layout = find_layout(sample_of(source, read_as.delimiter, read_as.quote), source)
    return grid_table(source, layout, _read_regular(source, layout) or _read_any(source, layout))


def _read_regular(source: Source, layout: Layout) -> list[Column] | None:
    """The columns, or None unless every line is one whole row."""
    data, delimiter, quote = source.data, str(source.read_as.delimiter), str(source.read_as.quote)
    is_quoted = quote != "none" and quote.encode() in data
    if layout.width > _WIDEST_FOR_ARROW and len(data) < 1000 * layout.width:
        return None
    if delimiter == " " or (is_quoted and f"{delimiter} {quote}".encode() in data):
        return None
    start = next(islice(re.finditer(rb"\A|\r\n?|\n", data), layout.data_line - 1, None)).end()
    if not is_quoted:
        _check_shape_unread(source, start, layout.width)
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
        if not is_quoted or len(columns[0]) == _count_lines(data, start):
            return columns
    return None


def _check_shape_unread(source: Source, start: int, width: int) -> None:
    """Counting takes no memory. The delimiters keep blank lines from counting as rows."""
    data, limits = source.data, source.limits
    if len(data) > min(limits.max_rows, limits.max_cells):
        rows = _count_lines(data, start)
        if width > 1:
            rows = min(rows, data.count(str(source.read_as.delimiter).encode(), start) // (width - 1))
        limits.check_shape(rows, width)


def _count_lines(data: bytes, start: int) -> int:
    ends = data.count(b"\n", start)
    if b"\r" in data:
        ends += data.count(b"\r", start) - data.count(b"\r\n", start)
    return ends + (not data.endswith((b"\n", b"\r")))


def _read_any(source: Source, layout: Layout) -> list[Column]:
    rows = _fitted_rows(source, layout)
    size = max(_FEWEST_BATCH_ROWS, _BATCH_CELLS // layout.width)
    first = list(islice(rows, size))
    source.limits.check_shape(len(first), layout.width)
    if 0 < len(first) < size:  # nothing to join, which saves a wide table most of its time
        return [Column(pa.array(cells, pa.string())) for cells in zip(*first, strict=True)]
    rows = chain(first, rows)
    batches = iter(lambda: list(islice(rows, size)), [])
    arrays = ([pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)] for batch in batches)
    return join_batches(arrays, layout.width, source.limits)


def _fitted_rows(source: Source, layout: Layout) -> Iterator[list[str]]:
    """Every row, at the table's width. Only a footer may have another."""
    read_as = source.read_as
    footer = read_as.skip_footer
    first_misfit, rows_since, empty_rows = None, 0, 0
    for record in records(source, str(read_as.delimiter), read_as.quote, layout.data_line - 1):
        cells = record.cells
        if not any(cells):
            empty_rows += source.is_scored
            continue
        if first_misfit or not layout.fits(cells):
            first_misfit, rows_since = first_misfit or record, rows_since + 1
            if not is_note(cells) if footer is None else rows_since > footer:
                raise misfit(first_misfit, layout.first)
        yield from repeat([""] * layout.width, empty_rows) if empty_rows else ()
        empty_rows = 0
        yield cells if len(cells) == layout.width else (cells + [""] * layout.width)[: layout.width]
    layout.loose_rows = rows_since
