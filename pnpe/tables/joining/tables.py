"""One table from several, with their numbers, dates and gaps rewritten in one notation."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pnpe.tables.cells.numbers import spell_number
from pnpe.tables.joining.profiles import own_names
from pnpe.tables.options import ReadAs
from pnpe.tables.profile import ColumnProfile, Profile
from pnpe.tables.table import Column, SparseColumns, Table
from pnpe.tables.values import dates_of, numbers_of


class _Part(NamedTuple):
    table: Table
    columns: dict[str, ColumnProfile]  # its own, by their joined names


def join_tables(tables: list[Table], profiles: list[Profile], joined: Profile) -> Table:
    """`joined` is what `join_profiles` made of `profiles`."""
    if len(tables) == 1:
        return tables[0]
    names = list(joined.by_name())
    parts = []
    for table, profile in zip(tables, profiles, strict=True):
        own = profile.by_name()
        parts.append(_Part(table, {name: own[each] for name, each in own_names(names, profile).items()}))
    columns = {column.name: _join_cells(column, parts) for column in joined.columns if not column.sparse}
    block = None
    if joined.indices:
        block = SparseColumns(_stacked([_widened(table, joined.indices.stop) for table in tables]))
    elif sparse_names := [name for name in names if name not in columns]:
        block = SparseColumns(_stacked([_sparse_block(part, sparse_names) for part in parts]), sparse_names)
    return Table(joined.rows, names, columns, ReadAs(format=tables[0].read_as.format, decimal="."), block)


def _join_cells(joined: ColumnProfile, parts: list[_Part]) -> Column:
    cells, kinds = [], set()
    for table, columns in parts:
        if (own := columns.get(joined.name)) is None:
            cells.append(pa.repeat("", table.rows))
            continue
        column = table.column(own.name)
        cells.append(_plain_cells(column, own, own.type == joined.type).cast(pa.string()))
        kinds.add(column.stored_as)
    return Column(pa.concat_arrays(cells), kinds.pop() if len(kinds) == 1 else None)


def _plain_cells(column: Column, own: ColumnProfile, keeps_type: bool) -> pa.Array:
    """Strays stay as they are, since among labels they are classes."""
    cells = pc.if_else(pc.is_in(column.cells, pa.array(own.missing_marks, pa.string())), "", column.cells)
    if keeps_type and own.type == "numeric":
        values, strays, _ = numbers_of(column, own.decimal or ".", own.unit, own.missing_marks)
        if own.decimal == "," or own.unit:
            cells = pc.if_else(np.isnan(values), cells, pa.array(map(spell_number, values.tolist())))
        gaps = np.isnan(values)
        gaps[strays] = False
        return pc.if_else(gaps, "", cells)
    if keeps_type and own.date_order:
        seconds = dates_of(column, own.date_order, own.missing_marks).values
        moments = np.rint(np.nan_to_num(seconds) * 1000).astype(np.int64).astype("datetime64[ms]")
        return pc.if_else(np.isnan(seconds), cells, pa.array(_iso(moments)))
    return cells


def _iso(moments: np.ndarray) -> np.ndarray:
    """As short as loses nothing."""
    for unit in ("D", "s"):
        if ((short := moments.astype(f"datetime64[{unit}]")) == moments).all():
            return short.astype(str)
    return moments.astype(str)


def _widened(table: Table, width: int) -> sparse.csr_matrix:
    assert table.sparse is not None
    matrix = table.sparse.matrix
    return sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), (table.rows, width))


def _sparse_block(part: _Part, names: list[str]) -> sparse.csr_matrix:
    table, columns = part
    if table.sparse is not None and all(name in columns and columns[name].sparse for name in names):
        return table.sparse.matrix[:, [table.sparse.positions[columns[name].name] for name in names]]

    def numbers(own: ColumnProfile | None) -> np.ndarray:
        if own is None:
            return np.zeros(table.rows)
        return numbers_of(table.column(own.name), own.decimal or ".", own.unit, own.missing_marks).values

    return _stacked([sparse.csr_matrix(numbers(columns.get(name))) for name in names]).T.tocsr()


def _stacked(blocks: list[sparse.csr_matrix]) -> sparse.csr_matrix:
    return sparse.vstack(blocks, format="csr")
