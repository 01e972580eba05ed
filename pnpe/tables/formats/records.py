"""Reads JSON records and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pnpe.errors import Error, Invalid, listed, quoted
from pnpe.tables.cells.words import fold_name
from pnpe.tables.formats.source import Source, text_lines
from pnpe.tables.options import unreadable
from pnpe.tables.table import Column, Table

MAX_DEPTH = 16

# Comments and code fences are not JSON, but a file that has them should be refused as JSON, not read as CSV.
_START = re.compile(rb"""(?:\s|(?://|/\*|```|\#)[^\r\n]*+)*+(?:\[\s*[\[{\]]|\{\s*(?:["'}/]|\w+\s*:))""")
_SHAPE = 'Send an array of objects, as in [{"a": 1, "b": 2}], or one object a line.'


def looks_like_json(data: bytes) -> bool:
    return _START.match(data) is not None


def flatten(record: Mapping[str, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
    """The key `b` of an object under `a` becomes `a.b`."""
    if depth > MAX_DEPTH:
        raise Invalid("too_deep", f"Objects are nested over the limit of {MAX_DEPTH} levels.")
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{key}.", depth + 1))
        else:
            flat[prefix + key] = value
    return flat


def read_json(source: Source) -> Table:
    try:
        columns = _by_column(_records(source), source)
        return source.table(
            [name.encode().decode() for name in columns],
            [Column.from_values(cells) for cells in columns.values()],
        )
    except RecursionError:
        raise Invalid("too_deep", f"Objects are nested over the limit of {MAX_DEPTH} levels.") from None
    except UnicodeError:
        raise unreadable("The JSON holds half of a surrogate pair, which is not text. Remove it.") from None


def _records(source: Source) -> Iterable[Any]:
    if source.read_as.format == "jsonl" or re.match(rb"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\S", source.data):
        source.read_as.format = "jsonl"
        return _line_records(source.data)
    document = _parse(source.data.decode(), 1)
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    wrapped = [
        value
        for value in document.values()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if len(wrapped) == 1:
        return wrapped[0]
    if wrapped or all(isinstance(value, list | dict) for value in document.values()):
        raise unreadable(f"The JSON is an object of {listed(list(document))}, not records. {_SHAPE}")
    return [document]


def _line_records(data: bytes) -> Iterator[Any]:
    return (_parse(line.rstrip(), number) for number, line in enumerate(text_lines(data), 1) if line.strip())


def _parse(text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise unreadable(
            f"The file is not valid JSON at {place}: {error.msg}, at {quoted(text[error.pos :][:20])}. "
            "JSON allows no comments, code fences or trailing commas."
        ) from None
    except Error:
        raise
    except ValueError:
        raise unreadable("The JSON holds an integer with thousands of digits. Put it in quotes.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        repeated = next(key for key, _ in pairs if record.pop(key, pairs) is pairs)
        raise unreadable(f"A JSON object has the key {quoted(repeated)} twice. Keep one.")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def _by_column(records: Iterable[Any], source: Source) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    by_folded_name: dict[str, str] = {}
    rows = listed_cells = 0
    for record in records:
        if not isinstance(record, dict):
            raise unreadable(f"Record {rows + 1} is {quoted(record)}, not an object. {_SHAPE}")
        flat = flatten(record)
        for name, value in flat.items():
            if name not in columns:
                # `City` here and `city` elsewhere are one column, unless a record has both.
                known = by_folded_name.setdefault(fold_name(name), name)
                name = name if known in flat else known
                source.limits.check_shape(rows + 1, len(columns) + (name not in columns))
            cells = columns.setdefault(name, [])
            cells[rows:] = [None] * (rows - len(cells)) + [value]
            if type(value) is list and value:
                listed_cells += len(value) - 1
        rows += 1
        source.limits.check_shape(rows, len(columns))
        source.limits.check_cells(rows * len(columns) + listed_cells)
    for cells in columns.values():
        cells.extend([None] * (rows - len(cells)))
    return columns
