"""Writes scored rows as CSV that is safe to open in a spreadsheet, in the form in which they came."""

import codecs
import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pyarrow as pa

from pnpe.errors import Invalid
from pnpe.features.inputs import by_row
from pnpe.scoring.scored import Scored
from pnpe.tables.cells.numbers import parse_quantity
from pnpe.tables.form import Form
from pnpe.tables.notation import Notation
from pnpe.tables.table import Coded, apart_from

Columns: TypeAlias = dict[str, np.ndarray]

_FORMULA_STARTS = frozenset("=+-@\t\r\uff1d\uff0b\uff0d\uff20")
_ONLY_SIGNS = re.compile(r"[-+=@/]+")
_BATCH_CELLS = 200_000
_MOST_ASKED_COLUMNS = 200


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell. Signs alone or on a number need none."""
    if cell[:1] not in _FORMULA_STARTS or _ONLY_SIGNS.fullmatch(cell):
        return cell
    quantity = parse_quantity(cell) or parse_quantity(cell, ",")
    # A unit of letters could be the name of a cell or a function.
    is_number = quantity is not None and not any(map(str.isalpha, quantity.unit or ""))
    return cell if is_number else f"'{cell}"


def write_columns(output: BinaryIO, scored: Scored, added: Columns, *, standard: bool = False) -> str:
    """Returns the charset. `standard` gives commas, decimal points and UTF-8, whatever the rows came in."""
    form = Form(gaps=scored.table.form.gaps) if standard else scored.table.form
    decimal = "," if not standard and _has_decimal_commas(scored) else "."
    try:
        _write(output, _rows(scored, added, decimal), form)
    except UnicodeError:  # a label that the file's encoding cannot hold
        form = replace(form, encoding="utf-8", bom=True)
        output.seek(0)
        output.truncate()
        _write(output, _rows(scored, added, decimal), form)
    return form.encoding.removesuffix("-sig")


def write_outcomes(output: BinaryIO, scored: Scored, targets: list[str], added: Columns) -> None:
    """Only each row's targets and the `added` columns, as standard CSV."""
    names: list[str] = []
    with suppress(Invalid):  # novelty needs no target
        found = scored.model.schema.locate(targets, scored.table.names, "The file")
        names = [name for name in found.values() if name in scored.table.columns]
    _write(output, _side_by_side(scored, names, added, "."), Form())


def _has_decimal_commas(scored: Scored) -> bool:
    table, schema = scored.table, scored.model.schema
    if table.read_as.format != "csv":
        return False
    names = table.names
    if table.form.delimiter == ",":  # then "1,2" in a column that the model does not read is likely a list
        numeric = [field.name for field in schema.fields if field.type == "numeric"]
        names = list(schema.locate(numeric, table.names, "The file").values())
    notation = Notation(table)
    for name in names[:_MOST_ASKED_COLUMNS]:
        with suppress(Invalid):
            if notation.decimal(name) == ",":
                return True
    return False


def _write(output: BinaryIO, rows: Iterator[Sequence[Any]], form: Form) -> None:
    text = codecs.getwriter(form.encoding)(output)
    lines: list[str] = []
    # The writer quotes only the line breaks that its own line end holds, so it keeps the one with both.
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=form.delimiter)

    header = next(rows)
    text.write("\ufeff" * form.bom)
    writer.writerow(header)
    rows = form.spread(rows, [""] * len(header))
    while lines:
        text.write("".join(lines if form.newline == "\r\n" else (line[:-2] + form.newline for line in lines)))
        lines.clear()
        writer.writerows(islice(rows, _BATCH_CELLS // len(header) + 1))


def _rows(scored: Scored, added: Columns, decimal: str) -> Iterator[Sequence[Any]]:
    warnings = np.full(len(scored.rows), "", dtype=object)
    for row, facts in by_row(scored.remarks).items():
        warnings[row] = as_text(". ".join(dict.fromkeys(facts)))
    return _side_by_side(scored, list(scored.table.columns), added | {"warnings": warnings}, decimal)


def _side_by_side(scored: Scored, names: list[str], added: Columns, decimal: str) -> Iterator[Sequence[Any]]:
    """The header, and then each row's cells."""
    columns = {name: scored.table.columns[name] for name in names}
    yield list(map(as_text, [*apart_from(list(columns), list(added)), *added]))
    step = _BATCH_CELLS // (len(columns) + len(added)) + 1
    for start in range(0, len(scored.rows), step):
        batch = slice(start, start + step)
        rows = pa.array(scored.rows[batch])  # once, since converting costs more than taking a few cells
        given = [_as_texts(each.take(rows).cells) for each in columns.values()]
        yield from zip(*given, *(_spelled(values[batch], decimal) for values in added.values()), strict=True)


def _as_texts(cells: pa.Array) -> list[str]:
    """Each different cell is looked at once."""
    coded = Coded.of(cells)
    return np.array(list(map(as_text, coded.levels)), object)[coded.codes].tolist()


def _spelled(values: np.ndarray, decimal: str) -> list[Any]:
    if decimal == "." or values.dtype.kind != "f":
        return values.tolist()
    return [repr(value).replace(".", decimal) for value in values.tolist()]


def output_columns(scored: Scored) -> Columns:
    predicted, scores, probabilities = scored.outputs
    spellings = scored.model.manifest.spellings

    def by_class(prefix: str, values: np.ndarray) -> Columns:
        return {f"{prefix}_{spelling}": column for spelling, column in zip(spellings, values.T, strict=True)}

    labels = np.array(list(map(as_text, spellings)), dtype=object)
    return {
        "prediction": labels[predicted] if spellings else predicted,
        **({"score": scores} if scores.ndim == 1 else by_class("score", scores)),
        **({} if probabilities is None else by_class("probability", probabilities)),
    }
