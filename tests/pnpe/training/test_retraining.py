import pandas as pd
import pytest

from app.specification import StoredReport
from tests.service.toolkit.samples import HOUSE, PATIENTS, houses, patients, retrain, scores, upload


@pytest.fixture(scope="module")
def parent(server, patient_data):
    params = {"C": 3, "tol": 1e-8, "class_weight": "balanced"}
    request = {"positive_class": "ill", "scale": "minmax", "promote": True, "name": "parent"}
    return server.train(patient_data, target="state", params=params, **request)


def test_the_request_is_inherited_but_not_promotion(server, parent):
    child = retrain(server, parent, params={"C": 5}, seed=4)
    params = parent["request"]["params"] | {"C": 5, "random_state": 4}
    changed = {"from_model": parent["id"], "promote": False, "seed": 4, "params": params}
    assert child["request"] == parent["request"] | changed
    assert (child["name"], child["live"]) == ("parent", False)


def test_with_added_rows_a_warm_start_gives_the_cold_model(server, patient_data, parent):
    ids = [upload(server, patients(15, seed=1)[["state", "luck", "marker"]])["id"], patient_data["id"]]
    warm = retrain(server, parent, dataset_id=ids)
    cold = server.train({"id": ids}, **{**warm["request"], "from_model": None})
    assert (warm["training_rows"], warm["inherited_vectors"]) == (315, parent["support_vectors"])
    assert [each["id"] for each in warm["datasets"]] == ids
    assert scores(server, warm, PATIENTS) == pytest.approx(scores(server, cold, PATIENTS), abs=1e-3)


def test_a_regression_finds_its_vectors_among_shuffled_rows(server, house_model):
    frame = pd.concat([houses(), houses(15, seed=1)]).sample(frac=1, random_state=0)
    child = retrain(server, house_model, dataset_id=upload(server, frame)["id"])
    assert child["inherited_vectors"] == house_model["support_vectors"]
    assert scores(server, child, [HOUSE]) == pytest.approx(scores(server, house_model, [HOUSE]), rel=0.02)


@pytest.mark.parametrize(
    ("request_", "task"),
    [
        ({"target": "luck"}, "regression"),
        ({"task": "novelty"}, "novelty"),
        ({"positive_class": "well"}, "classification"),
    ],
)
def test_another_problem_drops_what_no_longer_applies(server, parent, request_, task):
    child = retrain(server, parent, **request_)
    assert (child["task"], child["request"]["scale"], child["inherited_vectors"]) == (task, "minmax", 0)
    assert any("started afresh" in warning for warning in child["warnings"])


def test_a_test_set_and_a_held_out_share_replace_each_other(server, parent):
    tested = retrain(server, parent, test_dataset_id=upload(server, patients(25, seed=2))["id"])
    assert tested["metrics"]["validation"]["rows"] == 25
    assert retrain(server, tested, validation=0.1)["metrics"]["validation"]["rows"] == 30


def test_a_report_from_before_the_toolkit_loads(iris_model):
    first_fields = (
        "task",
        "features",
        "columns",
        "classes",
        "training_rows",
        "support_vectors",
        "certificate",
    )
    first_metrics = ("rows", "accuracy", "balanced_accuracy", "roc_auc", "per_class", "confusion_matrix")
    validation = {name: iris_model["metrics"]["validation"][name] for name in first_metrics}
    stored = {name: iris_model[name] for name in first_fields} | {
        "params": {"C": 1.0},
        "metrics": {"validation": validation},
        "warnings": [],
        "request": {"dataset_id": "ds"},
    }
    assert StoredReport.model_validate(stored).metrics.validation.accuracy == validation["accuracy"]
