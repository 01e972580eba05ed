import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from tests.service.samples import csv_rows, two_clusters
from tests.service.server import ok, refused
from tests.service.toolkit.samples import PATIENTS, column, post, scores


@pytest.fixture(scope="module")
def model(server, patient_data):
    return server.train(patient_data, target="state", positive_class="ill", threshold=0.2)


def test_the_threshold_cuts_on_the_positive_class(server, model):
    assert (model["classes"], model["params"]["probability"]) == (["well", "ill"], True)
    answer = ok(server.predict(model, PATIENTS))
    probabilities = np.array(answer["probabilities"])
    ill = probabilities[:, 1]
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.argsort(ill).tolist() == np.argsort(answer["scores"]).tolist()
    assert ((ill > 0.2) & (ill < 0.5)).any()
    assert answer["predictions"] == np.where(ill >= 0.2, "ill", "well").tolist()


def test_the_metrics_follow_the_threshold_and_the_probabilities(server, model):
    rows = csv_rows(server.get(f"/models/{model['id']}/validation"))
    ill, stated = np.array([row["state"] == "ill" for row in rows]), column(rows, "probability_ill")
    metrics, baseline = model["metrics"]["validation"], model["metrics"]["baseline"]
    assert metrics["accuracy"] == pytest.approx(np.mean(ill == (stated >= 0.2)))
    assert metrics["log_loss"] == pytest.approx(log_loss(ill, stated))
    assert metrics["roc_auc"] == pytest.approx(roc_auc_score(ill, stated))
    assert metrics["log_loss"] < baseline["log_loss"]
    assert (baseline["prediction"], baseline["accuracy"]) == ("well", pytest.approx(1 - ill.mean()))
    [curve] = metrics["roc_curves"]
    area = np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"])
    assert (curve["label"], area) == ("ill", pytest.approx(metrics["roc_auc"], abs=0.01))
    bins = metrics["calibration_curve"]
    assert np.average(bins["observed"], weights=bins["rows"]) == pytest.approx(ill.mean())
    assert np.average(bins["predicted"], weights=bins["rows"]) == pytest.approx(stated.mean())


def test_the_fields_may_come_inside_params(server, patient_data, model):
    params = {"positive_class": "ill", "threshold": 0.2, "cache_size": 500}
    assert server.train(patient_data, target="state", params=params)["request"] == model["request"]
    assert ok(post(server, **model["request"]), 202)["request"] == model["request"]


def test_positive_class_turns_the_scores_round(server):
    dataset = server.dataset(two_clusters(0, 1))
    usual, turned = (server.train(dataset, target="y", positive_class=label) for label in (1, 0))
    assert (usual["classes"], turned["classes"]) == ([0, 1], [1, 0])
    assert scores(server, turned, [[0]]) == pytest.approx(-scores(server, usual, [[0]]), abs=0.02)
    assert ok(server.predict(turned, [[0], [10]]))["predictions"] == [0, 1]
    refused(server.submit(dataset, target="y", positive_class=2), 422, "unknown_class", "`positive_class`")


def test_decision_by_probability_gives_the_likeliest_of_many_classes(server, iris):
    model = server.train(iris, target="species", params={"decision": "probability"})
    text = "".join(f"6,3,{length},{length / 3}\n" for length in np.linspace(1, 7, 200))
    rows = csv_rows(server.predict_file(model, text))
    probabilities = np.array([column(rows, f"probability_{label}") for label in model["classes"]])
    assert probabilities.sum(axis=0) == pytest.approx(1)
    assert [row["prediction"] for row in rows] == [model["classes"][i] for i in probabilities.argmax(axis=0)]
    assert ok(server.evaluate(model, iris), 201)["log_loss"] < 0.3
