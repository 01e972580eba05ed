import pandas as pd
import pytest

from tests.service.samples import IRIS, SETOSA, csv_rows
from tests.service.server import ok, refused
from tests.service.toolkit.samples import PATIENTS, patients, scores, upload

EXACT = {"gamma": 0.5, "tol": 1e-8}


@pytest.mark.parametrize(
    "request_",
    [{"target": "state"}, {"target": "luck", "ignore": ["state"]}, {"task": "novelty", "ignore": ["state"]}],
    ids=["classification", "regression", "novelty"],
)
def test_weight_two_is_the_row_twice(server, request_):
    frame = patients(60)
    request_ = {**request_, "scale": "none", "validation": 0, "params": EXACT}
    weighted = server.train(upload(server, frame.assign(w=1 + (frame.index < 20))), weight="w", **request_)
    repeated = server.train(upload(server, pd.concat([frame, frame[:20]])), **request_)
    assert weighted["features"] == repeated["features"]
    assert scores(server, weighted, PATIENTS) == pytest.approx(scores(server, repeated, PATIENTS), abs=1e-3)


def test_weight_zero_is_as_if_the_row_were_not_there(server):
    frame = patients(100)
    spoiled = frame.assign(w=1.0 * (frame.index < 80), marker=frame.marker.where(frame.index < 80, 50))
    weighted = server.train(upload(server, spoiled), target="state", weight="w", params=EXACT)
    without = server.train(upload(server, frame[:80]), target="state", params=EXACT)
    assert weighted["training_rows"] == 80
    assert scores(server, weighted, PATIENTS) == pytest.approx(scores(server, without, PATIENTS), abs=1e-3)
    held_out = [csv_rows(server.get(f"/models/{model['id']}/validation")) for model in (weighted, without)]
    assert [row["row"] for row in held_out[0]] == [row["row"] for row in held_out[1]]


def test_a_class_of_weight_zero_stays_and_is_never_predicted(server):
    header, *lines = IRIS.splitlines()
    text = f"{header},w\n" + "".join(f"{line},{int('setosa' not in line)}\n" for line in lines)
    model = server.train(server.dataset(text), target="species", weight="w", params={"probability": True})
    assert model["classes"] == ["setosa", "versicolor", "virginica"]
    assert any("'setosa' has weight 0" in warning for warning in model["warnings"])
    answer = ok(server.predict(model, [SETOSA, [6.7, 3.0, 5.6, 2.3]]))
    assert "setosa" not in answer["predictions"]
    assert answer["probabilities"][1][2] > 0.9


@pytest.mark.parametrize(
    ("weights", "fault"),
    [("1,-2,1,1", "-2"), ("1,,1,1", "1 of its rows"), ("0,0,0,0", "every row"), ("a,b,c,d", "categorical")],
)
def test_a_bad_weight_is_refused(server, weights, fault):
    text = "x,y,w\n" + "".join(f"{i},{i % 2},{w}\n" for i, w in enumerate(weights.split(",")))
    refused(server.submit(server.dataset(text), target="y", weight="w"), 422, "invalid_weight", "'w'", fault)


def test_only_labelled_rows_need_a_weight(server):
    rows = "x,y,w\n1,a,1\n2,a,1\n8,b,1\n9,b,1\n"
    assert server.train(server.dataset(rows + "5,,\n"), target="y", weight="w")["training_rows"] == 4
    job = server.ended(ok(server.submit(server.dataset(rows + "5,,1\n6,a,\n"), target="y", weight="w"), 202))
    assert (job["error"]["code"], "row 6" in job["error"]["detail"]) == ("invalid_weight", True)
