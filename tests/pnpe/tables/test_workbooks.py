from datetime import date, datetime, time

import pytest
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH

from tests.pnpe.tables.files import cells, described, read, scored_rows, trained, workbook


def from_1904(book):
    book.epoch = MAC_EPOCH


@pytest.mark.parametrize("place", ["B1048576", "XFD1", "XFD1048576"])
def test_a_cell_with_a_style_and_no_value_does_not_count(place):
    def embolden(book):
        book.active[place].font = Font(bold=True)

    assert cells(read(workbook([["a", "b"], [1, 2]], change=embolden))) == {"a": ["1"], "b": ["2"]}


@pytest.mark.parametrize("change", [lambda book: None, from_1904], ids=["1900", "1904"])
def test_a_date_before_the_first_day_number_is_that_date(change):
    moments = [date(1850, 3, 4), datetime(1899, 6, 1, 18, 30), date(1902, 5, 6), date(2020, 1, 2)]
    content = workbook([["born", "at", "x"], *([each, time(9), -3] for each in moments)], change=change)
    for row, moment in enumerate(moments):
        born, at, x = described(content, skip_footer=3 - row)["columns"]
        assert born["max"].startswith(moment.isoformat())
        assert (at["max"][:16], x["max"]) == ("1970-01-01T09:00", -3)


def days(name, *values, **options):
    return workbook([[name, "y"], *([value, "a"] for value in values)], **options)


@pytest.mark.parametrize(
    ("content", "options", "latest"),
    [
        (days("signup_date", 44000, 45123), {}, "2023-07-16T00:00"),
        (days("OrderDate", 44000, 45123.75), {}, "2023-07-16T18:00"),
        (days("Date of birth", 15000, 20000), {}, "1954-10-03T00:00"),
        (days("signup_date", 44000, 43661 + 1462, change=from_1904), {}, "2027-07-17T00:00"),
        (days("joined", date(2020, 1, 2), 44000, 45123), {}, "2023-07-16T00:00"),
        (days("joined", 44000, 45123), {"types": {"joined": "datetime"}}, "2023-07-16T00:00"),
        ("signup_date;y\n44000;a\n45123,75;b\n", {}, "2023-07-16T18:00"),
    ],
    ids=range(7),
)
def test_day_numbers_are_dates(content, options, latest):
    dataset = described(content, **options)
    column = dataset["columns"][0]
    assert (column["type"], column["missing"], column["max"][:16]) == ("datetime", 0, latest)
    assert "day numbers" in dataset["warnings"][-1]


@pytest.mark.parametrize("name", ["salary", "sales to date", "price_on_due_date", "date_id", "candidate"])
def test_other_numbers_of_that_size_are_numbers(name):
    assert described(days(name, 44000, 45123))["columns"][0]["type"] == "numeric"


def test_small_numbers_and_a_given_type_make_no_dates():
    assert described(days("date", 2019, 2024))["columns"][0]["type"] == "numeric"
    assert described(days("date", 44000, 45123), types={"date": "numeric"})["columns"][0]["max"] == 45123


def test_a_day_number_scores_as_its_date():
    rows = ([45000 + 9 * n, n % 3, "ab"[n > 15]] for n in range(30))
    model = trained(workbook([["signup_date", "x", "y"], *rows]), "y", params={"C": 1})
    by_date, *others = model.decision_function([["2023-07-16", 1], [45123, 1], ["45123", 1]])
    for content in ("signup_date,x\n45123,1\n", workbook([["signup_date", "x"], [date(2023, 7, 16), 1]])):
        others.append(float(scored_rows(model, content)[0]["score"]))
    assert others == pytest.approx([by_date] * 4)
