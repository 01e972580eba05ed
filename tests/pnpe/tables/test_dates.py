import pandas as pd
import pytest

from pnpe.tables.cells.dates import is_date, parse_date
from tests.pnpe.tables.files import described

NOON = [
    "10/Oct/2023:13:55:36 +0000",
    "[10/Oct/2023:06:55:36 -0700]",
    "20231010T135536Z",
    "20231010T155536.25+0200",
    "20231010135536",
    "20231010_135536",
    "2023-10-10_13-55-36",
    "2023-10-10t13:55:36z",
    "2023-10-10 13:55:36,123",
    "2023:10:10 13:55:36",
    "Tue, 10 Oct 2023 06:55:36 -0700 (PDT)",
    "10 Oct 23 09:55:36 EDT",
    "Tuesday, 10-Oct-23 13:55:36 GMT",
    "Tue Oct 10 13:55:36 2023",
    "Tue Oct 10 15:55:36 CEST 2023",
    "Tue Oct 10 13:55:36 +0000 2023",
    "Tue Oct 10 15:55:36 2023 +0200",
    "Tue Oct 10 2023 15:55:36 GMT+0200 (Central European Summer Time)",
    "2023-10-10 13:55:36.5 +0000 UTC",
    "2023-10-10T15:55:36+02:00[Europe/Paris]",
    "2023-10-10 15:55:36 UTC+02:00",
    "October 10, 2023 at 1:55:36 PM",
    "10-OCT-23 01.55.36.000000 PM",
    "2023-W41-2T13:55:36",
]
OTHERS = {
    "Tue Oct  3 13:55:36 2023": "2023-10-03T13:55:36",
    "Feb 29 13:55:36": "1972-02-29T13:55:36",
    "20231010T1355": "2023-10-10T13:55:00",
    "2023-10-10T13Z": "2023-10-10T13:00:00",
    "2023-W41": "2023-10-09T00:00:00",
    "2016-12-31T23:59:60Z": "2016-12-31T23:59:59",
}


@pytest.mark.parametrize(("text", "moment"), (dict.fromkeys(NOON, "2023-10-10T13:55:36") | OTHERS).items())
def test_a_timestamp_is_the_same_moment_in_a_file_and_in_a_request(text, moment):
    assert int(parse_date(text, "day_first")) == pd.Timestamp(moment).timestamp()
    for rows in (3, 40):  # Arrow reads a long column
        column = described(pd.DataFrame({"when": [text] * rows, "y": 1}).to_csv(index=False))["columns"][0]
        assert (column["type"], column["missing"], column["max"][:19]) == ("datetime", 0, moment)


@pytest.mark.parametrize(
    "text",
    [
        "12345678901234",
        "20231310135536",
        "10.0.0.1",
        "00:1A:2B:3C",
        "2023-W60",
        "[5]",
        "Gate 10 13:55:36",
        "1-2-3-04-05-06",
    ],
)
def test_what_only_looks_like_a_timestamp_is_none(text):
    assert not is_date(text)
