"""A CSV file past the limits is refused by counting, before its cells take any memory."""

import pytest

from pnpe.errors import TooLarge
from pnpe.tables.formats import delimited
from pnpe.tables.options import Limits, ReadOptions
from pnpe.tables.reading import read_table

CONTENT = b"a,b,c\n" + b"1,2,3\n" * 300


@pytest.mark.parametrize("limits", [Limits(max_rows=299), Limits(max_cells=899)])
def test_too_many_rows_or_cells_are_refused_unread(monkeypatch, limits):
    monkeypatch.setattr(delimited, "join_batches", None)
    with pytest.raises(TooLarge):
        read_table(CONTENT, ReadOptions(), limits)


def test_a_file_at_the_limits_is_read():
    assert read_table(CONTENT, ReadOptions(), Limits(max_rows=300, max_cells=900)).rows == 300
