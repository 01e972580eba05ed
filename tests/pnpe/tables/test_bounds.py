"""Values such as <5, which say that a number is beyond what could be measured."""

import pytest

from pnpe.features.rows import read_rows
from pnpe.features.schema import Field, Schema
from tests.pnpe.helpers import score_rows
from tests.pnpe.tables.files import described, scored_rows, trained, workbook

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")


def column_of(cells):
    dataset = described("x\ty\n" + "".join(f"{cell}\ta\n" for cell in cells))
    return dataset["columns"][0], dataset["warnings"]


@pytest.mark.parametrize(
    ("cells", "least", "most"),
    [
        (["<5", "7", "9.5", ">15"], 5, 15),
        (["<= 5", *range(5, 16), "≥15"] * 9, 5, 15),
        (["<0,5"] * 45 + ["1", "2", "3"], 0.5, 3),
        (["<5 mg", "7 mg", "9 mg", ">1e2 mg"], 5, 100),
        (["<-1%", "7%", ">99%"], -0.01, 0.99),
    ],
)
def test_among_numbers_a_bound_is_its_number(cells, least, most):
    column, warnings = column_of(cells)
    assert (column["type"], column["missing"], column["min"], column["max"]) == ("numeric", 0, least, most)
    assert any(f"bound counts as its number: row 1 holds '{cells[0]}'" in each for each in warnings)


def test_a_workbook_has_bounds_as_text_among_its_numbers():
    column, _ = described(workbook([["x", "y"], ["<5", "a"], [7, "b"], [">15", "a"]]))["columns"]
    assert (column["min"], column["max"], column["missing"]) == (5, 15, 0)


@pytest.mark.parametrize("cells", [["<=50K", ">50K"], ["<5", "5-10", "10-15", ">15"], ["0", "1", "2", ">2"]])
def test_bins_stay_categories(cells):
    column, _ = column_of(cells * 5)
    assert (column["type"], column["distinct"]) == ("categorical", len(cells))


def test_a_bound_scores_as_its_number_with_a_remark():
    model = trained("x,y\n" + "".join(f"{n},{'ab'[n > 10]}\n" for n in range(20)), "y", params={"C": 1})
    expected = model.decision_function([[5], [15]]).tolist()
    outputs, warnings = score_rows(model, [["<5"], [">15"]])
    assert outputs.scores.tolist() == expected
    assert "a bound" in warnings[0]
    rows = scored_rows(model, "x\n<5\n>15\n")
    assert [float(row["score"]) for row in rows] == pytest.approx(expected)
    assert "a bound" in rows[1]["warnings"]


def test_a_stored_model_goes_on_imputing_the_bounds_that_it_was_trained_with():
    field = Field(name="x", type="numeric", strays=["<5"])
    inputs, _ = read_rows(Schema(columns=["x"], named_features=["x"], fields=[field]), [["<5"], [">15"]])
    assert inputs.floats("x") == pytest.approx([float("nan"), 15], nan_ok=True)
