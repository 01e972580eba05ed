"""Public data sets."""

import pandas as pd

from tests.pnpe.helpers import train


def test_housing_needs_only_its_target(real_data):
    model = train(real_data / "raw" / "housing.csv", target="median_house_value")
    assert (model.task, model.certificate.converged) == ("regression", True)
    assert model.metrics.validation.r2 >= 0.74


def test_red_and_white_wines_join_into_a_regression(real_data):
    files = [real_data / "raw" / f"winequality-{colour}.csv" for colour in ("red", "white")]
    model = train(files, target="quality", task="regression")
    assert model.report.training_rows == 1599 + 4898
    assert model.metrics.validation.rmse < 0.85 * model.metrics.baseline.rmse


def test_titanic_with_a_search_and_probabilities(real_data):
    fields = {"search": {"C": [0.3, 3], "gamma": [0.03, 0.3], "folds": 3}, "params": {"probability": True}}
    metrics = train(real_data / "raw" / "titanic.csv", target="Survived", **fields).metrics
    assert metrics.validation.log_loss < 0.8 * metrics.baseline.log_loss
    assert metrics.importance.columns[0].name == "Sex"


def test_weights_raise_the_recall_of_the_banks_rare_class(real_data):
    frame = pd.read_csv(real_data / "raw" / "bank-additional-full.csv", sep=";")[::8]
    frame = frame.assign(w=frame.y.map({"no": 1, "yes": 8}))
    plain, weighted = (
        train(frame, target="y", refit=False, **fields).metrics.validation.per_class[1]
        for fields in ({"ignore": ["w"]}, {"weight": "w"})
    )
    assert weighted.recall > plain.recall + 0.2
