"""What reading a file reports, what can be overridden, and what is refused."""

import gzip
import json
from datetime import timedelta

import pandas as pd
import pytest

from pnpe.tables.options import Limits
from tests.app.samples import IRIS, as_xlsx, as_zip, customers
from tests.pnpe.tables.files import described, refusal, workbook


def columns(dataset):
    return {column["name"]: column for column in dataset["columns"]}


def test_columns_have_a_type_a_profile_and_a_preview():
    table = customers()
    table.loc[3, "balance"] = None
    dataset = described(
        "Customers\n" + table.to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    )
    decided = {"delimiter": ";", "decimal": ",", "date_order": "day_first", "header": True, "skip_rows": 1}
    assert decided.items() <= dataset["read_as"].items()
    assert "line 2" in dataset["warnings"][0]
    found = columns(dataset)
    types = ["numeric", "categorical", "datetime", "numeric", "numeric", "categorical", "text", "categorical"]
    assert [column["type"] for column in found.values()] == types
    assert (found["balance"]["missing"], found["balance"]["max"]) == (1, table.balance.max())
    assert found["joined"]["min"].startswith(str(table.joined.min().date()))
    assert {
        each["value"]: each["count"] for each in found["city"]["top"]
    } == table.city.value_counts().to_dict()
    assert found["city"]["preview"] == table.city[:5].tolist()


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1,2.5,a\n2,3.5,b\n3,1.5,a\n", ["column_1", "column_2", "column_3"], 3),
        ("red,tall,a\nblue,tall,b\nred,short,a\n", ["column_1", "column_2", "column_3"], 3),
        ("colour,kind\nred,a\nblue,b\n", ["colour", "kind"], 2),
        ("1  2.5 3\n 2 3.5  1\n", ["column_1", "column_2", "column_3"], 2),
        ("1 2.5 3 \n2 3.5 1\n3 1.5 1\n", ["column_1", "column_2", "column_3"], 3),
        ("a,b,y\nlost,lost,p\n" + "1,2,p\n3,4,q\n" * 4, ["a", "b", "y"], 9),
        ("#,name\n1,ash\n2,elm\n", ["#", "name"], 2),
        ("0,1,2\n5,3,1\n7,2,0\n", ["0", "1", "2"], 2),
        ("y,400,410,420\n" + "a,1,2,3\nb,3,2,1\n" * 4, ["y", "400", "410", "420"], 8),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        ("| a | y |\n|:--|--:|\n| 1 | p |\n| 2 | q |\n", ["a", "y"], 2),
        (",x\n0,5\n1,6\n", ["index", "x"], 2),
        ("kind,x\nsum,1\nother,2\nsum,3\n", ["kind", "x"], 3),
        ('[{"a": {"b": 1}, "c": 2}, {"c": 3, "d": [1]}]', ["a.b", "c", "d"], 2),
    ],
)
def test_names_and_rows_are_found(content, names, rows):
    dataset = described(content)
    assert (list(columns(dataset)), dataset["rows"]) == (names, rows)


MIXED_DATES = "a,y\n13/01/2024,p\n01/14/2024,q\n02/03/2024,p\n04/05/2024,q\n"
TWO_SHEETS = as_xlsx(pd.DataFrame({"a": [1, 2], "y": "p"}), pd.DataFrame({"a": [3, 4], "y": "q"}))


@pytest.mark.parametrize(
    ("content", "override", "largest"),
    [
        ("a;y\n1,234;p\n2,500;q\n", {"decimal": ","}, 2.5),
        ("a;y\n1.234;p\n2.500;q\n", {"decimal": ","}, 2500),
        ("a\ty\n" + "1\tp\n" * 900 + "1,234\tq\n" + "1\tp\n" * 900, {"decimal": "."}, 1234),
        ("a,y\n01/02/2024,p\n03/04/2024,q\n", {"date_order": "day_first"}, "2024-04-03T00:00:00+00:00"),
        ("a;y\n1,5;p\n2.500;q\n3,25;p\n1.25;q\n", {"decimal": ","}, 2500),
        (MIXED_DATES, {"date_order": "month_first"}, "2024-04-05T00:00:00+00:00"),
        ("9,1,2,c\n" + "1,2,3,p\n2,3,4,q\n" * 4, {"header": False}, 9),
        ("a,y\n1,é\n2,è\n".encode("cp1252"), {"encoding": "cp1252"}, 2),
        ("a\ty\n1\tp\n2\tq\n".encode("utf-16"), {"encoding": "utf-16"}, 2),
        ("a~y\n1~p\n2~q\n", {"delimiter": "~"}, 2),
        ("a,y\n1,p\n2,q\nend of report\n", {"skip_footer": 1}, 2),
        ('a\ty\n1\tp, q\n2\t"q, r\n3\tp, q\n', {"quote": "none"}, 3),
        ("1 0:30\n2 1:45\n3 x:y\n4 2:15\n", {"format": "csv"}, 4),
        (TWO_SHEETS, {"sheet": "Sheet2"}, 4),
        (TWO_SHEETS, {"sheet": "1"}, 2),
    ],
    ids=range(15),
)
def test_a_refusal_names_the_override_that_settles_it(content, override, largest):
    assert f"`{next(iter(override))}`" in refusal(content)
    assert described(content, **override)["columns"][0]["max"] == largest


