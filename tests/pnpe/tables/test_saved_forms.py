"""One table, saved in the ways that people and programs save it, gives one model and one set of scores."""

import csv
import gzip
import json
import unicodedata

import pandas as pd
import pytest

from tests.app.samples import as_xlsx, as_zip, customers
from tests.pnpe.tables.files import read, scored_rows, trained

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")

TABLE = customers()
CLEAN = TABLE.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
RECORDS = json.loads(TABLE.astype({"joined": str}).to_json(orient="records"))
NOTES = pd.DataFrame({"Notes": ["Exported for the board", "Figures are provisional"]})


def changed(column, change):
    return TABLE.assign(**{column: TABLE[column].map(change)})


def saved(frame, **options):
    return frame.to_csv(index=False, **options)


def balances(form, marks=",.", **options):
    swap = str.maketrans(",.", marks)
    return saved(changed("balance", lambda number: form(number).translate(swap)), **options)


def as_arff():
    types = ["integer", "{'New York',Paris,Zürich}", "date 'yyyy-MM-dd'", "integer", "REAL", "{True,False}"]
    attributes = zip(TABLE, [*types, "string", "{yes,no}"], strict=True)
    head = "".join(f"@ATTRIBUTE\t'{name}' {kind}\n" for name, kind in attributes)
    return f"% note\n@relation t\n{head}@data\n" + saved(
        TABLE, header=False, quotechar="'", quoting=csv.QUOTE_ALL
    )


def once(column, old, change):
    frame = TABLE.copy()
    frame.loc[(frame[column] == old).idxmax(), column] = change(old)
    return saved(frame)


