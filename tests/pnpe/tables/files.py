"""Reads the tests' small files in this process."""

import csv
import io

import openpyxl
import pytest

import pnpe
from pnpe.data import ParsedTable
from pnpe.errors import Error
from pnpe.scoring.output import output_columns, write_columns
from pnpe.tables.options import Expected, Limits, ReadAs, ReadOptions
from pnpe.tables.profile import profile_table
from pnpe.tables.reading import read_table


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def read(content, expected=None, limits=None, **options):
    return read_table(as_bytes(content), ReadOptions(**options), limits or Limits(), expected)


def read_to_score(content, *features, **options):
    return read(content, Expected(features, features), **options)


def read_stored(content, read_as, expected=None):
    return read_table(as_bytes(content), ReadAs.model_validate(read_as), Limits(), expected)


def trained(content, target=None, **fields):
    return pnpe.train(ParsedTable(read(content)), target, progress=False, recipe="plain", **fields)


def scored_file(model, content, standard=False, **options):
    """The answer's bytes and charset."""
    table = read(content, model.predictor.schema.expected, **options)
    output = io.BytesIO()
    scored, _ = model.answer_table(ParsedTable(table))
    charset = write_columns(output, scored, output_columns(scored), standard=standard)
    return output.getvalue(), charset


def scored_rows(model, content, **options):
    text = scored_file(model, content, standard=True, **options)[0].decode()
    return list(csv.DictReader(io.StringIO(text, newline="")))


def cells(table):
    return {name: table.column(name).cells.to_pylist() for name in table.names}


def described(content, **options):
    """With the fields that a dataset has over HTTP."""
    table = read(content, **options)
    profile = profile_table(table)
    return {
        "rows": profile.rows,
        "columns": [column.model_dump() for column in profile.columns],
        "read_as": profile.reported(table.read_as).model_dump(),
        "warnings": table.warnings + profile.warnings(),
    }


def refusal(content, code=None, **options):
    with pytest.raises(Error) as caught:
        described(content, **options)
    assert code in (None, caught.value.code)
    return caught.value.detail


def workbook(rows, merged=(), change=lambda book: None, **places):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for place, value in places.items():
        book.active[place] = value
    for area in merged:
        book.active.merge_cells(area)
    change(book)
    book.save(buffer)
    return buffer.getvalue()
