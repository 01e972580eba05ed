"""Data frames, Arrow and Parquet keep their types."""

import io
import uuid
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from pnpe.errors import Error
from pnpe.tables.frames import read_frame, to_parquet
from pnpe.tables.options import MEGABYTE, Expected, Limits, ReadOptions
from pnpe.tables.profile import parse_table, profile_table
from pnpe.tables.stored import read_stored, write_stored
from pnpe.tables.typed import as_floats
from tests.app.samples import as_xlsx, customers
from tests.pnpe.helpers import held_out_rows, table, train
from tests.pnpe.tables import files

IDS = [1234567890123456780 + step for step in range(10)]
UUIDS = [uuid.UUID(int=number) for number in (1, 2**100)]
PACIFIC = timezone(timedelta(hours=-8))


def as_parquet(arrow, **options):
    buffer = io.BytesIO()
    parquet.write_table(arrow, buffer, **options)
    return buffer.getvalue()


def read(frame, limits=None):
    """Also checks that the frame's Parquet file is the same table."""
    direct = read_frame(frame, ReadOptions(), limits or Limits())
    sent = files.read(to_parquet(frame))
    assert (files.cells(sent), sent.warnings) == (files.cells(direct), direct.warnings)
    assert profile_table(sent) == profile_table(direct)
    return direct


