"""`explain`, over HTTP and in the client."""

import io

import pandas as pd
import pytest

import pnpe
from tests.app.samples import IRIS
from tests.app.server import ok, refused

FLOWERS = pd.read_csv(io.StringIO(IRIS)).drop(columns="species")


def test_explanations_add_up_to_the_predicted_class(server, iris_model):
    body = {"model": iris_model["id"], "rows": FLOWERS[::50].to_numpy().tolist(), "explain": 2}
    answer = ok(server.post("/predict", json=body))
    for each, label, scores in zip(
        answer["explanations"], answer["predictions"], answer["scores"], strict=True
    ):
        first, second = each["contributions"].values()
        assert abs(first) >= abs(second)
        assert each["base"] + first + second + each["rest"] == pytest.approx(
            scores[answer["classes"].index(label)]
        )
    query = {"model": iris_model["id"], "x": "5.1,3.5,1.4,0.2", "explain": 2}
    assert ok(server.get("/predict", params=query))["explanations"] == answer["explanations"][:1]
    in_pool = ok(server.post("/predict", json=body | {"rows": body["rows"] * 100}))
    assert in_pool["explanations"][0]["contributions"] == pytest.approx(
        answer["explanations"][0]["contributions"]
    )


def test_the_client_and_a_scored_file_give_what_the_model_does(server, iris_model):
    client, rows = pnpe.Client(str(server.base_url)), FLOWERS[::30]
    expected = client.pull(iris_model["id"]).explain(rows)
    pd.testing.assert_frame_equal(client.explain(iris_model["id"], rows), expected)
    file = pd.read_csv(io.StringIO(server.predict_file(iris_model, rows.to_csv(index=False), explain=1).text))
    assert list(file.reason_1) == list(expected[rows.columns].abs().idxmax(axis=1))


def test_too_much_to_explain_is_refused_before_the_work(server, iris_model):
    body = {"model": iris_model["id"], "rows": [[5, 3, 1, 0]] * 50_000, "explain": 1}
    refused(server.post("/predict", json=body), 413, "too_large", "as a file", "PNPE_MAX_EXPLAIN_SECONDS")
    file = ",".join(FLOWERS) + "\n" + "5,3,1,0\n" * 150_000
    refused(server.predict_file(iris_model, file, explain=1), 413, "too_large", "150,000")