def test_names_marks_and_types_can_be_given():
    content = "junk,1\n1,-999,7,NA\n2,5,8,x\n3,-999.0,7,unknown\n"
    options = {"names": list("abcd"), "missing": ["-999", "unknown"], "types": {"c": "categorical"}}
    found = columns(described(content, skip_rows=1, **options))
    assert [(each["type"], each["missing"]) for each in found.values()] == [
        ("numeric", 0),
        ("numeric", 2),
        ("categorical", 0),
        ("categorical", 1),
    ]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"names": ["a", "b"]}, "unreadable_file", ["`names`", "5 columns"]),
        ({"types": {"colour": "text"}}, "unknown_column", ["colour"]),
        ({"types": {"species": "numeric"}}, "unreadable_file", ["species", "row 1"]),
        ({"sheet": "1"}, "unreadable_file", ["`sheet`"]),
    ],
)
def test_an_option_that_does_not_suit_the_file_is_refused(options, code, words):
    detail = refusal(IRIS, code, **options)
    assert all(word in detail for word in words), detail


def test_a_late_fraction_and_stray_words_are_not_lost():
    cells = [str(number % 40) for number in range(3000)]
    cells[1500], cells[1501], cells[2001], cells[2998] = "NA", "about 5", "inf", "99.5"
    dataset = described("x,y\n" + "".join(f"{cell},a\n" for cell in cells))
    assert {"type": "numeric", "missing": 3, "max": 99.5}.items() <= dataset["columns"][0].items()
    assert "row 1502 holds 'about 5', row 2002 holds 'inf'." in dataset["warnings"][0]


def test_leading_zeros_make_codes():
    dataset = described("postcode,y\n01234,a\n98765,b\n")
    assert dataset["columns"][0]["type"] == "categorical"
    assert "leading zeros" in dataset["warnings"][0]


@pytest.mark.parametrize(
    ("cells", "latest"),
    [
        (["2023-11", "2024-02"], "2024-02-01T00:00"),
        (["Nov 2023", "February 2024"], "2024-02-01T00:00"),
        (["9:05", "1:30 pm"], "1970-01-01T13:30"),
    ],
)
def test_months_and_times_of_day_are_dates(cells, latest):
    dataset = described(pd.DataFrame({"when": cells, "y": 1}).to_csv(index=False))
    assert dataset["columns"][0]["max"].startswith(latest)


def test_short_years_come_with_a_warning():
    assert "1969 to 2068" in described("born,y\n25/12/55,a\n13/01/80,b\n")["warnings"][0]


def test_arff_declares_its_order_of_day_and_month():
    dataset = described("@relation r\n@attribute a date 'MM/dd/yyyy'\n@data\n01/02/2020\n")
    assert dataset["columns"][0]["max"].startswith("2020-01-02")


def test_thousands_beside_plain_numbers_are_not_read_as_one_unit():
    dataset = described("pay,y\n" + "2k,a\n3k,b\n900,a\n" * 5)
    assert dataset["columns"][0]["type"] == "categorical"
    assert "'2k'" in dataset["warnings"][0]


def test_another_unit_is_a_slip_if_rare_and_else_is_named():
    rare = described("mass,y\n" + "10 kg,a\n" * 30 + "500 g,b\n")
    assert {"type": "numeric", "max": 10, "missing": 1}.items() <= rare["columns"][0].items()
    assert "row 31 holds '500 g'" in rare["warnings"][1]
    common = described("mass,y\n" + "10 kg,a\n500 g,b\n" * 15)
    assert "mixes the units 'g', 'kg'" in common["warnings"][0]


