from datetime import date, datetime, time

import pytest
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH

from tests.pnpe.tables.files import cells, described, read, workbook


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
