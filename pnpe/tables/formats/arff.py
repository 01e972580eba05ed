"""Reads ARFF as Weka does: commas and white space both separate, and each row may be dense or sparse."""

import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from pnpe.errors import Error, quoted
from pnpe.tables.cells.dates import has_short_year, is_date
from pnpe.tables.cells.numbers import LARGEST
from pnpe.tables.formats.java_dates import date_reader
from pnpe.tables.formats.source import Source, text_lines, unique_names
from pnpe.tables.options import ColumnType, unreadable
from pnpe.tables.table import WEIGHT_COLUMN, Column, SparseColumns, Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
# By the reader's version. A % starts a comment, but other programs leave 50% unquoted.
_TOKEN = {
    1: re.compile(rf"""{_QUOTED}|[^\s,{{}}'"]+|\S"""),
    2: re.compile(rf"""{_QUOTED}|[^\s,{{}}'"%]+(?:%(?=[,}}]|$))?|%(?=[,}}])|%.*|\S"""),
}
_NEEDS_TOKENS = re.compile(r"""[\s{}'"%]""")
_ESCAPE = re.compile(r"\\([0-7]{1,3}|u[0-9a-f]{4}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_DEFAULT_DATES = "yyyy-MM-dd'T'HH:mm:ss"

_Lines = Iterator[tuple[int, str]]
_Cells = list[Any] | dict[int, Any]  # of a dense row, or a sparse one


@dataclass(frozen=True)
class _Attribute:
    name: str
    read: Callable[[str], Any]
    omitted: Any = None  # what a sparse row that leaves it out means
    declared: ColumnType | None = None

    def column(self, values: list[Any] | tuple[Any, ...]) -> Column:
        column = Column.from_values(values)
        return replace(column, stored_as=None, declared=self.declared) if self.declared else column


def read_arff(source: Source) -> Table:
    stripped = ((number, line.strip()) for number, line in enumerate(text_lines(source.data), 1))
    lines = ((number, line) for number, line in stripped if line and line[0] != "%")
    attributes = _read_header(lines, source)
    rows = _read_rows(lines, attributes, source)
    if (first := next(rows, None)) is None:
        raise unreadable("The file has no rows of data.")
    build = _sparse_table if isinstance(first[0], dict) else _dense_table
    return build(source, attributes, chain([first], rows))


def _tokens(line: str, source: Source) -> list[str]:
    tokens = _TOKEN[min(source.read_as.reader_version, 2)].findall(line)
    is_comment = bool(tokens) and tokens[-1][0] == "%" and source.read_as.reader_version > 1
    return tokens[:-1] if is_comment else tokens


def _unquoted(token: str) -> str:
    if token in ("'", '"', "{", "}"):
        raise ValueError("a quote that is not closed, or a stray brace")
    return _ESCAPE.sub(_unescaped, token[1:-1]) if token[0] in "'\"" else token


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 5:
        return chr(int(code[1:], 16)).encode(errors="replace").decode()
    return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)


def _read_header(lines: _Lines, source: Source) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line[:5].lower() == "@data" and attributes:
            return attributes
        if match := _ATTRIBUTE.fullmatch(line):
            name, kind = match.groups()
            name = re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name
            attributes.append(_attribute(name, kind, number, lines, source))
            source.limits.check_shape(0, len(attributes))
    raise unreadable("The file is not valid ARFF, which has @attribute lines and then a line @data.")


def _attribute(name: str, kind: str, number: int, lines: _Lines, source: Source) -> _Attribute:
    tokens = [token for token in _tokens(kind, source) if token != ","]
    if kind.startswith("{"):
        # The list may go on below, and only its first value matters.
        if len(tokens) == 1:
            tokens += _tokens(next(lines, (0, ""))[1], source)
        first = next((token for token in tokens[1:2] if token not in "{}'\""), None)
        return _Attribute(name, str, first and _unquoted(first), "categorical")
    if re.match(r"(?i)numeric|real|integer", kind):
        return _Attribute(name, float, 0.0)
    if re.match(r"(?i)string", kind):
        return _Attribute(name, str)
    if not re.match(r"(?i)date", kind):
        raise unreadable(f"Line {number}: an attribute of type {quoted(kind)} cannot be a column.")
    pattern = _unquoted(tokens[1]) if len(tokens) > 1 and tokens[1] not in "{}'\"" else _DEFAULT_DATES
    if pattern[:1] in ("d", "M") and not source.read_as.date_order:
        source.read_as.date_order = "day_first" if pattern[0] == "d" else "month_first"
    if source.read_as.reader_version == 1:
        return _Attribute(name, str)
    return _Attribute(name, _dates(pattern), datetime.fromtimestamp(0, UTC).isoformat(" "), "datetime")


def _dates(pattern: str) -> Callable[[str], str]:
    """To ISO 8601. Files often stray from their pattern, which does no harm if the year is plain to see."""
    by_pattern = date_reader(pattern)

    @lru_cache(1 << 14)
    def read(text: str) -> str:
        if moment := by_pattern(text):
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        if not is_date(text) or has_short_year(text):
            raise ValueError(f"{quoted(text)} is not a date of the form {quoted(pattern)}")
        return text

    return read


