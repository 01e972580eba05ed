"""Reads LIBSVM text. scikit-learn's reader refuses text labels, unsorted indices and a BOM."""

import re
from array import array
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
from scipy import sparse

from pnpe.errors import quoted
from pnpe.tables.cells.dates import is_date
from pnpe.tables.cells.numbers import LARGEST, parse_plain, spell_number
from pnpe.tables.formats.source import Source, text_lines
from pnpe.tables.options import unreadable
from pnpe.tables.table import Column, SparseColumns, Table

LABEL_COLUMN = "label"
MAX_INDEX = 2_000_000

_FIRST_PAIR = re.compile(r"(\S+\s+)?(qid:\S+\s+)?\d+:[^\s,;|:]+(\s|$)")


def _lines(data: bytes) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text_lines(data), 1):
        if content := line.partition("#")[0].strip():
            yield number, content


def looks_like_libsvm(data: bytes) -> bool:
    """Rows of zeros are a bare label, so the first line with more than one word decides."""
    for _, line in islice(_lines(data), 1000):
        if len(words := line.split(maxsplit=1)) > 1 or any(mark in words[0] for mark in ",;|:"):
            is_timestamp = parse_plain(words[0]) is None and is_date(words[0])  # its time looks like a pair
            return _FIRST_PAIR.match(line) is not None and not is_timestamp
    return False


def read_libsvm(source: Source) -> Table:
    labels: list[str] = []
    indices, values, row_ends = array("i"), array("d"), array("q", [0])
    for number, line in _lines(source.data):
        source.limits.check_shape(len(labels) + 1, 1)
        pairs = line.split()
        label = "" if ":" in pairs[0] else pairs.pop(0)  # rows to predict need none
        source.limits.check_cell(len(label), f"The label on line {number}")
        if "," in label:
            raise unreadable(f"Line {number} must start with one label, not with {quoted(label)}.")
        row = _parse_pairs(pairs, number)
        labels.append(label)
        indices.extend(row)
        values.extend(row.values())
        row_ends.append(len(indices))
    if not indices:
        raise unreadable("The file has no index:value pairs.")
    places = np.asarray(indices)
    matrix = sparse.csr_matrix(
        (np.asarray(values), places, np.asarray(row_ends)), shape=(len(labels), int(places.max()) + 1)
    )
    matrix.sort_indices()
    columns = {LABEL_COLUMN: _label_column(labels)}
    return Table(len(labels), list(columns), columns, source.read_as, SparseColumns(matrix))


def _parse_pairs(pairs: list[str], line: int) -> dict[int, float]:
    row: dict[int, float] = {}
    for pair in pairs:
        key, _, text = pair.partition(":")
        if key == "qid":
            continue
        try:
            index, value = int(key), float(text)
        except ValueError:
            raise unreadable(
                f"Line {line}: {quoted(pair)} is not index:value. "
                "Correct it or, if this is not LIBSVM text, set `format`."
            ) from None
        if not 0 <= index <= MAX_INDEX:
            raise unreadable(
                f"Line {line}: the index in {quoted(pair)} is outside the limit of 0 to {MAX_INDEX:,}. "
                "Renumber the features."
            )
        if not abs(value) <= LARGEST:
            raise unreadable(
                f"Line {line}: the value in {quoted(pair)} is not a finite number up to {LARGEST:g}."
            )
        if index in row:
            raise unreadable(f"Line {line} has index {index} twice.")
        row[index] = value
    return row


def _label_column(labels: list[str]) -> Column:
    """In this format `+1`, `1` and `1.0` are one label."""
    numbers = {label: parse_plain(label) for label in set(labels) if label}
    spelled = {label: spell_number(number) for label, number in numbers.items() if number is not None}
    if len(spelled) == len(numbers):
        labels = [spelled.get(label, "") for label in labels]
    return Column(pa.array(labels, pa.string()))
