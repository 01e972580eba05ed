import pandas as pd
import pytest

from pnpe.training.report import Report
from tests.pnpe.helpers import scores, train, warns_of
from tests.pnpe.samples import HOUSE, PATIENTS, houses, patients


@pytest.fixture(scope="module")
def parent():
    params = {"C": 3, "tol": 1e-8, "class_weight": "balanced"}
    fields = {"positive_class": "ill", "scale": "minmax", "name": "parent"}
    return train(patients(), target="state", params=params, **fields)


def test_the_request_is_inherited(parent):
    child, request = train(patients(), from_model=parent, params={"C": 5}, seed=4), parent.describe().request
    params = request.params | {"C": 5, "random_state": 4}
    assert child.describe().request == request | {"seed": 4, "params": params}


def test_with_added_rows_a_warm_start_gives_the_cold_model(parent):
    parts = [patients(15, seed=1)[["state", "luck", "marker"]], patients()]
    warm = train(parts, from_model=parent)
    cold = train(parts, **warm.describe().request)
    assert (warm.report.training_rows, warm.report.inherited_vectors) == (315, parent.report.support_vectors)
    assert scores(warm, PATIENTS) == pytest.approx(scores(cold, PATIENTS), abs=1e-3)


def test_a_regression_finds_its_vectors_among_shuffled_rows(house_model):
    frame = pd.concat([houses(), houses(15, seed=1)]).sample(frac=1, random_state=0).reset_index(drop=True)
    child = train(frame, from_model=house_model)
    assert child.report.inherited_vectors == house_model.report.support_vectors
    assert scores(child, [HOUSE]) == pytest.approx(scores(house_model, [HOUSE]), rel=0.02)


@pytest.mark.parametrize(
    ("fields", "task"),
    [
        ({"target": "luck"}, "regression"),
        ({"task": "novelty"}, "novelty"),
        ({"positive_class": "well"}, "classification"),
    ],
)
def test_another_problem_drops_what_no_longer_applies(parent, fields, task):
    child = train(patients(), from_model=parent, **fields)
    assert (child.task, child.report.request.scale, child.report.inherited_vectors) == (task, "minmax", 0)
    assert warns_of(child, "started afresh")


def test_a_test_set_and_a_held_out_share_replace_each_other(parent):
    tested = train(patients(), from_model=parent, test=patients(25, seed=2))
    assert tested.metrics.validation.rows == 25
    assert train(patients(), from_model=tested, validation=0.1).metrics.validation.rows == 30


def test_a_report_of_the_first_release_loads(flower_model):
    report = flower_model.describe()
    fields = ("task", "features", "columns", "classes", "training_rows", "support_vectors", "certificate")
    metrics = ("rows", "accuracy", "balanced_accuracy", "roc_auc", "per_class", "confusion_matrix")
    validation = {name: report.metrics.validation[name] for name in metrics}
    stored = {name: report[name] for name in fields} | {
        "params": {"C": 1.0},
        "metrics": {"validation": validation},
        "warnings": [],
        "request": {"dataset_id": "ds"},
    }
    assert Report.model_validate(stored).metrics.validation.accuracy == validation["accuracy"]


@pytest.fixture(scope="module")
def tuned():
    return train(patients(), target="state", positive_class="ill", threshold=0.3)


def test_a_threshold_that_is_kept_for_other_probabilities_is_told(tuned):
    kept = "`threshold` of 0.3 was kept"
    assert warns_of(train(patients(), from_model=tuned, params={"C": 50}), kept)
    assert warns_of(train([patients(), patients(50, seed=1)], from_model=tuned), kept)
    assert train(patients(), from_model=tuned).warnings == []
    assert train(patients(), from_model=tuned, params={"C": 50}, threshold=0.4).warnings == []


def test_old_rows_that_are_left_out_are_counted(parent):
    assert warns_of(train(patients(seed=1), from_model=parent), "300 of the 300", "not in this data")
    assert warns_of(train(patients()[:200], from_model=parent, ignore=["luck"]), "100 of the 300")
    assert not warns_of(train([patients(), patients(seed=1)], from_model=parent), "not in this data")


def test_an_earlier_releases_threshold_keeps_its_class():
    parent = train(patients(), target="state", positive_class="well", threshold=0.3)
    parent.report.request.positive_class = None
    assert train(patients(), from_model=parent).classes == ["ill", "well"]
