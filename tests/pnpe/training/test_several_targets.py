"""A list as `target`."""

import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest

import pnpe
from pnpe.tables.options import Limits
from pnpe.training import budget, multi_target
from tests.pnpe.helpers import held_out_rows, refusal, train, warns_of
from tests.pnpe.orders import TARGETS, orders

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")

ORDERS, NEW = orders(), orders(20, seed=1)


@pytest.fixture(scope="module")
def model():
    return train(ORDERS, target=TARGETS, threshold=0.3, params={"C": 4, "epsilon": 0.05, "probability": True})


@pytest.mark.parametrize("recipe", ["auto", "plain"])
def test_each_target_gets_the_model_that_it_would_alone(recipe):
    whole = pnpe.train(ORDERS, target=TARGETS, recipe=recipe)
    predicted = whole.predict(NEW)
    assert (list(predicted), list(predicted.index)) == (TARGETS, list(NEW.index))
    assert (whole.features, whole.task) == (["distance", "weight", "carrier"], "mixed")
    for name in TARGETS:
        alone = pnpe.train(ORDERS[[*whole.features, name]], target=name, recipe=recipe)
        assert predicted[name].tolist() == alone.predict(NEW).tolist()
        assert (whole.metrics.targets[name], whole.classes[name]) == (alone.metrics, alone.classes)
        assert whole.targets[name].certificate.gap == alone.certificate.gap <= whole.certificate.gap


def test_answers_stand_side_by_side(model):
    assert list(model.predict_proba(NEW).columns.unique(0)) == ["late", "size"]
    answers = {
        "predict_proba": (),
        "decision_function": (),
        "explain": (2,),
        "predict_interval": (0.8,),
    }
    for method, arguments in answers.items():
        for name in ("late", "size"):
            own = getattr(model.targets[name], method)(NEW, *arguments)
            assert getattr(model, method)(NEW, *arguments)[name].to_numpy().squeeze().tolist() == (
                pytest.approx(own.to_numpy(), nan_ok=True) if method == "explain" else own.to_numpy().tolist()
            )
    eager = model.predict(NEW, threshold=0.001)
    assert (eager.late == "yes").sum() > (model.predict(NEW).late == "yes").sum()
    assert eager[["size", "cost"]].equals(model.predict(NEW)[["size", "cost"]])


def test_an_unusual_cell_is_warned_of_once(model):
    with pytest.warns(pnpe.ModelWarning, match="^Column 'carrier'") as caught:
        model.predict([[0, 0, "sea"]])
    assert [(each.filename, str(each.message).count("sea")) for each in caught] == [(__file__, 1)]


def test_a_field_goes_to_the_targets_that_it_suits(model):
    requests = {name: each.describe().request for name, each in model.targets.items()}
    assert [(each.threshold, each.params.epsilon, each.params.C) for each in requests.values()] == [
        (0.3, None, 4),
        (None, None, 4),
        (None, 0.05, 4),
    ]
    with refusal("invalid_request", "'size'", "`threshold` is for two classes"):
        train(ORDERS, target=["size", "cost"], threshold=0.3)
    with refusal("invalid_request", "`params.epsilon`"):
        train(ORDERS, target=["late", "size"], params={"epsilon": 0.2})


def test_a_target_has_fields_of_its_own():
    counted = ORDERS.assign(parcels=(ORDERS.weight + 4).round())
    own = {"Parcels": {"task": "regression", "params": {"C": 9}}}
    model = train(counted, target=["late", "parcels"], by_target=own, params={"C": 2})
    assert [(each.task, each.report.params.C) for each in model.targets.values()] == [
        ("classification", 2),
        ("regression", 9),
    ]


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"target": []}, "invalid_request", "1 to 100 names"),
        ({"target": list(map(str, range(101)))}, "invalid_request", "1 to 100 names"),
        ({"target": ["late", "late"]}, "invalid_request", "'late' twice"),
        ({"target": ["late", "costs"]}, "unknown_column", "Did you mean 'cost'"),
        ({"task": "novelty"}, "invalid_request", "not a list"),
        ({"task": "regression"}, "unsupported_task", "For 'late'"),
        ({"ignore": ["cost"]}, "invalid_request", "`ignore` names the target"),
        ({"split": {"time": "cost"}}, "invalid_request", "names the target"),
        ({"ignore": ["distance", "weight", "carrier"]}, "no_features", ""),
        ({"by_target": {"weight": {}}}, "invalid_request", "which `target` does not"),
        ({"by_target": {"late": {"seed": 1}}}, "invalid_request", "may have its own"),
        ({"by_target": {"late": {"params": {"max_seconds": 1}}}}, "invalid_request", "apart from"),
        ({"by_target": {"late": {"params": {"C": -1}}}}, "invalid_request", "params.C"),
        ({"by_target": {"late": {"task": []}}}, "invalid_request", "task"),
        ({"by_target": {"late": {"search": 3}}}, "invalid_request", "search"),
        ({"target": "late", "by_target": {"late": {}}}, "invalid_request", "needs a list"),
    ],
)
def test_refusals(fields, code, words):
    with refusal(code, words):
        train(ORDERS, **{"target": TARGETS} | fields)