def pandas_column(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def arrow_column(values, kind=None):
    return pa.table({"x": pa.array(values, kind)})


COLUMNS = {
    "integers with a gap": (pandas_column([IDS[1], None], "Int64"), [str(IDS[1]), ""], {"missing": 1}),
    "unsigned": (arrow_column([2**64 - 1, 0], pa.uint64()), [str(2**64 - 1), "0"], {"type": "numeric"}),
    "float32": (pandas_column([5.1, np.nan], "float32"), ["5.1", ""], {"max": 5.1, "missing": 1}),
    "float16": (pandas_column([0.5, 2], "float16"), ["0.5", "2"], {"max": 2}),
    "long whole floats": (pandas_column([12345678901.0, 0.5]), ["12345678901", "0.5"], {"type": "numeric"}),
    "infinity": (pandas_column([1, 2, np.inf]), ["1", "2", "inf"], {"max": 2, "strays": ["inf"]}),
    "booleans": (pandas_column([True, None], "boolean"), ["true", ""], {"type": "categorical"}),
    "category of codes": (
        pandas_column(["100", "111", None], "category"),
        ["100", "111", ""],
        {"type": "categorical"},
    ),
    "category of integers": (pandas_column([7, 9], "category"), ["7", "9"], {"type": "categorical"}),
    "unused category": (pandas_column(["a"], pd.CategoricalDtype(["a", "b"])), ["a"], {"distinct": 1}),
    "bins": (pandas_column(pd.cut([1, 7], [0, 5, 10])), ["(0, 5]", "(5, 10]"], {"type": "categorical"}),
    "padded category": (pandas_column([" a", "a "], "category"), ["a", "a"], {"distinct": 1}),
    "seconds": (
        pandas_column([90_000_000_000], "timedelta64[ns]").astype("timedelta64[s]"),
        ["90"],
        {"max": 90},
    ),
    "nanoseconds": (pandas_column([90_500_000_000, None], "timedelta64[ns]"), ["90.5", ""], {"unit": "s"}),
    "offset": (
        pandas_column([datetime(2024, 1, 1, 12, tzinfo=PACIFIC), None]),
        ["2024-01-01 12:00:00-08:00", ""],
        {"zone": "-08:00", "max": "2024-01-01T20:00:00+00:00"},
    ),
    "place": (
        pandas_column(pd.DatetimeIndex(["2024-07-01 12:00"], tz="Europe/Paris")),
        ["2024-07-01 12:00:00+0200"],
        {"zone": "Europe/Paris", "max": "2024-07-01T10:00:00+00:00"},
    ),
    "objects in two zones": (
        pandas_column([datetime(2024, 1, 1, 1, tzinfo=PACIFIC), pd.Timestamp("2024-01-01 01:00Z")], object),
        ["2024-01-01 01:00:00-08:00", "2024-01-01 01:00:00+00:00"],
        {"zone": "mixed"},
    ),
    "dates": (
        pandas_column([date(1850, 3, 4), None]),
        ["1850-03-04", ""],
        {"max": "1850-03-04T00:00:00+00:00"},
    ),
    "times": (
        arrow_column([time(13, 5)], pa.time32("ms")),
        ["13:05:00"],
        {"max": "1970-01-01T13:05:00+00:00"},
    ),
    "periods": (pandas_column(["2024-02", None], "period[M]"), ["2024-02-01", ""], {"type": "datetime"}),
    "decimals": (pandas_column([Decimal("1.10"), None]), ["1.10", ""], {"max": 1.1}),
    "uuids": (pandas_column(UUIDS), list(map(str, UUIDS)), {"type": "categorical"}),
    "arrow uuids": (arrow_column([each.bytes for each in UUIDS], pa.uuid()), list(map(str, UUIDS)), {}),
    "uuids as bytes": (pl.DataFrame({"x": [each.bytes for each in UUIDS]}), list(map(str, UUIDS)), {}),
    "bytes of text": (arrow_column([b"a", None]), ["a", ""], {}),
    "json": (arrow_column(["[1, 2]"], pa.json_()), ["[1, 2]"], {"type": "vector"}),
    "nulls": (arrow_column([None, None]), ["", ""], {"distinct": 0}),
    "mixed objects": (
        pandas_column([1, "?", np.float64(2.5), pd.NA, pd.NaT]),
        ["1", "?", "2.5", "", ""],
        {"max": 2.5},
    ),
    "huge integers": (pandas_column([10**30, 1]), [str(10**30), "1"], {"max": 1e30}),
    "sparse": (pandas_column([0, 3], "Sparse[int]"), ["0", "3"], {"max": 3}),
    "lists of words": (arrow_column([["a", "b"], None]), ['["a", "b"]', ""], {"lists": True}),
    "polars text": (pl.DataFrame({"x": [" a", None]}), ["a", ""], {}),
    "polars enum": (
        pl.DataFrame({"x": ["1", "2"]}, {"x": pl.Enum(["1", "2"])}),
        ["1", "2"],
        {"type": "categorical"},
    ),
    "polars category": (
        pl.DataFrame({"x": ["1", None]}, {"x": pl.Categorical}),
        ["1", ""],
        {"type": "categorical"},
    ),
    "polars array": (
        pl.DataFrame({"x": [[1, 2], None]}, {"x": pl.Array(pl.Int8, 2)}),
        ["[1, 2]", ""],
        {"width": 2},
    ),
    "polars int128": (pl.DataFrame({"x": [5]}, {"x": pl.Int128}), ["5"], {"max": 5}),
    "polars objects": (pl.DataFrame({"x": pl.Series(UUIDS, dtype=pl.Object)}), list(map(str, UUIDS)), {}),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_type_means_what_it_says(name):
    frame, cells, facts = COLUMNS[name]
    result = read(frame)
    [column] = profile_table(result).columns
    assert files.cells(result) == {"x": cells}
    assert {fact: getattr(column, fact) for fact in facts} == facts


@pytest.mark.parametrize(
    "name", ["category of codes", "category of integers", "nanoseconds", "periods", "place"]
)
def test_so_it_does_in_a_file_that_pandas_wrote(name):
    frame = COLUMNS[name][0]
    assert profile_table(files.read(frame.to_parquet())) == profile_table(read(frame))


def test_text_is_read_in_every_encoding_and_row_group():
    words = [f"word {number % 300}" if number % 7 else None for number in range(900)]
    arrow = pa.table({"x": words, "s": [{"w": word} for word in words]})
    delta = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    for options in (
        {},
        {"use_dictionary": False},
        {"dictionary_pagesize_limit": 64},
        {"store_schema": False},
        delta,
    ):
        cells = files.cells(files.read(as_parquet(arrow, row_group_size=400, **options)))
        assert cells["x"] == cells["s.w"] == [word or "" for word in words]


def test_an_interval_of_parquet_is_seconds():
    months_days_milliseconds = np.array([0, 1, 500], "<u4").tobytes()
    content = as_parquet(arrow_column([months_days_milliseconds], pa.binary(12)), store_schema=False)
    # Arrow writes no intervals. In the footer, the column's name is followed by its converted type, 21.
    marked = content[:-8].replace(b"\x18\x01x\x00", b"\x18\x01x\x25\x2a\x00", 1)
    length = int.from_bytes(content[-8:-4], "little") + 2
    assert files.cells(files.read(marked + length.to_bytes(4, "little") + b"PAR1")) == {"x": ["86400.5"]}


def test_structs_and_maps_give_a_column_for_each_key():
    maps = pa.array([[("p", 1), ("q", 2)], None, [("q", 3)]], pa.map_(pa.string(), pa.int8()))
    arrow = pa.table({"a": [{"b": {"c": 1}, "d": "x"}, None, {"b": None, "d": "y"}], "m": maps})
    expected = {"a.b.c": ["1", "", ""], "a.d": ["x", "", "y"], "m.p": ["1", "", ""], "m.q": ["2", "", "3"]}
    assert files.cells(read(arrow)) == expected
    assert files.cells(read(arrow.slice(2))) == {
        name: cells[2:] for name, cells in expected.items() if name != "m.p"
    }


def test_bytes_that_are_no_text_are_left_out():
    result = read(pa.table({"x": [1], "photo": [b"\xff\xd8\xff" * 100]}))
    assert result.names == ["x"]
    assert "'photo'" in result.warnings[0]


def test_names_become_text_and_unique():
    assert read(pd.DataFrame([[1, 2, 3]], columns=[0, "a", "a"])).names == ["0", "a", "a_2"]
    assert read(pd.DataFrame({("a", "sum"): [1], ("b", ""): [2]})).names == ["a.sum", "b"]


@pytest.mark.parametrize("index", [pd.Index([7, 3, 5]), pd.Index(list("pqr"), name="key")])
def test_an_index_is_no_column(index):
    frame = pd.DataFrame({"x": [1, 2, 3]}, index)
    for result in (read(frame), read(pa.Table.from_pandas(frame)), files.read(frame.to_parquet())):
        assert result.names == ["x"]


def test_an_index_stays_for_an_earlier_releases_dataset_and_model():
    content = pd.DataFrame({"x": [1, 2]}, pd.Index(["p", "q"], name="key")).to_parquet()
    assert files.read_stored(content, {"format": "parquet"}).names == ["x", "key"]
    assert files.read(content, Expected(("x", "key"))).names == ["x", "key"]


@pytest.mark.parametrize(
    "frame", [pd.Series([1]), pl.Series([1]), pd.DataFrame({"x": []}), pd.DataFrame(index=[1])]
)
def test_what_is_no_table_is_refused(frame):
    with pytest.raises(Error, match=r"not Series|no rows"):
        read_frame(frame, ReadOptions(), Limits())


def test_numbers_are_neither_spelled_nor_copied():
    numbers = np.arange(1000) / 7
    column = parse_table(read(pa.table({"x": numbers})))[0].columns["x"]
    assert column.text is None
    assert np.shares_memory(column.typed.to_numpy(), numbers)


def test_a_float32_is_the_number_that_its_text_spells():
    random = np.random.default_rng(0)
    sizes = 10.0 ** random.integers(-10, 15, 100_000)
    numbers = np.concatenate(
        [random.normal(size=len(sizes)) * sizes, np.arange(9999) / 10, [0, np.nan, np.inf]]
    )
    singles = pa.array(numbers.astype(np.float32))
    np.testing.assert_array_equal(as_floats(singles), singles.cast(pa.string()).cast(pa.float64()))


@pytest.mark.parametrize("types", [{}, {"patient": "numeric"}])
@pytest.mark.parametrize("form", ["parquet", "csv", "json"])
def test_long_ids_stay_apart(form, types):
    random = np.random.default_rng(0)
    patients = pd.array([*np.repeat(IDS, 10).tolist(), None], "Int64")
    frame = pd.DataFrame(
        {"patient": patients, "x": random.normal(size=101), "y": random.integers(2, size=101)}
    )
    if form == "json":
        content = pl.from_pandas(frame).write_json()
    else:
        content = frame.to_parquet() if form == "parquet" else frame.to_csv(index=False)
    data = table(content, types=types)
    assert (data.profile.columns[0].distinct, data.profile.columns[0].missing) == (10, 1)
    model = train(data, target="y", split={"group": "patient"}, params={"C": 1})
    held_out = pd.Series([row["patient"] for row in held_out_rows(model) if row["patient"]]).value_counts()
    assert set(held_out) == {10}
    assert set(held_out.index) < set(map(str, IDS))


def test_times_in_nanoseconds_stay_numbers():
    [column] = profile_table(read(pandas_column(17 * 10**17 + 10**9 * np.arange(50)))).columns
    assert (column.type, column.distinct) == ("numeric", 50)


@pytest.mark.parametrize("nested", [False, True])
def test_one_long_text_in_every_row_takes_little_memory(nested):
    texts = pa.DictionaryArray.from_arrays(np.zeros(15_000, np.int32), ["a b " * 40_000])
    values = pa.ListArray.from_arrays(np.arange(15_001), texts) if nested else texts
    content = as_parquet(pa.table({"x": values}), store_schema=False, write_statistics=False)
    default, pool = pa.default_memory_pool(), pa.proxy_memory_pool(pa.default_memory_pool())
    pa.set_memory_pool(pool)
    try:
        assert "over 512 MB" in files.refusal(
            content, "too_large", limits=Limits(max_upload_bytes=512 * MEGABYTE)
        )
        if not nested:
            assert files.described(content)["columns"][0]["distinct"] == 1
    finally:
        pa.set_memory_pool(default)
        POOLS.append(pool)
    assert pool.max_memory() < 20 * MEGABYTE


POOLS = []  # a pool must outlive whatever it gave out

SPARSE_ARFF = "@relation r\n@attribute p numeric\n@attribute y {a,b}\n@data\n{0 1, 1 a}\n{1 b}\n"
STORED = {
    "csv": customers().to_csv(index=False, sep=";", decimal=","),
    "workbook": as_xlsx(customers()),
    "odd cells": "a,b,c,d\n1.50,2 kg,[1 2],2024-01-01 10:00+02:00\nNA,3 kg,,x\n2,,[3 4],2024-01-02 10:00Z",
    "libsvm": "1 1:0.5 7:2\n-1 2:1\n",
    "sparse arff": SPARSE_ARFF,
}


@pytest.mark.parametrize("name", STORED)
def test_a_stored_table_is_the_parsed_one(name):
    parsed, _ = parse_table(files.read(STORED[name]))
    write_stored(parsed, buffer := io.BytesIO())
    stored = read_stored(buffer.getvalue(), parsed.read_as)
    assert (stored.rows, stored.names, stored.columns) == (parsed.rows, parsed.names, parsed.columns)
    if parsed.sparse is not None:
        assert stored.sparse.names == parsed.sparse.names
        np.testing.assert_array_equal(stored.sparse.matrix.toarray(), parsed.sparse.matrix.toarray())
