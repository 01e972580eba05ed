"""Reads pandas, Polars and Arrow tables."""

from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from pnpe.errors import Invalid
from pnpe.tables.options import Limits, ReadOptions
from pnpe.tables.reading import read_table
from pnpe.tables.table import Table, spell


def is_frame(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def read_frame(frame: Any, options: ReadOptions, limits: Limits) -> Table:
    return read_table(to_parquet(frame), options, limits)


def to_parquet(frame: Any) -> bytes:
    """A file that is read as the same table as the frame."""
    sink = pa.BufferOutputStream()
    parquet.write_table(_as_arrow(frame), sink)
    return sink.getvalue().to_pybytes()


def _as_arrow(frame: Any) -> pa.Table:
    if isinstance(frame, pd.DataFrame):
        return pa.table([_array(cells) for _, cells in frame.items()], names=list(map(str, frame.columns)))
    if not is_frame(frame):
        raise Invalid(
            "invalid_request", f"Expected a pandas, Polars or Arrow table, not {type(frame).__name__}."
        )
    return pa.table(frame)


def _array(cells: pd.Series) -> pa.Array:
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if gap else spell(cell) for cell, gap in zip(cells, cells.isna(), strict=True)])
