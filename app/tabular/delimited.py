"""Reads CSV and its relatives, once their layout is known."""

import csv
import io
from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd

from app.errors import listed
from app.tabular.layout import Record, records, sample_records
from app.tabular.options import ReadAs, Source, unreadable
from app.tabular.table import Column, Table


def read_delimited(source: Source, read_as: ReadAs) -> Table:
    sample = sample_records(source, read_as.delimiter or ",", read_as.skip_rows)
    first = sample[0]
    given = [cell.strip() if read_as.header else "" for cell in first.cells]
    names = [name or f"column_{position}" for position, name in enumerate(given, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise unreadable(f"The header, line {first.line}, repeats {listed(repeated)}. Rename one of each.")
    frame = pd.read_csv(
        _checked_body(source, read_as, first),
        sep="\t",
        decimal=read_as.decimal,
        header=None,
        names=names,
        index_col=False,
        dtype=dict.fromkeys(_label_like(names, sample), "str"),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
        low_memory=False,
    )
    columns = [_typed(name, frame[name], read_as.decimal) for name in names]
    # A separator at the end of every line makes a column with no name and no values.
    kept = [column for column, name in zip(columns, given, strict=True) if name or not column.missing().all()]
    return Table(len(frame), {column.name: column for column in kept})


def _checked_body(source: Source, read_as: ReadAs, first: Record) -> io.BytesIO:
    """The rows of data as clean tab-separated text. Widths are checked here because pandas pads short rows silently."""
    body = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(body, delimiter="\t", lineterminator="\n")
    rows = records(source.open(), read_as.delimiter or ",", read_as.skip_rows)
    for line, cells in islice(rows, int(read_as.header), None):
        if len(cells) != len(first.cells):
            raise unreadable(
                f"Line {line} has {len(cells)} cells where line {first.line} has {len(first.cells)}. Correct "
                f"it, or if line {first.line} is not the table's first, set `skip_rows` to the lines above that."
            )
        writer.writerow(cells)
    body.seek(0)
    return body.detach()


def _label_like(names: list[str], sample: list[Record]) -> list[str]:
    """The columns whose values repeat, and whose spelling is therefore worth keeping."""
    most = max(21, len(sample) // 2)
    by_column = zip(*(record.cells for record in sample), strict=False)
    return [name for name, cells in zip(names, by_column, strict=False) if len(set(cells)) <= most]


def _typed(name: str, cells: pd.Series, decimal: str) -> Column:
    if cells.dtype.kind in "iuf" and not np.isinf(numbers := cells.to_numpy(dtype=float)).any():
        return Column(name, numbers)
    text = cells if isinstance(cells.dtype, pd.CategoricalDtype) else cells.astype("str")
    return Column.from_text(name, pd.Categorical(text), decimal)
