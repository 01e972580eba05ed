"""The Open Inference routes, through the clients of NVIDIA and KServe."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.app.samples import ROOT, SETOSA, customers, two_clusters
from tests.app.server import ok, refused

ROWS = [SETOSA, [6.7, 3.0, 5.2, 2.3]]


@pytest.fixture(scope="module")
def triton(server):
    with InferenceServerClient(f"127.0.0.1:{server.port}", network_timeout=600) as client:
        yield client


def tensor(name, values, binary=True):
    values = np.asarray(values)
    given = InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return given.set_data_from_numpy(values, binary_data=binary)


def test_health_and_metadata(triton, iris_model):
    assert triton.is_server_live()
    assert triton.is_server_ready()
    assert triton.get_server_metadata()["name"] == "pnpe"
    assert triton.is_model_ready("iris-fixture", "1")
    assert not triton.is_model_ready("iris-fixture", "99")
    metadata = triton.get_model_metadata("iris-fixture")
    assert metadata["versions"] == ["1"]
    assert metadata["inputs"] == [{"name": "rows", "datatype": "FP64", "shape": [-1, 4]}]
    assert metadata["outputs"] == [
        {"name": "predictions", "datatype": "BYTES", "shape": [-1]},
        {"name": "scores", "datatype": "FP64", "shape": [-1, 3]},
    ]


@pytest.mark.parametrize("binary", [True, False])
def test_a_matrix_gets_the_answers_of_predict(server, triton, iris_model, binary):
    result = triton.infer("iris-fixture", [tensor("rows", ROWS, binary)], "1", request_id="mine")
    assert result.as_numpy("predictions").tolist() == ["setosa", "virginica"]
    assert result.as_numpy("scores").tolist() == ok(server.predict(iris_model, ROWS))["scores"]
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("mine", "1")


@pytest.mark.parametrize("binary", [True, False])
def test_columns_of_every_type_go_in_as_the_metadata_says(server, triton, churn_model, binary):
    frame = customers().head(5).astype({"joined": str, "active": str})
    frame.loc[0, "balance"] = np.nan
    inputs = [
        tensor(
            each["name"],
            frame[each["name"]].to_numpy(float if each["datatype"] == "FP64" else object),
            binary,
        )
        for each in triton.get_model_metadata(churn_model["id"])["inputs"]
    ]
    result = triton.infer(churn_model["id"], inputs, outputs=[InferRequestedOutput("scores")])
    expected = ok(server.predict(churn_model, frame.replace({np.nan: None}).to_dict("records")))
    assert result.as_numpy("scores").tolist() == expected["scores"]
    assert result.as_numpy("predictions") is None
    assert result.get_response()["parameters"]["warnings"].splitlines() == expected["warnings"]


@pytest.mark.parametrize(
    ("request_fields", "datatype"),
    [
        ({"target": "y", "params": {"probability": True}}, "INT64"),
        ({"target": "y", "task": "regression"}, "FP64"),
        ({"ignore": ["y"], "task": "novelty"}, "INT64"),
    ],
)
def test_every_task_answers_in_its_own_type(server, triton, request_fields, datatype):
    model = server.train(server.dataset(two_clusters(3, 7)), **request_fields)
    result = triton.infer(model["id"], [tensor("rows", np.array([0, 10, 500], np.int32))])
    assert result.get_output("predictions")["datatype"] == datatype
    expected = ok(server.predict(model, [[0], [10], [500]]))
    for name in ("predictions", "scores", "probabilities"):
        assert (None if (found := result.as_numpy(name)) is None else found.tolist()) == expected[name]


def test_the_client_can_read_an_error(triton, iris_model):
    with pytest.raises(InferenceServerException, match="has 3 values, but the model takes 4"):
        triton.infer("iris-fixture", [tensor("rows", [[1.0, 2.0, 3.0]])])


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"shape": [2, 4]}, "shape"),
        ({"shape": [2, 4], "data": [[1, 2, 3], [4, 5, 6, 7, 8]]}, "shape"),
        ({"datatype": "TEXT"}, "datatype"),
        ({"name": "sepal_length"}, "as a column"),
        ({"data": None, "parameters": {"binary_data_size": 32}}, "shape"),
        ({"parameters": {"binary_data_size": 0}}, "both"),
        ({"shape": [0, 4]}, "shape"),
    ],
)
def test_a_tensor_that_does_not_add_up_is_refused(server, iris_model, change, word):
    given = {"name": "rows", "datatype": "FP64", "shape": [1, 4], "data": [SETOSA]}
    assert ok(server.post("/v2/models/iris-fixture/infer", json={"inputs": [given]}))["outputs"][0][
        "data"
    ] == ["setosa"]
    refused(
        server.post("/v2/models/iris-fixture/infer", json={"inputs": [given | change]}),
        422,
        "invalid_request",
        word,
    )


@pytest.mark.parametrize(
    ("shape", "data"),
    [([4], SETOSA), ([1, 2, 2], SETOSA), ([1, 2, 2], [[SETOSA[:2], SETOSA[2:]]]), ([1, 1, 4], [[SETOSA]])],
)
def test_a_row_may_have_any_shape(server, iris_model, shape, data):
    inputs = [{"name": "rows", "datatype": "FP64", "shape": shape, "data": data}]
    request = {"inputs": inputs, "outputs": [{"name": "scores"}] * 2, "parameters": {"priority": 1}}
    [scores] = ok(server.post("/v2/models/iris-fixture/infer", json=request))["outputs"]
    assert [scores["data"]] == ok(server.predict(iris_model, [SETOSA]))["scores"]


def test_a_vector_column_is_a_tensor_of_two_dimensions(server, triton):
    vectors = np.random.default_rng(0).normal(size=(40, 3))
    records = [
        {"age": i % 7, "embedding": each.tolist(), "y": bool(each[0] > 0)} for i, each in enumerate(vectors)
    ]
    model = server.train(server.dataset(json.dumps(records), "rows.json"), target="y")
    assert [each["shape"] for each in triton.get_model_metadata(model["id"])["inputs"]] == [[-1], [-1, 3]]
    ages, vectors = np.array([1.0, 2.0]), np.array([vectors[0], [np.nan] * 3])
    expected = ok(server.predict(model, [[1, vectors[0].tolist()], [2, None]]))["scores"]
    by_column = [tensor("age", ages), tensor("embedding", vectors)]
    for inputs in (by_column, [tensor("rows", np.column_stack([ages, vectors]))]):
        assert triton.infer(model["id"], inputs).as_numpy("scores").tolist() == expected
    with pytest.raises(InferenceServerException, match="as a vector"):
        triton.infer(model["id"], [tensor("age", ages), tensor("embedding", vectors[:1])])


def test_an_empty_batch_gets_empty_tensors(triton, iris_model):
    columns = [tensor(name, np.empty(0)) for name in iris_model["features"]]
    for inputs in ([tensor("rows", np.empty((0, 4)))], columns):
        result = triton.infer("iris-fixture", inputs)
        assert [result.as_numpy(name).shape for name in ("predictions", "scores")] == [(0,), (0, 3)]


def test_a_shape_is_checked_before_it_costs_memory(server, iris_model):
    inputs = [{"name": "rows", "datatype": "FP64", "shape": [2**31 - 1, 0], "data": []}]
    refused(server.post("/v2/models/iris-fixture/infer", json={"inputs": inputs}), 413, "too_large")


def test_kserves_client_gets_predictions_and_the_text_of_errors(server, iris_model):
    python = Path(os.environ.get("PNPE_TEST_KSERVE", ROOT / ".venv/kserve"), "bin/python")
    if not python.exists():
        pytest.skip("needs an environment with KServe: make kserve")
    script = Path(__file__).with_name("kserve_client.py")
    command = [python, "-I", script, str(server.base_url), "iris-fixture", json.dumps(ROWS)]
    printed = subprocess.check_output(command, env={**os.environ, "no_proxy": "127.0.0.1"})
    seen, expected = json.loads(printed), ok(server.predict(iris_model, ROWS))
    assert (seen["live"], seen["ready"], seen["models ready"]) == (True, True, [True, False])
    answer = {"id": "mine", "predictions": ["setosa", "virginica"], "scores": expected["scores"]}
    assert seen["answers"] == [answer] * 2
    assert seen["empty"] == [{"id": "mine", "predictions": [], "scores": []}] * 2
    assert "has 3 values, but the model takes 4" in seen["short row"]
    assert "There is no model 'none'" in seen["no model"]
    assert ok(server.get("/v2/models/iris-fixture/versions/1/ready")) == {
        "name": "iris-fixture",
        "ready": True,
    }
