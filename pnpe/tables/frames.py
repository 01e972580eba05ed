"""Reads pandas, Polars and Arrow tables."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from pnpe.errors import Invalid
from pnpe.tables.formats.arrow import MIXED, arrow_table
from pnpe.tables.formats.source import Source
from pnpe.tables.options import Expected, Limits, ReadOptions, unreadable
from pnpe.tables.reading import decide
from pnpe.tables.spelling import spell
from pnpe.tables.table import Table

_SEQUENCES = {list, tuple, np.ndarray}
_NOT_IN_PARQUET = (
    pa.types.is_union,
    pa.types.is_run_end_encoded,
    pa.types.is_list_view,
    pa.types.is_large_list_view,
)


def is_frame(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def read_frame(frame: Any, options: ReadOptions, limits: Limits, expected: Expected | None = None) -> Table:
    """The columns keep their types, and share the frame's memory where they can. An index is not a column."""
    stored = _as_arrow(frame)
    if not stored.num_rows:
        raise unreadable("The data frame has no rows.")
    source = Source(b"", decide(options, format="parquet"), limits, expected or Expected())
    return arrow_table(source, stored.schema, stored.columns)


def to_parquet(frame: Any) -> bytes:
    """A file that is read as the same table as the frame."""
    sink = pa.BufferOutputStream()
    try:
        parquet.write_table(_as_arrow(frame), sink)
    except pa.ArrowException as error:
        raise unreadable(f"The data frame cannot be sent as Parquet ({str(error)[:200]}).") from None
    return sink.getvalue().to_pybytes()


def _as_arrow(frame: Any) -> pa.Table:
    notes = None
    if isinstance(frame, pd.DataFrame):
        columns = _from_frame(frame)
    elif hasattr(frame, "get_columns") and is_frame(frame):
        columns = list(map(_from_polars, frame.get_columns()))
    else:
        try:
            stored = pa.table(frame) if is_frame(frame) else None
        except (pa.ArrowException, TypeError):  # such as a single column
            stored = None
        if stored is None:
            raise Invalid(
                "invalid_request", f"Expected a pandas, Polars or Arrow table, not {type(frame).__name__}."
            )
        notes = stored.schema.metadata
        columns = [
            _from_objects(field.name, values.to_pylist())
            if any(test(field.type) for test in _NOT_IN_PARQUET)
            else (field, values)
            for field, values in zip(stored.schema, stored.columns, strict=True)
        ]
    return pa.Table.from_arrays(
        [values for _, values in columns], schema=pa.schema([field for field, _ in columns], notes)
    )


def _name(label: object) -> str:
    """The levels of a column's name are joined as the keys of nested objects are."""
    return ".".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _from_frame(frame: pd.DataFrame) -> list[tuple[pa.Field, pa.Array]]:
    """Pandas is slow to hand out a column, so a wide frame gives those of each type of number at once."""
    numbers: dict[int, np.ndarray] = {}
    if frame.shape[1] > len(frame):
        kinds = frame.dtypes.to_numpy()
        for kind in set(kinds):
            if isinstance(kind, np.dtype) and kind.kind in "iuf":
                places = np.flatnonzero([each == kind for each in kinds])
                numbers.update(zip(places.tolist(), frame.iloc[:, places].to_numpy().T, strict=True))
    columns = []
    for place, name in enumerate(map(_name, frame.columns)):
        if place in numbers:
            values = pa.array(numbers[place], from_pandas=True)
            columns.append((pa.field(name, values.type), values))
        else:
            columns.append(_from_pandas(name, frame.iloc[:, place]))
    return columns


def _from_pandas(name: str, cells: pd.Series) -> tuple[pa.Field, pa.Array]:
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = pd.Series(np.asarray(cells))
    if isinstance(cells.dtype, pd.CategoricalDtype):
        _, levels = _from_pandas(name, cells.cat.categories.to_series())
        if pa.types.is_nested(levels.type) or isinstance(levels.type, pa.BaseExtensionType):  # as `cut` makes
            levels = pa.array(list(map(str, cells.cat.categories)), pa.string())
        codes = cells.cat.codes.to_numpy()
        levels = levels.combine_chunks() if isinstance(levels, pa.ChunkedArray) else levels
        values = pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels)
        return pa.field(name, values.type), values
    if cells.dtype != object and cells.dtype.kind != "c":
        values = pa.array(cells, from_pandas=True)
        return pa.field(name, values.type), values
    return _from_objects(name, np.where(cells.isna(), None, cells.to_numpy()).tolist())  # type: ignore[call-overload]


def _from_polars(cells: Any) -> tuple[pa.Field, pa.Array]:
    """Polars would export objects as their addresses, and has wider integers than Arrow."""
    if str(cells.dtype) in ("Object", "Int128", "UInt128"):
        return _from_objects(cells.name, cells.to_list())
    values = cells.to_arrow()  # its stream has string views, which Parquet cannot hold in a category
    return pa.field(cells.name, values.type), values


def _from_objects(name: str, cells: Sequence[Any]) -> tuple[pa.Field, pa.Array]:
    """Values of one type keep it. Those of several are read as the cells of a CSV file are."""
    cells = [cell.item() if isinstance(cell, np.number | np.bool_ | np.str_) else cell for cell in cells]
    # Arrow would move moments into the zone of the first, and take those without one for UTC.
    kinds = {
        (datetime, cell.tzinfo) if isinstance(cell, datetime) else type(cell)
        for cell in cells
        if cell is not None
    }
    if len(kinds) <= 1 or kinds <= {int, float} or kinds <= _SEQUENCES:
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            values = pa.array(cells, from_pandas=True)
            return pa.field(name, values.type), values
    try:
        values = pa.array([spell(_as_list(cell)) for cell in cells], pa.string())
    except UnicodeError:
        raise unreadable(f"Column {name!r} holds half of a surrogate pair, which is not text.") from None
    return pa.field(name, values.type, metadata=MIXED), values


def _as_list(cell: object) -> object:
    return cell.tolist() if isinstance(cell, np.ndarray) else list(cell) if isinstance(cell, tuple) else cell
