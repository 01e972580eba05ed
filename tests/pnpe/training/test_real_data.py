"""Public data sets, through HTTP."""

import pandas as pd
import pytest

from tests.service.toolkit.samples import upload


@pytest.fixture(scope="module")
def raw(server, real_data):
    return lambda name: server.dataset((real_data / "raw" / name).read_bytes(), name)


def test_housing_needs_only_its_target(server, raw):
    model = server.train(raw("housing.csv"), target="median_house_value")
    assert (model["task"], model["certificate"]["converged"]) == ("regression", True)
    assert model["metrics"]["validation"]["r2"] >= 0.74


def test_red_and_white_wines_join_into_a_regression(server, raw):
    ids = [raw(f"winequality-{colour}.csv")["id"] for colour in ("red", "white")]
    model = server.train({"id": ids}, target="quality", task="regression")
    assert model["training_rows"] == 1599 + 4898
    assert model["metrics"]["validation"]["rmse"] < 0.85 * model["metrics"]["baseline"]["rmse"]


def test_titanic_with_a_search_and_probabilities(server, raw):
    search = {"C": [0.3, 3], "gamma": [0.03, 0.3], "folds": 3}
    model = server.train(raw("titanic.csv"), target="Survived", search=search, params={"probability": True})
    metrics = model["metrics"]
    assert metrics["validation"]["log_loss"] < 0.8 * metrics["baseline"]["log_loss"]
    assert metrics["importance"]["columns"][0]["name"] == "Sex"


def test_weights_raise_the_recall_of_the_banks_rare_class(server, real_data):
    frame = pd.read_csv(real_data / "raw" / "bank-additional-full.csv", sep=";")[::8]
    dataset = upload(server, frame.assign(w=frame.y.map({"no": 1, "yes": 8})))
    plain, weighted = (
        server.train(dataset, target="y", refit=False, **request)["metrics"]["validation"]["per_class"][1]
        for request in ({"ignore": ["w"]}, {"weight": "w"})
    )
    assert weighted["recall"] > plain["recall"] + 0.2
