import gzip

import numpy as np
import pytest

from tests.service.samples import IRIS, SETOSA, two_clusters
from tests.service.server import ok, refused


def test_a_model_comes_with_its_metrics_certificate_and_request(iris, iris_model):
    assert iris_model["features"] == ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    assert iris_model["classes"] == ["setosa", "versicolor", "virginica"]
    assert iris_model["certificate"]["converged"]
    assert iris_model["certificate"]["gap"] <= 1e-3
    assert iris_model["training_rows"] == 150
    assert iris_model["request"]["dataset_id"] == iris["id"]
    assert iris_model["request"]["task"] == "classification"
    held_out = iris_model["metrics"]["validation"]
    confusion = np.array(held_out["confusion_matrix"])
    assert confusion.sum(axis=1).tolist() == [10, 10, 10]
    assert held_out["accuracy"] == pytest.approx(confusion.trace() / 30)
    assert [each["recall"] for each in held_out["per_class"]] == pytest.approx(confusion.diagonal() / 10)
    assert min(held_out["accuracy"], held_out["balanced_accuracy"], held_out["roc_auc"]) > 0.85


def test_train_answers_with_the_job_and_its_place(server, iris):
    response = server.submit(iris, wait=600, target="species")
    job = ok(response, 202)
    assert job["status"] == "succeeded"
    assert job["progress"]["phase"] == "final"
    assert ok(server.get(response.headers["location"])) == job


def test_the_same_seed_gives_the_same_model(server, iris, iris_model):
    again = server.train(iris, target="species")
    assert again["metrics"] == iris_model["metrics"]
    assert ok(server.predict(again, [SETOSA]))["scores"] == ok(server.predict(iris_model, [SETOSA]))["scores"]


def test_refit_and_validation_choose_the_training_rows(server, iris):
    assert server.train(iris, target="species", refit=False)["training_rows"] == 120
    assert server.train(iris, target="species", validation=0)["metrics"]["validation"] is None


@pytest.mark.parametrize("kernel", ["linear", "poly", "sigmoid"])
@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
def test_every_kernel_and_scale_trains(server, iris, kernel, scale):
    params = {"kernel": kernel, "C": 10, "gamma": 0.01, "coef0": 1 if kernel == "poly" else 0}
    model = server.train(iris, target="species", scale=scale, params=params, validation=0)
    assert model["params"]["kernel"] == kernel
    assert ok(server.predict(model, [SETOSA]))["predictions"] == ["setosa"]


def test_class_weight_is_keyed_by_label(server):
    tied = server.dataset("x,y\n" + "".join(f"{x},{y}\n" for x in range(10) for y in "ab"))
    for heavy in "ab":
        model = server.train(tied, target="y", validation=0, params={"class_weight": {heavy: 10}})
        assert ok(server.predict(model, [[4]]))["predictions"] == [heavy]