FORMS = {
    "tabs": saved(TABLE, sep="\t"),
    "spaces": saved(TABLE, sep=" "),
    "write.table": TABLE.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_ALL),
    "log dates": saved(TABLE, date_format="[%d/%b/%Y:02:00:00 +0200]"),
    "bars": saved(TABLE, sep="|"),
    "decimal commas": saved(TABLE, sep=";", decimal=","),
    "quoted decimal commas": saved(TABLE, decimal=","),
    "thousands commas": balances("{:,.2f}".format),
    "thousands points": balances("{:,.2f}".format, ".,", sep=";"),
    "thousands spaces": balances("{:,.2f}".format, "\u00a0,", sep=";"),
    "whole thousands": saved(changed("visits", "{:,}".format), sep="\t"),
    "brackets": balances(lambda number: f"({-number})" if number < 0 else str(number)),
    "trailing minus": balances(lambda number: f"{-number}-" if number < 0 else str(number)),
    "typographic minus": balances(lambda number: str(number).replace("-", "\u2212")),
    "exponents": balances("{:.8e}".format),
    "day first": saved(TABLE, date_format="%d/%m/%Y"),
    "month first": saved(TABLE, date_format="%m/%d/%y"),
    "dotted dates": saved(TABLE, date_format="%d.%m.%Y"),
    "month names": saved(TABLE, date_format="%b %d, %Y 12:00 AM"),
    "weekdays": saved(TABLE, date_format="%A, %B %d, %Y"),
    "mail dates": saved(TABLE, date_format="%a, %d %b %Y %H:%M:%S GMT"),
    "sept": saved(TABLE, date_format="%d %b %Y").replace(" Sep ", " Sept "),
    "dates of digits": saved(TABLE, date_format="%Y%m%d"),
    "dates without separators": saved(TABLE, date_format="%d%b%Y"),
    "japanese dates": saved(TABLE, date_format="%Y年%m月%d日"),
    "single quotes": saved(TABLE, quotechar="'", quoting=csv.QUOTE_NONNUMERIC),
    "comments as wide as the table": f"# {'a note, ' * 7}and more\n# and another\n{CLEAN}",
    "dashes for units": f"{HEADER},,,-,-,,,\n{BODY}",
    "one unit among dashes": f"{HEADER},,,$,-,,,\n{BODY}",
    "joined files": f"\ufeff{HEADER}{''.join(LINES[:40])}\ufeff{HEADER}{''.join(LINES[40:])}",
    "zero-width space": once("churned", "yes", "{}\u200b".format),
    "time zone": saved(TABLE, date_format="%Y-%m-%dT02:00:00.000+02:00"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r").rstrip(),
    "title": f"Customers, by city\n\n{CLEAN}",
    "padded export details": f"Exported,2024-05-01,,,,,,\nBy,Accounts,,,,,,\n,,,,,,,\n{CLEAN}",
    "sep line": "sep=;\n" + saved(TABLE, sep=";"),
    "group names": f"who,who,when,money,money,use,use,result\n{CLEAN}",
    "units row": f"{HEADER},,date,EUR,count,,,\n{BODY}",
    "totals and a note": f"{CLEAN}Total,,,1234.5,99,,,\nSource: accounts\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "empty rows": f"{HEADER}\n{LINES[0]}  \n,,,,,,,\n{''.join(LINES[1:])},,,,,,,\n\n",
    "header again": f"{HEADER}{''.join(LINES[:40])}{HEADER}{''.join(LINES[40:])}",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + BODY.replace("\n", ",\n"),
    "padded and quoted": saved(TABLE, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "line break in a cell": saved(changed("comment", lambda text: text.replace(" at ", "\nat "))),
    "index column": TABLE.to_csv(),
    "header case": HEADER.upper().replace(",", " ,") + BODY,
    "column order": saved(TABLE.iloc[:, ::-1]),
    "value case": once("city", "Paris", str.upper),
    "label case": once("churned", "yes", str.title),
    "decomposed accent": once("city", "Zürich", lambda text: unicodedata.normalize("NFD", text)),
    "no-break space": once("city", "New York", lambda text: text.replace(" ", "\u00a0")),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": as_zip(**{"folder/data.csv": CLEAN, "__MACOSX/._data.csv": "junk"}),
    "xlsx": as_xlsx(TABLE),
    "xlsx offset, after notes": as_xlsx(NOTES, TABLE, startrow=2, startcol=1),
    "xlsx of text": as_xlsx(changed("balance", lambda number: str(number).replace(".", ",")).astype(str)),
    "xlsx in a zip": as_zip(book=as_xlsx(TABLE)),
    "parquet": TABLE.astype({"city": "category", "balance": "float32"}).to_parquet(),
    "json": json.dumps(RECORDS, indent=2),
    "json in a wrapper": json.dumps({"count": len(RECORDS), "data": RECORDS}),
    "json lines": "\r\n\r\n".join(json.dumps(record) for record in RECORDS),
    "json of text": json.dumps([{key: str(value) for key, value in each.items()} for each in RECORDS]),
    "json key case": json.dumps(
        [RECORDS[0], *({k.title(): v for k, v in each.items()} for each in RECORDS[1:])]
    ),
    "arff": as_arff(),
}


# What training leaves out keeps its place in a scored file: the number of such rows.
OTHER_ROWS = {
    "dashes for units": 1,
    "one unit among dashes": 1,
    "units row": 1,
    "totals and a note": 1,
    "joined files": 1,
    "header again": 1,
    "empty rows": 3,
}


def train(content):
    return trained(content, "churned", params={"C": 1, "tol": 1e-8})


@pytest.fixture(scope="module")
def churn_model():
    return train(CLEAN)


def scores(model, content, other_rows=0):
    rows = [{name.lower(): cell for name, cell in row.items()} for row in scored_rows(model, content)]
    assert len(rows) == len(TABLE) + other_rows
    return [float(row["score"]) for row in rows if row["churned"]]


@pytest.mark.parametrize("form", FORMS)
def test_the_form_makes_no_difference(churn_model, form):
    expected = scores(churn_model, CLEAN)
    assert scores(churn_model, FORMS[form], OTHER_ROWS.get(form, 0)) == pytest.approx(expected, abs=1e-9)

    assert read(FORMS[form]).rows == len(TABLE)
    model = train(FORMS[form])
    assert model.classes == ["no", "yes"]
    assert model.metrics.validation.confusion_matrix == churn_model.metrics.validation.confusion_matrix
    # The clean file's times have no zone, so a model that knows one would take them to be in it.
    assert scores(model, FORMS[form] if form in ("time zone", "log dates") else CLEAN) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("form", ["${:,.2f}", "{} kg"])
def test_a_unit_that_a_whole_column_shares_is_dropped(churn_model, form):
    content = balances(form.format)
    model = train(content)
    expected = pytest.approx(scores(churn_model, CLEAN), abs=1e-3)
    assert scores(model, content) == expected
    assert scores(model, CLEAN) == expected


def test_a_percentage_is_the_fraction_that_a_spreadsheet_holds():
    shares = changed("balance", lambda number: number / 10_000)
    shown = saved(changed("balance", lambda number: f"{number / 100:.4f}%"))
    model = train(shown)
    assert scores(model, as_xlsx(shares)) == pytest.approx(scores(model, shown))
