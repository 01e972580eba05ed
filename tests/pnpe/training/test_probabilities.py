import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from tests.app.samples import IRIS, two_clusters
from tests.pnpe.helpers import column, held_out_rows, refusal, scores, table, train
from tests.pnpe.samples import PATIENTS, patients


@pytest.fixture(scope="module")
def model():
    return train(patients(), target="state", positive_class="ill", threshold=0.2)


def test_the_threshold_cuts_on_the_positive_class(model):
    assert (model.classes, model.report.params.probability) == (["well", "ill"], True)
    probabilities = model.predict_proba(PATIENTS).to_numpy()
    ill = probabilities[:, 1]
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.argsort(ill).tolist() == np.argsort(scores(model, PATIENTS)).tolist()
    assert ((ill > 0.2) & (ill < 0.5)).any()
    assert model.predict(PATIENTS).tolist() == np.where(ill >= 0.2, "ill", "well").tolist()


def test_the_metrics_follow_the_threshold_and_the_probabilities(model):
    rows = held_out_rows(model)
    ill, stated = np.array([row["state"] == "ill" for row in rows]), column(rows, "probability_ill")
    metrics, baseline = model.metrics.validation, model.metrics.baseline
    assert metrics.accuracy == pytest.approx(np.mean(ill == (stated >= 0.2)))
    assert metrics.log_loss == pytest.approx(log_loss(ill, stated))
    assert metrics.roc_auc == pytest.approx(roc_auc_score(ill, stated))
    assert metrics.log_loss < baseline.log_loss
    assert (baseline.prediction, baseline.accuracy) == ("well", pytest.approx(1 - ill.mean()))
    [curve] = metrics.roc_curves
    area = np.trapezoid(curve.true_positive_rate, curve.false_positive_rate)
    assert (curve.label, area) == ("ill", pytest.approx(metrics.roc_auc, abs=0.01))
    bins = metrics.calibration_curve
    assert np.average(bins.observed, weights=bins.rows) == pytest.approx(ill.mean())
    assert np.average(bins.predicted, weights=bins.rows) == pytest.approx(stated.mean())


def test_the_fields_may_come_inside_params(model):
    params, request = {"positive_class": "ill", "threshold": 0.2, "cache_size": 500}, model.describe().request
    assert train(patients(), target="state", params=params).describe().request == request
    assert train(patients(), **request).describe().request == request


def test_positive_class_turns_the_scores_round():
    text = two_clusters(0, 1)
    usual, turned = (train(text, target="y", positive_class=label) for label in (1, 0))
    assert (usual.classes, turned.classes) == ([0, 1], [1, 0])
    assert scores(turned, [[0]]) == pytest.approx(-scores(usual, [[0]]), abs=0.02)
    assert turned.predict([[0], [10]]).tolist() == [0, 1]
    with refusal("unknown_class", "`positive_class`"):
        train(text, target="y", positive_class=2)


def test_decision_by_probability_gives_the_likeliest_of_many_classes():
    model = train(IRIS, target="species", params={"decision": "probability"})
    rows = [[6, 3, length, length / 3] for length in np.linspace(1, 7, 200)]
    probabilities = model.predict_proba(rows)
    assert probabilities.sum(axis=1).to_numpy() == pytest.approx(1)
    assert model.predict(rows).tolist() == probabilities.idxmax(axis=1).tolist()
    assert model.evaluate(table(IRIS)).log_loss < 0.3


@pytest.mark.parametrize("labels", [("bad", "good"), (1, 2), ("f", "m"), ("normal", "fraud")])
def test_a_threshold_needs_its_class_named(labels):
    with refusal("invalid_request", "`positive_class`"):
        train(two_clusters(*labels), target="y", threshold=0.3)
    model = train(two_clusters(*labels), target="y", threshold=0.3, positive_class=labels[0])
    assert model.report.cut.label == model.classes[1] == labels[0]


@pytest.mark.parametrize(
    "labels", [("no", "yes"), ("no", "Yes"), (0, 1), (-1, 1), ("False", "True"), ("not_fraud", "fraud")]
)
def test_a_threshold_is_for_the_yes_of_yes_and_no(labels):
    model = train(two_clusters(*labels), target="y", threshold=0.3)
    assert (model.classes, model.report.cut.threshold) == (list(labels), 0.3)
