"""Tables that take more than one batch to read."""

import gc
import weakref

import pytest

from pnpe.tables.options import Limits, ReadOptions
from pnpe.tables.profile import profile_table
from pnpe.tables.reading import read_table

ROWS = 300_000


@pytest.mark.parametrize("last_line", ["", "Source: accounts\n"], ids=["regular", "irregular"])
def test_every_cell_arrives_trimmed_and_in_order(last_line):
    padded = {ROWS // 2: " ", ROWS - 1: "\u00a0"}
    lines = (f"{row},{padded.get(row, '')}name{row},,{row % 7}\n" for row in range(ROWS))
    table = read_table(f"a,b,c,d\n{''.join(lines)}{last_line}".encode(), ReadOptions(), Limits())
    assert table.columns["b"].cells.to_pylist() == [f"name{row}" for row in range(ROWS)]
    a, b, c, d = profile_table(table).columns
    assert (a.max, b.distinct, c.missing, d.distinct) == (ROWS - 1, ROWS, ROWS, 7)


def test_a_profiled_table_is_freed_without_a_collection():
    table = read_table(b'a,b\n"1,234",x\n2,y\n', ReadOptions(), Limits())
    reference = weakref.ref(table)
    gc.disable()
    try:
        profile_table(table)
        del table
        assert reference() is None
    finally:
        gc.enable()
