"""Reads the rows of a request, cell by cell, to the values that the same rows have in a file."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from pnpe.errors import Invalid, listed, quoted
from pnpe.features.inputs import Inputs, Remark, Values
from pnpe.features.schema import Field, IndexedSparse, Schema
from pnpe.tables.cells.dates import parse_date
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import LARGEST, is_ambiguous, parse_number, parse_plain
from pnpe.tables.formats.records import flatten
from pnpe.tables.table import Coded, spell

_LARGEST_INDEX_DIGITS = 9
_PLAIN_SIGNS = re.compile(r"[0-9.eE+-]*")  # of these, float() reads just what `parse_plain` does


def read_rows(schema: Schema, rows: Sequence[object]) -> tuple[Inputs, list[Remark]]:
    remarks: list[Remark] = []
    if isinstance(schema.sparse, IndexedSparse):
        return Inputs(len(rows), {}, _indexed_matrix(schema.sparse, rows)), remarks
    columns = _by_column(schema, rows)
    numeric = [field.name for field in schema.fields if _takes_numbers_as_they_are(field)]
    plain = _plain_numbers([columns[name] for name in numeric])
    read = {} if plain is None else dict(zip(numeric, plain, strict=True))
    values = {
        field.name: read[field.name]
        if field.name in read
        else _read_cells(field, columns[field.name], remarks)
        for field in schema.fields
    }
    if schema.sparse is None:
        return Inputs(len(rows), values), remarks
    numbers = [
        [_number(cell, row, name) for row, cell in enumerate(columns[name])] for name in schema.sparse.names
    ]
    return Inputs(len(rows), values, schema.finish_sparse(sparse.csr_matrix(np.array(numbers).T))), remarks


def _takes_numbers_as_they_are(field: Field) -> bool:
    return field.type == "numeric" and field.decimal != "," and not field.sentinels


def _plain_numbers(lines: Sequence[Sequence[Any]]) -> np.ndarray | None:
    """The usual case, all at once: None unless the cells are all numbers, or all spell plain ones."""
    cells = list(chain.from_iterable(lines))
    kinds = set(map(type, cells))
    if not cells or not (
        kinds <= {float, int} or (kinds == {str} and _PLAIN_SIGNS.fullmatch("".join(cells)))
    ):
        return None
    try:
        numbers = list(map(float, cells))
    except (ValueError, OverflowError):
        return None
    return np.array(numbers).reshape(len(lines), -1) if sum(map(abs, numbers)) <= LARGEST else None


def _by_column(schema: Schema, rows: Sequence[object]) -> dict[str, Sequence[Any]]:
    place = {name: position for position, name in enumerate(schema.features)}
    keys_by_spelling: dict[tuple[str, ...], list[str]] = {}
    picked = []
    for number, row in enumerate(rows, 1):
        if isinstance(row, Mapping):
            flat = flatten(row)
            if (spelling := tuple(flat)) not in keys_by_spelling:
                found = schema.locate(schema.used, list(spelling), f"Row {number}", by_position=False)
                keys_by_spelling[spelling] = [found[name] for name in schema.used]
            picked.append([flat[key] for key in keys_by_spelling[spelling]])
        else:
            cells = _positional(row, number, schema.features)
            picked.append([cells[place[name]] for name in schema.used])
    return dict(zip(schema.used, zip(*picked, strict=True), strict=True))


def _positional(row: object, number: int, names: Sequence[object]) -> list[Any]:
    if not isinstance(row, list):
        raise Invalid(
            "invalid_row",
            f"`rows` is a list of rows, each a list or an object, but row {number} is {quoted(row)}.",
        )
    if len(row) != len(names):
        raise Invalid(
            "wrong_row_length",
            f"Row {number} has {len(row)} values, but the model takes {len(names)}: {listed(names)}.",
        )
    return row


def _indexed_matrix(features: IndexedSparse, rows: Sequence[Any]) -> sparse.csr_matrix:
    width = features.stop - features.start
    are_whole = all(isinstance(row, list) and len(row) == width for row in rows)
    if not are_whole or (plain := _plain_numbers(rows)) is None:
        return features.matrix(_indexed_entries(features, rows))
    places, columns = plain.nonzero()
    starts = places.searchsorted(np.arange(len(rows) + 1))
    return sparse.csr_matrix(
        (plain[places, columns], columns, starts), (len(rows), width + 1)
    )  # and the spare


def _indexed_entries(features: IndexedSparse, rows: Sequence[object]) -> sparse.coo_matrix:
    entries: list[tuple[int, int, float]] = []
    indices = range(features.start, features.stop)
    for position, row in enumerate(rows):
        if not isinstance(row, Mapping):
            cells = dict(zip(indices, _positional(row, position + 1, indices), strict=True))
        elif others := [key for key in row if not (key.isdecimal() and len(key) <= _LARGEST_INDEX_DIGITS)]:
            raise Invalid(
                "invalid_row",
                f"Row {position + 1} has {listed(others)}, but this model's features are LIBSVM indices.",
            )
        else:
            cells = {int(key): cell for key, cell in row.items()}
        entries += ((position, index, _number(cell, position, index)) for index, cell in cells.items())
    table = np.nan_to_num(np.array(entries).reshape(-1, 3))
    places = table[:, :2].T.astype(np.intp)
    return sparse.coo_matrix((table[:, 2], places), shape=(len(rows), 10**_LARGEST_INDEX_DIGITS))


def _number(cell: object, row: int, column: object) -> float:
    """For a column that has no notation of its own."""
    if type(cell) is float and abs(cell) <= LARGEST:
        return cell
    text = _text(cell, row, column)
    if (number := parse_plain(text)) is None and not is_mark(text):
        raise _not_a("a finite number", cell, row, column)
    return np.nan if number is None else number


def _text(cell: object, row: int, column: object) -> str:
    if isinstance(cell, float) and not np.isfinite(cell):
        raise _not_a("valid JSON; send null for no value", cell, row, column)
    if isinstance(cell, list | dict):
        raise _not_a("a single value", cell, row, column)
    return spell(cell)


def _not_a(noun: str, cell: object, row: int, column: object) -> Invalid:
    shown = "NaN" if cell != cell else quoted(cell)
    return Invalid("invalid_value", f"Row {row + 1}, column {quoted(column)}: {shown} is not {noun}.")


def _read_cells(field: Field, cells: Sequence[Any], remarks: list[Remark]) -> Values:
    if field.type in ("categorical", "text"):
        levels: dict[str, int] = {}
        texts = (_text(cell, row, field.name) for row, cell in enumerate(cells))
        codes = [
            levels.setdefault(text, len(levels)) if text and text not in field.missing_marks else -1
            for text in texts
        ]
        return Coded(list(levels), np.array(codes))
    values = np.full(len(cells), np.nan)
    strays, doubtful = [], []
    for row, cell in enumerate(cells):
        text = _text(cell, row, field.name)
        if (value := _parse(field, text)) is not None:
            values[row] = value
            if field.decimal == "," and isinstance(cell, str) and "." in text and is_ambiguous(text):
                doubtful.append(row)
        elif text in field.strays:
            strays.append(row)
        elif not (is_mark(text) or text in field.missing_marks):
            raise _not_a(field.noun, cell, row, field.name)
    if strays:
        remarks.append(field.stray_remark(np.array(strays), cells[strays[0]]))
    if doubtful:
        fact = "the point was read as a decimal point, though the training file had decimal commas"
        remarks.append(Remark(field.name, np.array(doubtful), fact, cells[doubtful[0]]))
    if field.sentinels:
        values[np.isin(values, field.sentinels)] = np.nan
    return values


def _parse(field: Field, text: str) -> float | None:
    if field.type == "numeric":
        number = parse_plain(text)
        return parse_number(text, field.decimal or ".", field.unit) if number is None else number
    if text in field.missing_marks:
        return None
    day_first, month_first = parse_date(text, "day_first"), parse_date(text, "month_first")
    if None not in (day_first, month_first) and day_first != month_first:
        if field.date_order:
            return parse_date(text, field.date_order)
        raise Invalid(
            "invalid_value",
            f"In column {quoted(field.name)}, {quoted(text)} may have the day or the month first. "
            "Write it as YYYY-MM-DD.",
        )
    return month_first if day_first is None else day_first