def test_a_model_that_missed_its_tolerance_says_so(server, iris):
    model = server.train(iris, target="species", params={"C": 1000, "tol": 1e-12, "max_seconds": 1e-9})
    assert not model["certificate"]["converged"]
    assert any("max_seconds" in warning for warning in model["warnings"])
    assert "tolerance" in ok(server.predict(model, [SETOSA]))["warnings"][0]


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
        ({"target": "specis"}, 422, "unknown_column", "Did you mean 'species'"),
        ({"target": None}, 422, "target_required", "species"),
        ({"task": "regression"}, 422, "unsupported_task", "categorical"),
        ({"ignore": ["colour"]}, 422, "unknown_column", "colour"),
        ({"ignore": ["species"]}, 422, "invalid_request", "target"),
        ({"colour": 1}, 422, "invalid_request", "colour"),
        ({"validation": 1}, 422, "invalid_request", "validation"),
        ({"name": "a@1"}, 422, "invalid_request", "name"),
        ({"params": {"C": 0}}, 422, "invalid_request", "params.C"),
        ({"params": {"C": 1e300}}, 422, "invalid_request", "params.C"),
        ({"params": {"gama": 1}}, 422, "invalid_request", "params.gama"),
        ({"params": {"class_weight": {"rose": 2}}}, 422, "unknown_class", "rose"),
        ({"dataset_id": None}, 422, "invalid_request", "`dataset_id` is required"),
        ({"dataset_id": []}, 422, "invalid_request", "`dataset_id`: give"),
        ({"from_model": "nope"}, 404, "model_not_found", "nope"),
        ({"params": {"epsilon": 0.1}}, 422, "invalid_request", "`params.epsilon` does not apply"),
        ({"params": {"nu": 0.1}}, 422, "invalid_request", "holds categories"),
        ({"task": "novelty", "params": {"C": 1}}, 422, "invalid_request", "`params.C` does not apply"),
        ({"task": "novelty", "search": "auto"}, 422, "invalid_request", "`search` does not apply"),
        ({"target": "petal_width", "threshold": 0.3}, 422, "invalid_request", "`threshold` does not apply"),
        ({"target": "petal_width", "params": {"probability": True}}, 422, "invalid_request", "probability"),
        ({"target": "petal_width", "search": {"metric": "accuracy"}}, 422, "invalid_request", "'r2'"),
        ({"positive_class": "setosa"}, 422, "invalid_request", "two classes"),
        ({"params": {"threshold": 0.3}}, 422, "invalid_request", "two classes"),
        ({"threshold": 1}, 422, "invalid_request", "threshold"),
        ({"threshold": 0.2, "params": {"threshold": 0.3}}, 422, "invalid_request", "differ"),
        ({"weight": "w"}, 422, "unknown_column", "`weight`"),
        ({"weight": "species"}, 422, "invalid_request", "target"),
        ({"search": "grid"}, 422, "invalid_request", '"auto"'),
        ({"search": {"C": []}}, 422, "invalid_request", "search.C"),
        ({"search": {"C": [1, -1]}}, 422, "invalid_request", "search.C.1"),
        ({"search": {"epsilon": [1]}}, 422, "invalid_request", "search.epsilon"),
        ({"search": {"degree": [2]}}, 422, "invalid_request", "search.degree"),
        ({"search": {"metric": "speed"}}, 422, "invalid_request", "search.metric"),
        ({"search": {"metric": "r2"}}, 422, "invalid_request", "search.metric"),
        ({"search": {"metric": "f1"}}, 422, "invalid_request", "f1_macro"),
        ({"search": {"C": list(range(1, 402))}}, 422, "invalid_request", "PNPE_MAX_GRID_SIZE"),
    ],
)
def test_a_bad_request_is_refused_before_it_is_queued(server, iris, request_, status, code, word):
    newest = ok(server.get("/jobs", params={"limit": 1}))["items"]
    refused(server.submit(iris, **{"target": "species", **request_}), status, code, word)
    assert ok(server.get("/jobs", params={"limit": 1}))["items"] == newest


def test_one_class_is_refused(server):
    refused(server.submit(server.dataset(two_clusters("a", "a")), target="y"), 422, "one_class", "'a'")


def test_a_target_of_names_needs_the_task_spelled_out(server):
    dataset = server.dataset("x,y\n" + "".join(f"{i / 2},name-{i}\n" for i in range(21)))
    refused(server.submit(dataset, target="y"), 422, "too_many_classes", "21 different", "`task`")
    assert len(server.train(dataset, target="y", task="classification")["classes"]) == 21


def test_long_labels_that_start_alike_are_two_classes(server):
    labels = ["x" * 300 + end for end in "ab"]
    assert server.train(server.dataset(two_clusters(*labels)), target="y")["classes"] == labels


@pytest.mark.parametrize(
    "body",
    [b"{", b"[]", b"", b"\xff", b'{"dataset_id": "a", "validation": NaN}', b"[" * 100_000, b'{"\\ud800": 1}'],
    ids=range(7),
)
def test_a_body_that_is_no_request_is_refused(server, body):
    response = server.post("/train", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422)
    assert response.headers["content-type"] == "application/problem+json"


def test_an_idempotency_key_gives_one_job(server, iris):
    def send(target):
        request = {"dataset_id": iris["id"], "target": "species", "ignore": [target]}
        return server.post("/train?wait=600", json=request, headers={"Idempotency-Key": "once"})

    assert ok(send("sepal_width"), 202)["id"] == ok(send("sepal_width"), 202)["id"]
    refused(send("petal_width"), 409, "idempotency_key_reused")


def test_a_gzipped_file_gives_the_same_model(server, iris_model):
    dataset = server.dataset(gzip.compress(IRIS.encode()), "iris.csv.gz")
    assert dataset["read_as"]["compression"] == "gzip"
    assert server.train(dataset, target="species")["metrics"] == iris_model["metrics"]
