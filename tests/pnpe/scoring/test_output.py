"""A scored file has a row for each row, in the form in which it came."""

import csv
import io

import pytest

import pnpe
from pnpe.scoring.output import as_text
from tests.app.samples import two_clusters
from tests.pnpe.tables.files import scored_file, scored_rows, trained

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")


@pytest.fixture(scope="module")
def signs():
    return trained(two_clusters("-", "+"), "y", params={"C": 1, "probability": True})


@pytest.mark.parametrize("cell", ["+", "-", "--", "+/-", "=", "@", "-5", "-1,5", "-5%", "-$5.20", "A+"])
def test_what_is_no_formula_is_unchanged(cell):
    assert as_text(cell) == cell


@pytest.mark.parametrize(
    "cell", ["=1", "-A1", "-A$1", "+1+1", "@SUM(1)", "--1+1", "-2 cmd", "\t=1", "\uff1d1"]
)
def test_what_could_be_a_formula_gets_an_apostrophe(cell):
    assert as_text(cell) == f"'{cell}"


def test_an_empty_row_has_an_empty_prediction(signs):
    rows = scored_rows(signs, "name,x\n,\nA,0\n\nTotal SE,10\n,\n\n")
    assert [row["prediction"] for row in rows] == ["", "-", "", "+"]
    assert set(rows[2].values()) == {""}


def test_in_python_an_empty_row_is_a_missing_value(signs, tmp_path):
    (path := tmp_path / "rows.csv").write_text("name,x\nA,0\n,\nTotal,10\n")
    for rows in (path, pnpe.read(path)):
        assert signs.predict(rows).fillna("none").tolist() == ["-", "none", "+"]
        assert signs.decision_function(rows).isna().tolist() == [False, True, False]
        assert signs.predict_proba(rows).isna().all(axis=1).tolist() == [False, True, False]


def test_in_python_an_evaluation_has_every_row(signs, tmp_path):
    (path := tmp_path / "rows.csv").write_text("name,x,y\nA,0,-\nB,1,-\nTotal,10,+\n")
    assert pnpe.read(path).table.rows == 2
    assert [signs.evaluate(rows).rows for rows in (path, pnpe.read(path))] == [3, 3]
    assert trained(two_clusters("-", "+"), "y", test=path, params={"C": 1}).metrics.validation.rows == 3


@pytest.mark.parametrize(
    ("delimiter", "decimal", "bom", "encoding", "newline"),
    [
        (";", ",", "\ufeff", "utf-8", "\r\n"),
        (";", ".", "", "utf-8", "\n"),
        (",", ",", "", "utf-8", "\n"),
        ("|", ".", "", "cp1252", "\r\n"),
        ("\t", ",", "", "utf-16", "\r\n"),
        ("\t", ".", "\ufeff", "utf-16-be", "\n"),
        (",", ".", "", "utf-8-sig", "\n"),
    ],
)
def test_a_file_comes_back_in_its_form(signs, delimiter, decimal, bom, encoding, newline):
    def saved(rows):
        text = io.StringIO()
        cells = ([cell.replace(".", decimal) for cell in row] for row in rows)
        csv.writer(text, delimiter=delimiter, lineterminator=newline).writerows(cells)
        return (bom + text.getvalue()).encode(encoding)

    standard = scored_rows(signs, "ort,x\nKöln,0.25\nBonn,10\n")
    content = saved([["ort", "x"], ["Köln", "0.25"], ["Bonn", "10"]])
    answer, charset = scored_file(signs, content, encoding=encoding)
    assert answer == saved([standard[0], *(row.values() for row in standard)])
    assert "Köln" in answer.decode(charset)
    assert scored_rows(signs, content, encoding=encoding)[0]["score"] == standard[0]["score"]


def test_other_forms_come_back_as_standard_csv(signs):
    for content in ("x z\n0.5 1\n", '[{"x": "0,5", "z": 1}]', 'x,z\n0.5,"1,2"\n'):
        [row] = csv.DictReader(io.StringIO(scored_file(signs, content)[0].decode()))
        assert float(row["probability_-"]) > 0.5


def test_a_line_break_in_a_cell_stays_in_it(signs):
    answer, _ = scored_file(signs, 'x,note\n0,"a\r=b"\n')
    assert b'\n0,"a\r=b",-,' in answer


def test_a_label_that_the_encoding_lacks_makes_the_answer_utf8():
    model = trained(two_clusters("да", "нет"), "y", params={"C": 1})
    answer, charset = scored_file(model, "ort,x\nKöln,0\n".encode("cp1252"), encoding="cp1252")
    assert charset == "utf-8"
    assert answer.decode().startswith("\ufeffort,x,prediction,score,warnings\nKöln,0,да,")
