from importlib.metadata import version

import numpy as np
import pytest

from tests.app.samples import as_csv, customers
from tests.pnpe.helpers import score_rows, train
from tests.pnpe.samples import houses, normal


def test_importance_is_by_the_users_own_columns(house_model):
    importance = house_model.metrics.importance
    falls = {each.name: each.importance for each in importance.columns}
    assert (importance.metric, importance.complete) == ("r2", True)
    assert list(falls) == ["area", "district", "luck"]
    # Shuffling a term of a sum adds twice its variance to the squared error.
    frame = houses()
    assert falls["area"] == pytest.approx(2 * (2000 * frame.area).var() / frame.price.var(), rel=0.25)
    assert abs(falls["luck"]) < 0.02


def test_importance_sees_a_rare_class_that_is_never_predicted():
    random = np.random.default_rng(0)
    rare = np.arange(1000) < 50
    text = as_csv(random.normal(size=(1000, 2)) + np.outer(rare, [0, 2]), rare)
    metrics = train(text, target="y", params={"C": 0.001, "gamma": 0.05}).metrics
    assert metrics.validation.accuracy == metrics.baseline.accuracy
    first = metrics.importance.columns[0]
    assert (metrics.importance.metric, first.name, first.importance > 0.2) == ("roc_auc", "x1", True)


def test_the_baseline_is_the_commonest_class(flower_model):
    baseline = flower_model.metrics.baseline
    assert [baseline.accuracy, baseline.balanced_accuracy] == pytest.approx([1 / 3, 1 / 3])
    assert baseline.log_loss == pytest.approx(np.log(3))


def test_the_typical_values_make_an_ordinary_row(customer_model):
    summaries = {each.name: each for each in customer_model.report.feature_summaries}
    assert list(summaries) == customer_model.features
    assert summaries["city"].levels == customers().city.value_counts().index.tolist()
    assert summaries["balance"].typical == customers().balance.quantile(interpolation="lower")
    assert not summaries["customer id"].used
    assert score_rows(customer_model, [[each.typical for each in summaries.values()]])[1] == []


def test_a_model_records_its_release(house_model):
    assert house_model.report.release == version("pnpe")


@pytest.mark.parametrize("kind", ["dense", "sparse", "rare flag"])
def test_every_one_of_many_columns_is_ranked(kind):
    frame, random = normal(400, [f"c{place}" for place in range(1, 901)])
    if kind != "dense":
        frame = 1.0 * (frame > (1.3 if kind == "sparse" else 1.6))
    frame["y"] = 10 * frame.c900 + random.normal(0, 0.1, 400)
    data = frame
    if kind == "sparse":
        cells = (
            " ".join(f"{place + 1}:1" for place in np.flatnonzero(row)) for row in frame.to_numpy()[:, :-1]
        )
        data = "".join(f"{y:.3f} {line}\n" for y, line in zip(frame.y, cells, strict=True))
    target = None if kind == "sparse" else "y"
    importance = train(data, target=target, params={"kernel": "linear"}, refit=False).metrics.importance
    first, second, *others = importance.columns
    assert (importance.complete, len(others)) == (True, 898)
    assert (first.name.removeprefix("c"), first.estimated) == ("900", False)
    assert first.importance > 5 * second.importance
    assert any(each.estimated for each in others)
