"""What the service adds to training: jobs, datasets, names, and stored rows and evaluations."""

import numpy as np
import pytest

from tests.app.samples import csv_rows, customers, two_clusters
from tests.app.server import ok, refused
from tests.pnpe.samples import HOUSE, houses, patients


def upload(server, frame):
    return server.dataset(frame.to_csv(index=False))


def send(server, **request):
    return server.model_of(ok(server.post("/train", json=request), 202))


def test_train_answers_with_the_job_and_its_place(server, iris):
    response = server.submit(iris, wait=600, target="species", search={"C": [1, 10], "folds": 2})
    job = ok(response, 202)
    assert job["status"] == "succeeded"
    assert job["progress"]["phase"] == "final"
    assert len(job["progress"]["search"]["candidates"]) == job["progress"]["search"]["planned"] == 2
    assert ok(server.get(response.headers["location"])) == job


@pytest.mark.database
def test_a_model_records_its_data_and_a_request_that_can_be_sent_again(server, iris, iris_model):
    assert iris_model["datasets"] == [{name: iris[name] for name in ("id", "name", "sha256", "rows")}]
    assert iris_model["request"]["dataset_id"] == iris["id"]
    again = send(server, **iris_model["request"] | {"name": "again"})
    assert again["request"] == iris_model["request"] | {"name": "again"}
    assert again["metrics"]["validation"] == iris_model["metrics"]["validation"]


@pytest.mark.database
def test_a_failed_job_carries_a_problem(server):
    dataset = server.dataset(two_clusters("a", "b"))
    params = {"kernel": "poly", "degree": 500, "gamma": 100}
    job = server.ended(ok(server.submit(dataset, target="y", scale="none", params=params), 202))
    assert (job["status"], job["model_id"], job["error"]["code"]) == ("failed", None, "training_failed")
    assert "overflow" in job["error"]["detail"]


@pytest.mark.parametrize(
    ("request_", "status", "code", "word"),
    [
        ({"dataset_id": "nope"}, 404, "dataset_not_found", "nope"),
        ({"test_dataset_id": "nope"}, 404, "dataset_not_found", "nope"),
        ({"from_model": "nope"}, 404, "model_not_found", "nope"),
        ({"dataset_id": None}, 422, "invalid_request", "`dataset_id` is required"),
        ({"dataset_id": []}, 422, "invalid_request", "`dataset_id`: give"),
        ({"name": "a@1"}, 422, "invalid_request", "name"),
        ({"colour": 1}, 422, "invalid_request", "colour"),
        ({"target": "specis"}, 422, "unknown_column", "Did you mean 'species'"),
        ({"params": {"C": 0}}, 422, "invalid_request", "params.C"),
        ({"params": {"class_weight": {"rose": 2}}}, 422, "unknown_class", "rose"),
        ({"split": {"group": "species"}}, 422, "invalid_request", "target"),
        ({"search": {"metric": "f1"}}, 422, "invalid_request", "f1_macro"),
        ({"search": {"C": list(range(1, 402))}}, 422, "invalid_request", "PNPE_MAX_GRID_SIZE"),
    ],
)
def test_a_bad_request_is_refused_before_it_is_queued(server, iris, request_, status, code, word):
    newest = ok(server.get("/jobs", params={"limit": 1}))["items"]
    refused(server.submit(iris, **{"target": "species", **request_}), status, code, word)
    assert ok(server.get("/jobs", params={"limit": 1}))["items"] == newest


@pytest.mark.parametrize(
    "body",
    [b"{", b"[]", b"", b"\xff", b'{"dataset_id": "a", "validation": NaN}', b"[" * 100_000, b'{"\\ud800": 1}'],
    ids=range(7),
)
def test_a_body_that_is_no_request_is_refused(server, body):
    response = server.post("/train", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422)
    assert response.headers["content-type"] == "application/problem+json"


@pytest.mark.database
def test_an_idempotency_key_gives_one_job(server, iris):
    def submit(ignored):
        request = {"dataset_id": iris["id"], "target": "species", "ignore": [ignored]}
        return server.post("/train?wait=600", json=request, headers={"Idempotency-Key": "once"})

    assert ok(submit("sepal_width"), 202)["id"] == ok(submit("sepal_width"), 202)["id"]
    refused(submit("petal_width"), 409, "idempotency_key_reused")