def test_a_row_counts_for_the_targets_that_it_has():
    gappy = ORDERS.assign(
        late=ORDERS.late.where(ORDERS.index >= 30), cost=ORDERS.cost.where(ORDERS.index < 100)
    )
    model = train(gappy, target=TARGETS)
    assert [each.report.training_rows for each in model.targets.values()] == [90, 120, 100]
    assert warns_of(model, "For 'late': Skipped 30 of 120")
    rows = held_out_rows(model)
    for name, metrics in model.metrics.targets.items():
        scored = [row for row in rows if row[f"prediction.{name}"]]
        assert len(scored) == metrics.validation.rows
        assert all(row[name] for row in scored)
    right = [row["late"] == row["prediction.late"] for row in rows if row["prediction.late"]]
    assert np.mean(right) == pytest.approx(model.metrics.targets.late.validation.accuracy)


def test_evaluating_takes_the_targets_that_there_are(model):
    assert model.evaluate(NEW).targets.cost.r2 == model.targets["cost"].evaluate(NEW).r2
    assert list(model.evaluate(NEW, "Size").targets) == ["size"]
    some = model.evaluate(NEW.drop(columns="size").assign(cost=np.nan))
    assert list(some.targets) == ["late"]
    assert [text.split(":")[0] for text in some.warnings[:2]] == [
        f"Not scored. For {name!r}" for name in TARGETS[1:]
    ]
    with refusal("missing_column", "'carrier'"):
        model.evaluate(NEW.drop(columns="carrier"))


def test_retraining_keeps_each_targets_settings(model):
    again = pnpe.train(ORDERS, from_model=model, params={"C": 5})
    assert again.describe().request.by_target == model.describe().request.by_target
    assert all(each.report.params.C == 5 and each.report.inherited_vectors for each in again.targets.values())
    fewer = pnpe.train(ORDERS, ["cost"], from_model=model)
    alone = pnpe.train(ORDERS, "late", from_model=model)
    more = pnpe.train(ORDERS, ["late", "cost"], from_model=alone)
    assert fewer.features == alone.features == more.features == model.features
    assert (list(fewer.predict(NEW)), alone.report.request.threshold) == (["cost"], 0.3)


def test_the_targets_share_max_seconds(monkeypatch):
    """The clock moves only between targets: the first takes 60 of 90 seconds, and the second none."""
    now, seen = [0.0], []
    monkeypatch.setattr(budget.time, "monotonic", lambda: now[0])
    run = multi_target.TrainingJob.run

    def run_slowly(job):
        trained = run(job)
        now[0] = 60.0
        return trained

    monkeypatch.setattr(multi_target.TrainingJob, "run", run_slowly)
    model = train(ORDERS, target=TARGETS, params={"max_seconds": 90}, progress=seen.append)
    shares = [each.report.request.params.max_seconds for each in model.targets.values()]
    assert shares == pytest.approx([30, 15, 30], abs=0.1)
    places = dict.fromkeys((each.target.name, each.target.number, each.target.of) for each in seen)
    assert list(places) == [("late", 1, 3), ("size", 2, 3), ("cost", 3, 3)]
    assert train(ORDERS, from_model=model).report.request.params.max_seconds == 90


def test_the_file_holds_all_and_other_formats_one(model, tmp_path):
    model.save(tmp_path / "orders.pnpe")
    for copy in (pnpe.load(tmp_path / "orders.pnpe"), pickle.loads(pickle.dumps(model))):
        assert copy.predict(NEW).equals(model.predict(NEW))
        assert (copy.describe(), repr(copy)) == (model.describe(), repr(model))
    for name in ("onnx", "libsvm"):
        with refusal("not_exportable", name, "'late', 'size', 'cost'"):
            model.export(format=name)
    assert (
        pnpe.Model.from_bytes(model.targets["cost"].export())
        .predict(NEW)
        .equals(model.targets["cost"].predict(NEW))
    )


def test_a_file_whose_targets_disagree_is_refused(model):
    with zipfile.ZipFile(io.BytesIO(model.export())) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    changes = [
        {"targets/0.pnpe": members["targets/1.pnpe"]},
        {"targets/0.pnpe": model.export()},
        {"targets/0.pnpe": train(ORDERS, target="late").export()},  # it takes the others as features
        {"targets/2.pnpe": b"no zip"},
        *({"targets.json": json.dumps({"version": 3, "targets": names})} for names in ([], ["late"], 3)),
    ]
    for change in changes:
        with zipfile.ZipFile(damaged := io.BytesIO(), "w") as archive:
            for name, content in (members | change).items():
                archive.writestr(name, content)
        with refusal("invalid_model"):
            pnpe.Model.from_bytes(damaged.getvalue())
    with refusal("too_large"):
        pnpe.Model.from_bytes(model.export(), Limits(max_upload_bytes=len(model.export()) + 100))


def test_the_estimators_take_several_columns():
    X, labels = (
        ORDERS.drop(columns=TARGETS),
        pd.DataFrame({"late": ORDERS.late == "yes", "size": ORDERS["size"]}),
    )
    classifier = pnpe.TableClassifier(params={"probability": True, "C": 4}).fit(X, labels)
    predicted = classifier.predict(X)
    assert [each.tolist() for each in classifier.classes_] == [[False, True], ["large", "medium", "small"]]
    assert [each.shape for each in classifier.predict_proba(X)] == [(120, 2), (120, 3)]
    assert classifier.score(X, labels) == (predicted == labels.to_numpy()).all(axis=1).mean() > 0.7
    flags = (ORDERS[["distance", "weight"]] > 0).to_numpy(int)
    flagger = pnpe.TableClassifier(recipe="plain").fit(X, flags, np.ones(120))
    assert ((flagger.decision_function(X) > 0) == flagger.predict(X)).all()
    numbers = np.column_stack([ORDERS.cost, ORDERS.distance * 2])
    assert pnpe.TableRegressor(recipe="plain").fit(X, numbers).score(X, numbers) > 0.9
