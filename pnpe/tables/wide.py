"""Sums up the plain numbers of a wide, short table a block of columns at a time.

Column by column, the calls would take far longer than the arithmetic. The results are the same, since any
column about which there is something to decide is left to `inference`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pnpe.tables.cells.day_numbers import is_date_name
from pnpe.tables.table import Column, Table
from pnpe.tables.typed import EXACT_INTEGERS, as_floats, is_number

PREVIEW_ROWS = 5

_MOST_ROWS = 2000
_BLOCK_CELLS = 500_000
_PLAIN_OR_EMPTY = r"^(-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?)?$"  # no leading zeros
_MAY_HAVE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}([eE]|$)"
_FIRST_DATE, _LAST_DATE = 19000101, 20991231


def plain_columns(table: Table, declared: Collection[str]) -> Iterator[tuple[str, Column, dict[str, Any]]]:
    """Yields each such column's name, the column parsed, and the fields of its profile."""
    if table.rows > _MOST_ROWS or table.read_as.missing or table.read_as.decimal == ",":
        return
    by_type = defaultdict(list)
    texts: list[Any] = []
    for name, column in table.columns.items():
        if column.text is not None:
            texts.append(getattr(column.text, "dictionary", column.text))
        if not (name in declared or column.declared or column.unit or is_date_name(name)):
            if column.typed is None:
                if column.text is not None and not pa.types.is_dictionary(column.text.type):
                    by_type[column.text.type].append(name)
            elif column.text is None and is_number(column.typed.type):
                by_type[column.typed.type].append(name)
    has_points = bool(table.read_as.decimal) or not (
        table.read_as.delimiter == ";" or any(map(_has_commas, _blocks(texts, table.rows)))
    )
    for names in by_type.values():
        for block in _blocks(names, table.rows):
            yield from _sum_up(table, block, has_points)


def _blocks(items: list[Any], rows: int) -> Iterator[list[Any]]:
    step = _BLOCK_CELLS // rows
    return (items[start : start + step] for start in range(0, len(items), step))


def _has_commas(texts: list[pa.Array]) -> bool:
    return pc.match_substring_regex(pa.concat_arrays(texts), "[0-9],|,[0-9]").true_count > 0


def _sum_up(table: Table, names: list[str], has_points: bool) -> Iterator[tuple[str, Column, dict[str, Any]]]:
    columns, rows = [table.columns[name] for name in names], table.rows
    is_text = columns[0].text is not None
    stored = pa.concat_arrays([column.text if is_text else column.typed for column in columns])
    numbers, is_odd = stored, np.zeros(len(stored), dtype=bool)
    if is_text:
        is_odd = ~_matches(stored, _PLAIN_OR_EMPTY)
        if not has_points:
            is_odd |= _matches(stored, _MAY_HAVE_THOUSANDS)
        numbers = pc.if_else(pc.or_(pa.array(is_odd), pc.equal(stored, "")), None, stored).cast(pa.float64())
    values = as_floats(numbers)
    is_odd |= (np.abs(values) >= EXACT_INTEGERS) | ((values >= _FIRST_DATE) & (values <= _LAST_DATE))
    ordered = np.sort(np.where(is_odd, 0, values).reshape(-1, rows))  # gaps come last
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    low, high = ordered[:, 0], np.take_along_axis(ordered, counts[:, None] - 1, axis=1)[:, 0]
    integers = ~(ordered % 1 > 0).any(axis=1)
    facts = {
        "missing": rows - counts,
        "distinct": 1 + np.count_nonzero(np.diff(ordered) > 0, axis=1),
        "min": low,
        "max": high,
        "mean": np.nansum(ordered, axis=1) / np.maximum(counts, 1),
        "integers": integers,
        "zero_one": integers & (low >= 0) & (high <= 1),
    }
    first_rows = np.arange(len(stored)).reshape(-1, rows)[:, :PREVIEW_ROWS]
    shown = (Column(stored) if is_text else Column(typed=stored)).take(first_rows.ravel()).cells.to_pylist()
    is_plain = (~is_odd.reshape(-1, rows).any(axis=1) & (counts > 0)).tolist()
    step = first_rows.shape[1]
    for place, row in enumerate(zip(*(fact.tolist() for fact in facts.values()), strict=True)):
        if is_plain[place]:
            column, preview = columns[place], shown[place * step : (place + 1) * step]
            if is_text:
                column = Column(
                    column.text, column.stored_as, typed=numbers.slice(place * rows, rows), is_parsed=True
                )
            yield (
                names[place],
                column,
                dict(zip(facts, row, strict=True), type="numeric", decimal=".", preview=preview),
            )


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)