def test_the_stored_validation_rows_are_those_behind_the_metrics(server, churn_model):
    rows = csv_rows(server.get(f"/models/{churn_model['id']}/validation"))
    metrics = churn_model["metrics"]["validation"]
    assert (len(rows), np.mean([row["correct"] == "true" for row in rows])) == (
        metrics["rows"],
        metrics["accuracy"],
    )
    assert [row["comment"] for row in rows] == [customers().comment[int(row["row"]) - 1] for row in rows]


def test_without_held_out_rows_there_are_none_to_show(server, iris):
    model = server.train(iris, target="species", validation=0)
    refused(server.get(f"/models/{model['id']}/validation"), 404, "no_validation")


@pytest.mark.database
def test_evaluations_are_stored_with_their_model(server):
    model = server.train(server.dataset(two_clusters("a", "b")), target="y")
    fresh = ok(server.evaluate(model, server.dataset("y,x\na,0.5\nb,9\nb,1\na,2\n")), 201)
    seen = ok(server.evaluate(model, server.dataset('[{"x": 0.02, "y": "a"}, {"x": 9, "y": "b"}]')), 201)
    assert (fresh["accuracy"], "1 of 2" in seen["warnings"][0]) == (0.75, True)
    assert ok(server.get(f"/models/{model['id']}/evaluations"))["items"] == [seen, fresh]
    refused(server.evaluate(model, server.dataset("x,y\n1,rose\n")), 422, "unknown_class", "rose")
    assert server.delete(f"/models/{model['id']}").status_code == 204


def test_a_regression_answers_alike_by_every_route(server):
    model = server.train(upload(server, houses()), target="price")
    answer = ok(server.predict(model, [HOUSE]))
    assert answer["predictions"] == answer["scores"] == [pytest.approx(250_000, rel=0.06)]
    assert answer["probabilities"] is None
    assert ok(server.get("/predict", params={"model": model["id"], "x": "100,centre,0.5"})) == answer
    [row] = csv_rows(server.predict_file(model, "district,luck,area\ncentre,0.5,100\n"))
    assert [float(row["prediction"])] == pytest.approx(answer["predictions"])
    evaluation = ok(server.evaluate(model, upload(server, houses(50, seed=1))), 201)
    assert ok(server.get(f"/models/{model['id']}/evaluations"))["items"] == [evaluation]


def test_retraining_inherits_the_name_and_the_data_but_not_promotion(server):
    first, more = upload(server, patients()), upload(server, patients(25, seed=2))
    parent = server.train(first, target="state", params={"C": 3}, promote=True, name="parent")
    child = send(server, from_model=parent["id"])
    assert child["request"] == parent["request"] | {"from_model": parent["id"], "promote": False}
    assert (child["name"], child["live"]) == ("parent", False)
    ids = [more["id"], first["id"]]
    assert [each["id"] for each in send(server, from_model="parent", dataset_id=ids)["datasets"]] == ids
    tested = send(server, from_model="parent", test_dataset_id=more["id"])
    assert tested["metrics"]["validation"]["rows"] == 25
    assert send(server, from_model=tested["id"], validation=0.1)["metrics"]["validation"]["rows"] == 30


def test_novelty_is_evaluated_against_labels(server):
    frame = patients().assign(marker=lambda rows: rows.marker + 9 * (rows.state == "ill"))
    well = upload(server, frame[frame.state == "well"].drop(columns="state"))
    model = server.train(well, task="novelty", params={"nu": 0.1})
    path, request = f"/models/{model['id']}/evaluations", {"dataset_id": upload(server, frame)["id"]}
    evaluation = ok(server.post(path, json=request | {"target": "state"}), 201)
    assert (evaluation["ordinary_label"], evaluation["recall"], evaluation["roc_auc"]) == ("well", 1, 1)
    assert ok(server.get(path))["items"] == [evaluation]
    refused(server.post(path, json=request | {"target": "stat"}), 422, "unknown_column", "'stat'")


def test_nu_chooses_the_other_formulation(server, iris):
    model = server.train(iris, target="species", name="by-nu", params={"nu": 0.4, "probability": True})
    assert (model["params"]["C"], model["certificate"]["proved"]) == (None, True)
    assert ok(server.predict(model, [[5.1, 3.5, 1.4, 0.2]]))["predictions"] == ["setosa"]