def _read_rows(lines: _Lines, attributes: list[_Attribute], source: Source) -> Iterator[tuple[_Cells, float]]:
    """Each row's values and its weight."""
    for number, line in lines:
        try:
            yield _read_row(line, attributes, source)
        except Error:
            raise
        except ValueError as error:
            raise unreadable(
                f"Line {number} is not valid ARFF ({str(error)[:150]}). A row needs one value of the "
                "declared type for each attribute, and quotes around any that holds a space."
            ) from None


def _read_row(line: str, attributes: list[_Attribute], source: Source) -> tuple[_Cells, float]:
    if not _NEEDS_TOKENS.search(line) and len(cells := line.split(",")) == len(attributes):
        pairs = zip(attributes, cells, strict=True)
        return [None if cell in ("?", "") else each.read(cell) for each, cell in pairs], 1.0
    tokens, weight = _tokens(line, source), 1.0
    words = [token for token in tokens if token != ","]
    if len(words) > 3 and words[-3] == "{" and words[-1] == "}":
        if not 0 <= (weight := float(words[-2])) <= LARGEST:
            raise ValueError("a weight must be a number, 0 or more")
        del words[-3:]
    if words[:1] == ["{"] and words[-1] == "}":
        if len(words) % 2 or not all(0 <= int(index) < len(attributes) for index in words[1:-1:2]):
            raise ValueError(f"a sparse row has pairs of an index below {len(attributes)} and a value")
        places = zip(map(int, words[1:-1:2]), words[2:-1:2], strict=True)
        return {index: _value(attributes[index], token) for index, token in places}, weight
    if len(words) < len(attributes):  # other programs write nothing for no value
        words = [b if b != "," else "?" for a, b in pairwise([",", *tokens, ","]) if b != "," or a == ","]
    if len(words) != len(attributes):
        raise ValueError(f"it has {len(words)} values, not {len(attributes)}")
    return list(map(_value, attributes, words)), weight


def _value(attribute: _Attribute, token: str) -> Any:
    return None if token == "?" else attribute.read(_unquoted(token))


def _weight_column(names: list[str], weights: array) -> tuple[int, Column] | None:
    """Inserts its name before the last attribute, which stays the default target."""
    if weights.count(1) == len(weights):
        return None
    if WEIGHT_COLUMN in names:
        raise unreadable(
            f"The rows have weights, which need the name {WEIGHT_COLUMN!r}. Rename that attribute."
        )
    names.insert(len(names) - 1, WEIGHT_COLUMN)
    return len(names) - 2, Column.from_values(weights.tolist())


def _dense_table(source: Source, attributes: list[_Attribute], rows: Iterator[tuple[_Cells, float]]) -> Table:
    kept, weights = [], array("d")
    for row, weight in rows:
        if isinstance(row, dict):
            row = [row.get(position, each.omitted) for position, each in enumerate(attributes)]
        kept.append(row)
        weights.append(weight)
        source.limits.check_shape(len(kept), len(attributes))
    names = [attribute.name for attribute in attributes]
    columns = list(map(_Attribute.column, attributes, zip(*kept, strict=True)))
    if weighted := _weight_column(names, weights):
        columns.insert(*weighted)
    return source.table(names, columns)


def _sparse_table(
    source: Source, attributes: list[_Attribute], rows: Iterator[tuple[_Cells, float]]
) -> Table:
    names, warnings = unique_names([attribute.name for attribute in attributes])
    numeric = [position for position, each in enumerate(attributes) if each.read is float]
    words: dict[int, list[Any]] = {i: [] for i, each in enumerate(attributes) if each.read is not float}
    places, values, row_ends, weights = array("i"), array("d"), array("q", [0]), array("d")
    for cells, weight in rows:
        row = cells if isinstance(cells, dict) else {i: cell for i, cell in enumerate(cells) if cell != 0}
        source.limits.check_shape(len(row_ends), len(words))
        for position, column in words.items():
            column.append(row.pop(position, attributes[position].omitted))
        if any(value is not None and not abs(value) <= LARGEST for value in row.values()):
            raise unreadable(f"Row {len(row_ends)} holds a number that is not finite. Write ? for no value.")
        places.extend(row)
        values.extend(np.nan if value is None else value for value in row.values())
        row_ends.append(len(places))
        weights.append(weight)
    shape = (len(weights), len(attributes))
    matrix = sparse.csr_matrix((np.asarray(values), np.asarray(places), np.asarray(row_ends)), shape)
    columns = {names[position]: attributes[position].column(column) for position, column in words.items()}
    source.check_cells(columns)
    block = SparseColumns(matrix[:, numeric], [names[position] for position in numeric]) if numeric else None
    if weighted := _weight_column(names, weights):
        columns[WEIGHT_COLUMN] = weighted[1]
    return Table(shape[0], names, columns, source.read_as, block, warnings)
