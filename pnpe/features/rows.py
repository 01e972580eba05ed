"""Lays out the rows of a request as a table, to be read as a file's would be."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy import sparse

from pnpe.errors import Invalid, listed, quoted
from pnpe.features.inputs import Inputs, Remark, Stacked, Values
from pnpe.features.schema import Field, IndexedSparse, Schema, not_a, read_field
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.numbers import LARGEST, is_ambiguous, parse_plain
from pnpe.tables.formats.records import flatten
from pnpe.tables.notation import Notation
from pnpe.tables.options import ReadAs
from pnpe.tables.spelling import spell
from pnpe.tables.table import Column, Table

_READ_AS = ReadAs(format="csv", delimiter=",")
_LARGEST_INDEX_DIGITS = 9
_PLAIN_SIGNS = re.compile(r"[0-9.eE+-]*")  # of these, float() reads just what `parse_plain` does


def read_rows(schema: Schema, rows: Sequence[object]) -> tuple[Inputs, list[Remark]]:
    remarks: list[Remark] = []
    if isinstance(schema.sparse, IndexedSparse):
        return Inputs(len(rows), {}, _indexed_matrix(schema.sparse, rows)), remarks
    columns = _by_column(schema, rows)
    values, plain = _plain_columns(schema.used_fields, columns)
    if others := {field.name: field for field in schema.used_fields if field.name not in values}:
        laid_out = {name: _column(field, columns[name]) for name, field in others.items()}
        table = Table(len(rows), list(others), laid_out, _READ_AS)
        notation = Notation(table, others, is_request=True)
        values |= {name: read_field(field, table, name, notation, remarks) for name, field in others.items()}
    dense = {field.name: values[field.name] for field in schema.fields}
    if schema.sparse is None:
        rest = {name: values[name] for name in others}
        stacked = None if plain is None else Stacked(list(values)[: len(plain)], plain, rest)
        return Inputs(len(rows), dense, stacked=stacked), remarks
    matrix = sparse.csr_matrix(np.array([values[name] for name in schema.sparse.names]).T)
    return Inputs(len(rows), dense, schema.finish_sparse(matrix)), remarks


def read_gaps(schema: Schema) -> Inputs:
    """One row without any value, which every model takes."""
    is_indexed = isinstance(schema.sparse, IndexedSparse)
    return read_rows(schema, [{} if is_indexed else [None] * len(schema.features)])[0]


def _plain_columns(
    fields: list[Field], columns: dict[str, Sequence[Any]]
) -> tuple[dict[str, Values], np.ndarray | None]:
    """A short cut for the columns whose numbers mean the same in any reading; their array, if one."""
    names = [
        field.name
        for field in fields
        if field.type == "numeric" and field.decimal != "," and not field.sentinels
    ]
    lines = [columns[name] for name in names]
    if (plain := _plain_numbers(lines)) is not None:
        return dict(zip(names, plain, strict=True)), plain
    if any(type(cell) is str and "," in cell for line in lines for cell in line):
        return {}, None  # a decimal comma there makes 1.234 here a thousand and more
    return {name: plain[0] for name in names if (plain := _plain_numbers([columns[name]])) is not None}, None


def _column(field: Field, cells: Sequence[Any]) -> Column:
    for row, cell in enumerate(cells):
        _check_cell(cell, row, field.name)
    if field.type == "numeric":
        cells = [_as_number(cell) if type(cell) is str else cell for cell in cells]
    try:
        return Column.from_values(cells)
    except UnicodeError:
        raise Invalid(
            "invalid_value", f"Column {quoted(field.name)} holds half of a surrogate pair, which is not text."
        ) from None


def _as_number(text: str) -> float | str:
    """A URL has only text, so 1.5 there is a number whatever the notation of the cells around it."""
    number = parse_plain(text.strip())
    return text if number is None or is_ambiguous(text.strip()) else number


def _check_cell(cell: object, row: int, column: object) -> None:
    if isinstance(cell, float) and not math.isfinite(cell):
        raise not_a("valid JSON; send null for no value", cell, row, column)
    if isinstance(cell, dict):
        raise not_a("a single value", cell, row, column)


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
            cells = _positional(_gathered(row, schema), number, schema.features)
            picked.append([cells[place[name]] for name in schema.used])
    return dict(zip(schema.used, zip(*picked, strict=True), strict=True))


def _gathered(row: object, schema: Schema) -> object:
    """In a flat row, as a tensor or a URL has it, the numbers of each vector stand side by side."""
    widths = schema.widths
    if not widths or not isinstance(row, list) or len(row) == len(schema.features):
        return row
    if len(row) != len(schema.features) + sum(widths.values()) - len(widths):
        return row
    cells = iter(row)
    return [
        _vector(list(islice(cells, widths[name]))) if name in widths else next(cells)
        for name in schema.features
    ]


def _vector(cells: list[Any]) -> object:
    """A URL's commas also split a vector that is in brackets."""
    if all(type(cell) is str for cell in cells):
        return f"[{','.join(cell or 'nan' for cell in cells).strip('[]')}]"
    return cells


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
    """For an index of LIBSVM text, which has no notation."""
    if type(cell) is float and abs(cell) <= LARGEST:
        return cell
    _check_cell(cell, row, column)
    if (number := parse_plain(text := spell(cell))) is None and not is_mark(text):
        raise not_a("a finite number", cell, row, column)
    return np.nan if number is None else number
