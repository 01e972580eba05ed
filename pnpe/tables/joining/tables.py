"""One table from several, each of which is read in its own notation."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pnpe.tables.joining.profiles import own_names
from pnpe.tables.options import ReadAs
from pnpe.tables.profile import ColumnProfile, Profile
from pnpe.tables.table import Column, SparseColumns, Table
from pnpe.tables.values import Values, as_typed, clock_times_of, gaps_of, numbers_of, vectors_of
from pnpe.tables.zones import to_utc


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
    columns = {column.name: _join_column(column, parts) for column in joined.columns if not column.sparse}
    block = None
    if joined.indices:
        block = SparseColumns(_stacked([_widened(table, joined.indices.stop) for table in tables]))
    elif sparse_names := [name for name in names if name not in columns]:
        block = SparseColumns(_stacked([_sparse_block(part, sparse_names) for part in parts]), sparse_names)
    return Table(joined.rows, names, columns, ReadAs(format=tables[0].read_as.format, decimal="."), block)


def _join_column(joined: ColumnProfile, parts: list[_Part]) -> Column:
    has_values = joined.type not in ("categorical", "text")
    texts, blocks, kinds = [], [], set()
    for table, columns in parts:
        own = columns.get(joined.name)
        column = Column(pa.repeat("", table.rows)) if own is None else table.column(own.name)
        if own is not None:
            kinds.add(column.stored_as)
        if has_values and own is not None and (own.type, own.width) == (joined.type, joined.width):
            found = _values(column, own, joined.zone)
            blocks.append(found.values)
            texts.append(_text_beside(found, column, own))
        else:
            if has_values:
                blocks.append(np.full((table.rows, joined.width) if joined.width else table.rows, np.nan))
            cells, marks = column.cells, pa.array(own.missing_marks if own else [], pa.string())
            texts.append(pc.if_else(pc.is_in(cells, marks), "", cells))
    text = pa.concat_arrays(texts)
    return Column(
        text if text.null_count < len(text) else None,
        kinds.pop() if len(kinds) == 1 else None,
        typed=as_typed(np.concatenate(blocks), joined) if has_values else None,
        is_parsed=has_values,
    )


def _values(column: Column, own: ColumnProfile, zone: str | None) -> Values:
    if own.type == "numeric":
        return numbers_of(column, own.decimal or ".", own.unit, own.missing_marks)
    if own.width:
        return vectors_of(column, own.width, own.missing_marks)
    found, offsets = clock_times_of(column, own.missing_marks, own.date_order, own.day_zero)
    to_utc(found.values, offsets, own.zone or zone)
    return found


def _text_beside(found: Values, column: Column, own: ColumnProfile) -> pa.Array:
    """Null, but for the cells that may be labels or ids: strays, and plain numbers that are few or long."""
    kept = np.zeros(len(column), dtype=bool)
    if (
        (own.may_be_names if column.text is not None else own.has_long_integers)
        and own.decimal != ","
        and not own.unit
    ):
        kept = ~gaps_of(found.values)
    kept[found.strays] = True
    return pc.if_else(kept, column.cells, None) if kept.any() else pa.nulls(len(column), pa.string())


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
        return _values(table.column(own.name), own, None).values

    return _stacked([sparse.csr_matrix(numbers(columns.get(name))) for name in names]).T.tocsr()


def _stacked(blocks: list[sparse.csr_matrix]) -> sparse.csr_matrix:
    return sparse.vstack(blocks, format="csr")
