import pandas as pd
import pytest

from tests.app.samples import IRIS, SETOSA
from tests.pnpe.helpers import refusal, scores, train, warns_of
from tests.pnpe.samples import PATIENTS, patients

EXACT = {"gamma": 0.5, "tol": 1e-8}


@pytest.mark.parametrize(
    "fields",
    [{"target": "state"}, {"target": "luck", "ignore": ["state"]}, {"task": "novelty", "ignore": ["state"]}],
    ids=["classification", "regression", "novelty"],
)
def test_weight_two_is_the_row_twice(fields):
    frame = patients(60)
    fields = {**fields, "scale": "none", "validation": 0, "params": EXACT}
    weighted = train(frame.assign(w=1 + (frame.index < 20)), weight="w", **fields)
    repeated = train(pd.concat([frame, frame[:20]], ignore_index=True), **fields)
    assert weighted.features == repeated.features
    assert scores(weighted, PATIENTS) == pytest.approx(scores(repeated, PATIENTS), abs=1e-3)


def test_weight_zero_is_as_if_the_row_were_not_there():
    frame = patients(100)
    spoiled = frame.assign(w=1.0 * (frame.index < 80), marker=frame.marker.where(frame.index < 80, 50))
    weighted = train(spoiled, target="state", weight="w", params=EXACT)
    without = train(frame[:80], target="state", params=EXACT)
    assert weighted.report.training_rows == 80
    assert scores(weighted, PATIENTS) == pytest.approx(scores(without, PATIENTS), abs=1e-3)
    assert weighted.held_out.scored.rows.tolist() == without.held_out.scored.rows.tolist()


def test_a_class_of_weight_zero_stays_and_is_never_predicted():
    header, *lines = IRIS.splitlines()
    text = f"{header},w\n" + "".join(f"{line},{int('setosa' not in line)}\n" for line in lines)
    model = train(text, target="species", weight="w", params={"probability": True})
    assert model.classes == ["setosa", "versicolor", "virginica"]
    assert warns_of(model, "'setosa' has weight 0")
    rows = [SETOSA, [6.7, 3.0, 5.6, 2.3]]
    assert "setosa" not in model.predict(rows).tolist()
    assert model.predict_proba(rows).virginica[1] > 0.9


@pytest.mark.parametrize(
    ("weights", "fault"),
    [("1,-2,1,1", "-2"), ("1,,1,1", "1 of its rows"), ("0,0,0,0", "every row"), ("a,b,c,d", "categorical")],
)
def test_a_bad_weight_is_refused(weights, fault):
    text = "x,y,w\n" + "".join(f"{i},{i % 2},{w}\n" for i, w in enumerate(weights.split(",")))
    with refusal("invalid_weight", "'w'", fault):
        train(text, target="y", weight="w")


def test_only_labelled_rows_need_a_weight():
    rows = "x,y,w\n1,a,1\n2,a,1\n8,b,1\n9,b,1\n"
    assert train(rows + "5,,\n", target="y", weight="w").report.training_rows == 4
    with refusal("invalid_weight", "row 6"):
        train(rows + "5,,1\n6,a,\n", target="y", weight="w")
