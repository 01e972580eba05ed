"""Reads Weka's ARFF, dense or sparse."""

import csv
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import arff
import numpy as np
from scipy import sparse

from pnpe.errors import Error, quoted
from pnpe.tables.cells.numbers import LARGEST
from pnpe.tables.formats.source import Source, text_lines, unique_names
from pnpe.tables.options import unreadable
from pnpe.tables.table import Column, SparseColumns, Table

_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s{]+)\s*(.*)""")
_DAY_OR_MONTH_FIRST = re.compile(r"""(?i:date)\s+['"]?([dM])""")
_SPARSE_ROWS = re.compile(rb"(?i)[\r\n][ \t]*@data(?:\s|%[^\r\n]*+)*+\{")


@dataclass(frozen=True)
class _Attribute:
    name: str
    numeric: bool
    first_value: str | None  # of a nominal attribute; a sparse row that omits it means this


class _Lines:
    """Hands the parser simplified declarations, and keeps the real ones.

    liac-arff refuses dates and repeated names, cuts fractions off integer attributes, and takes
    exponential time over some lists of nominal values.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self.attributes: list[_Attribute] = []
        self.number = 0

    def __iter__(self) -> Iterator[str]:
        for raw in text_lines(self._source.data):
            self.number += 1
            line = raw.strip()
            if match := _ATTRIBUTE.fullmatch(line):
                self.attributes.append(attribute := self._attribute(*match.groups()))
                self._source.limits.check_shape(0, len(self.attributes))
                yield f"@attribute a{len(self.attributes)} {'numeric' if attribute.numeric else 'string'}"
            else:
                yield "@relation r" if line[:9].lower() == "@relation" else line

    def _attribute(self, name: str, kind: str) -> _Attribute:
        name = re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name
        if kind.startswith("{"):
            values = kind[1:].rpartition("}")[0].strip()
            quote = '"' if values.startswith('"') else "'"
            first = next(csv.reader([values], quotechar=quote, escapechar="\\")) or [""]
            return _Attribute(name, False, first[0].strip())
        if not re.match(r"(?i)numeric|real|integer|string|date", kind):
            raise unreadable(f"Line {self.number}: an attribute of type {quoted(kind)} cannot be a column.")
        if declared := _DAY_OR_MONTH_FIRST.match(kind):
            read_as = self._source.read_as
            read_as.date_order = read_as.date_order or ("day_first" if declared[1] == "d" else "month_first")
        return _Attribute(name, kind[0] in "nriNRI", None)


def read_arff(source: Source) -> Table:
    lines = _Lines(source)
    is_sparse = _SPARSE_ROWS.search(source.data) is not None
    try:
        rows = arff.load(iter(lines), return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN)["data"]
        return (_sparse_table if is_sparse else _dense_table)(source, lines.attributes, rows)
    except Error:
        raise
    except (arff.ArffException, csv.Error, ValueError, LookupError):
        raise unreadable(
            f"Line {lines.number} is not valid ARFF. A row needs one value of the declared type for each "
            "attribute, and quotes around any that holds a space."
        ) from None


def _column(attribute: _Attribute, values: list[Any] | tuple[Any, ...]) -> Column:
    column = Column.from_values(values)
    if attribute.first_value is None:
        return column
    return replace(column, stored_as=None, declared="categorical")


def _dense_table(source: Source, attributes: list[_Attribute], rows: Iterator[list[Any]]) -> Table:
    kept = []
    for row in rows:
        kept.append(row)
        source.limits.check_shape(len(kept), len(attributes))
    columns = [_column(*pair) for pair in zip(attributes, zip(*kept, strict=True), strict=False)]
    return source.table([attribute.name for attribute in attributes], columns)


def _sparse_table(source: Source, attributes: list[_Attribute], rows: Iterator[dict[int, Any]]) -> Table:
    names, warnings = unique_names([attribute.name for attribute in attributes])
    numeric = [position for position, attribute in enumerate(attributes) if attribute.numeric]
    words: dict[int, list[Any]] = {i: [] for i, attribute in enumerate(attributes) if not attribute.numeric}
    places, values, row_ends = array("i"), array("d"), array("q", [0])
    for row in rows:
        source.limits.check_shape(len(row_ends), len(words))
        for position, cells in words.items():
            cells.append(row.pop(position, attributes[position].first_value))
        if any(value is not None and not abs(value) <= LARGEST for value in row.values()):
            raise ValueError("not a finite number")
        places.extend(row)
        values.extend(np.nan if value is None else value for value in row.values())
        row_ends.append(len(places))
    shape = (len(row_ends) - 1, len(attributes))
    matrix = sparse.csr_matrix((np.asarray(values), np.asarray(places), np.asarray(row_ends)), shape)
    columns = {names[position]: _column(attributes[position], cells) for position, cells in words.items()}
    source.check_cells(columns)
    block = SparseColumns(matrix[:, numeric], [names[position] for position in numeric]) if numeric else None
    return Table(shape[0], names, columns, source.read_as, block, warnings)
