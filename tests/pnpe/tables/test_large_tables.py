"""Tables that take more than one batch to read."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

from pnpe.tables.frames import read_frame
from pnpe.tables.options import Limits, ReadOptions
from pnpe.tables.profile import parse_table, profile_table
from pnpe.tables.reading import read_table
from pnpe.tables.values import numbers_of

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


@pytest.mark.parametrize("form", ["frame", ",", ";"])
def test_a_wide_table_is_profiled_as_its_columns_are_one_by_one(form):
    random = np.random.default_rng(0)
    kinds = {
        "fractions": random.normal(size=12),
        "singles": random.normal(size=12).astype(np.float32),
        "gaps": np.where(random.random(12) < 0.3, np.nan, random.integers(5, size=12)),
        "flags": random.integers(2, size=12),
        "serial": np.arange(12),
        "user id": np.arange(12) * 7,
        "empty": np.full(12, np.nan),
        "infinite": [np.inf, *range(11)],
        "marks": ["NA", *map(str, range(11))],
        "thousandths": 1.001 + np.arange(12) / 500,
        "postcodes": [f"0{number}" for number in range(12)],
        "days": 20240101 + np.arange(12),
        "signup_date": 45000 + np.arange(12),
        "long": 2**62 + np.arange(12),
        "spans": pd.to_timedelta(np.arange(12) + 0.5, "s"),
        "words": list("ab") * 6,
    }
    narrow = pd.DataFrame(kinds)
    wide = pd.concat([narrow, pd.DataFrame(np.zeros((12, 1000)))], axis=1)
    (few, expected), (many, found) = (
        parse_table(
            read_frame(frame, ReadOptions(), Limits())
            if form == "frame"
            else read_table(frame.to_csv(index=False, sep=form).encode(), ReadOptions(), Limits())
        )
        for frame in (narrow, wide)
    )
    for one, other in zip(expected.columns, found.columns, strict=False):
        assert other.model_dump(exclude={"top", "mean"}) == one.model_dump(exclude={"top", "mean"})
        assert other.mean == pytest.approx(one.mean, abs=1e-6)
        if one.type == "numeric":
            read = (numbers_of(table.columns[one.name], ".", one.unit, ()).values for table in (few, many))
            np.testing.assert_array_equal(*read)