def test_one_date_the_other_way_round_is_a_slip():
    dataset = described("a,y\n" + "13/01/2024,p\n02/03/2024,q\n" * 30 + "01/14/2024,p\n")
    assert dataset["columns"][0]["max"].startswith("2024-03-02")
    assert "row 61 holds '01/14/2024'" in dataset["warnings"][0]


def test_a_cell_merged_over_rows_is_the_value_of_each():
    rows = [["region", "x"], ["north", 1], [None, 2], ["south", 3], [None, 4], [None, 5]]
    region, _ = described(workbook(rows, merged=["A2:A3", "A4:A5"]))["columns"]
    assert region["preview"] == ["north", "north", "south", "south", ""]


def test_formulas_without_results_are_reported():
    dataset = described(workbook([["x", "twice"], [1, "=A2*2"], [2, "=A3*2"]]))
    assert "never calculated" in dataset["warnings"][0]


def test_a_duration_is_seconds():
    dataset = described(workbook([["took", "y"], [timedelta(hours=1), 1], [timedelta(hours=30), 2]]))
    assert dataset["columns"][0]["max"] == 30 * 3600


BAD_FILES = {
    "empty": b"",
    "no rows": "a,b\n",
    "Line 3 has 2 cells": "a,b,c\n1,2,3\n4,5\n6,7,8\n",
    "Line 3 has 3 cells": "a,b\n1,2\n4,5,6\n6,7\n",
    "Line 1 has 2 cells": "a,b\n1,5,x\n2,5,y\n",
    "row names": "a,b\n1,1.5,x\n2,2.5,y\n",
    "0xe9 in position 6": "a,y\n1,é\n".encode("cp1252"),
    "line 3 is not closed": 'a,b\n1,x\n2,"y\n3,z\n',
    "Line 2 holds a NUL": "a,b\n1,\0\n",
    "gzip file is damaged": gzip.compress(IRIS.encode())[:-30],
    "zip file is damaged": as_xlsx(customers())[:-200],
    "'one', 'two'": as_zip(one=IRIS, two=IRIS),
    "workbook is damaged": as_zip(**{"[Content_Types].xml": "<a/>"}),
    "XFD1000000": workbook([["a"]], XFD1000000="b"),
    "single column": workbook([["a,y"], ["1,p"], ["2,q"]]),
    "Parquet file is damaged": customers().to_parquet()[:-20],
    "not valid JSON at line 2": '{"a": 1}\n{"a": 2,}\n',
    "not valid JSON at line 1": '```json\n[{"a": 1}]\n```',
    "not records": pd.DataFrame({"a": [1, 2], "b": [3, 4]}).to_json(),
    "Record 2 is 5": '[{"a": 1}, 5]',
    "'a' twice": '[{"a": 1, "a": 2}]',
    "surrogate": '[{"a": "\\ud800"}]',
    "nested": "[" * 100_000,
    "16 levels": '{"b": 1, "a":' * 30 + "1" + "}" * 30,
    "Line 5 is not valid ARFF": "@relation r\n@attribute a numeric\n@data\n1\n2,3\n",
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(cause):
    assert cause in refusal(BAD_FILES[cause])


LIMITS = Limits(
    100_000, max_rows=100, max_columns=10, max_cells=500, max_cell_bytes=50, advice="See {limit}."
)
TOO_MUCH = {
    "MAX_ROWS": pd.DataFrame({"a": range(101), "b": 1}),
    "MAX_COLUMNS": pd.DataFrame([range(11)]).add_prefix("x"),
    "MAX_CELLS": pd.DataFrame([range(10)] * 51).add_prefix("x"),
    "MAX_CELL_BYTES": pd.DataFrame({"a": [1], "b": "x" * 51}),
}


@pytest.mark.parametrize("limit", TOO_MUCH)
def test_each_limit_holds_in_each_format(limit):
    frame = TOO_MUCH[limit]
    records = json.dumps(frame.to_dict("records"))
    for content in (frame.to_csv(index=False), as_xlsx(frame), frame.to_parquet(), records):
        assert limit in refusal(content, "too_large", limits=LIMITS)


def test_a_packed_file_is_measured_unpacked():
    bomb = b"a,b\n" + b"1,2\n" * 1_000_000
    for content in (gzip.compress(bomb), as_zip(bomb=bomb)):
        detail = refusal(content, "too_large", limits=LIMITS)
        assert "unpacked" in detail
        assert "MAX_UPLOAD_MB" in detail
    assert described("a,b\n" + "1,2\n" * 100, limits=LIMITS)["rows"] == 100
