"""pnpe.Client, against a running service."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pnpe
from tests.app.samples import ROOT, SETOSA, customers

IRIS_FILE = ROOT / "examples" / "iris.csv"


@pytest.fixture
def client(server):
    with pnpe.Client(str(server.base_url)) as connected:
        yield connected


def test_a_model_predicts_alike_here_there_and_back(client):
    people = customers().set_index(np.arange(len(customers()))[::-1])
    model = pnpe.train(people, target="churned", params={"probability": True})
    pushed = client.push(model, name="pushed")
    assert (pushed.live, pushed.metrics, pushed.classes) == (True, model.metrics, model.classes)
    trained = client.train(pl.from_pandas(people), "churned", name="sent", params={"probability": True})
    expected = model.predict_proba(people)
    for name in ("pushed", trained.id):
        assert client.predict(name, people).equals(model.predict(people))
        pd.testing.assert_frame_equal(client.predict_proba(name, people), expected)
        pd.testing.assert_frame_equal(client.pull(name).predict_proba(people), expected)
    rows = people.head(3).to_dict("records")
    np.testing.assert_allclose(client.decision_function("pushed", rows), model.decision_function(rows))


def test_what_the_service_recorded_survives_a_round_trip(client):
    trained = client.train(IRIS_FILE, "species", name="round-trip")
    again = client.push(client.pull("round-trip"))
    assert (again.name, again.version, again.live) == ("round-trip", 2, False)
    assert (again.datasets, again.request) == (trained.datasets, trained.request)
    assert client.promote("round-trip", 2).live
    assert [model.version for model in client.models("round-trip")] == [2, 1]
    assert client.train(from_model="round-trip").version == 3


def test_datasets_jobs_and_evaluations(client):
    dataset = client.upload(
        io.BytesIO(IRIS_FILE.read_bytes()), "flowers", types={"sepal_width": "categorical"}
    )
    assert client.dataset(dataset.id).columns[1].type == "categorical"
    job = client.submit(dataset, "species", name="by-steps")
    model = client.wait(job.id)
    assert client.predict(model.id, [SETOSA]).tolist() == ["setosa"]
    assert client.validation(model.id).count("\n") == model.metrics.validation.rows + 1
    datasets = client.datasets()
    evaluation = client.evaluate(model.id, IRIS_FILE)
    assert (client.evaluations(model.id), client.datasets()) == ([evaluation], datasets)
    for reference, get in ((job.id, client.job), (dataset.id, client.dataset), (model.id, client.model)):
        client.delete(reference)
        with pytest.raises(pnpe.Error) as caught:
            get(reference)
        assert caught.value.code.endswith("_not_found")


def test_a_refusal_has_its_code_and_leaves_nothing(client):
    datasets = client.datasets()
    with pytest.raises(ValueError, match="Did you mean") as caught:
        client.train([IRIS_FILE, IRIS_FILE], "specis")
    assert (caught.value.code, client.datasets()) == ("unknown_column", datasets)


def test_the_environments_key_goes_only_to_the_environments_service(monkeypatch):
    monkeypatch.setenv("PNPE_API_KEY", "secret")
    assert "authorization" in pnpe.Client().connection._http.headers
    assert "authorization" not in pnpe.Client("http://127.0.0.1:1").connection._http.headers
