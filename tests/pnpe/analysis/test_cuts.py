"""Cuts by aim, for one request, and for a trained model."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

import pnpe
from pnpe.analysis.aims import Costs, CostsAim, PrecisionAim, RecallAim, TopAim
from pnpe.analysis.curves import Curve
from pnpe.analysis.thresholds import choose_cut
from tests.app.samples import IRIS, ROOT
from tests.pnpe.helpers import refusal, train, warns_of

COSTS = {"costs": {"false_positive": 1, "false_negative": 9}}


def claims(rows, seed=0, labels=("no", "yes")):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(3), columns=list("abc"))
    is_fraud = random.random(rows) < 1 / (1 + np.exp(3 - 2 * frame.a - frame.b))
    return frame.assign(y=np.where(is_fraud, labels[1], labels[0]))


NEW = claims(5000, seed=1)
FRAUD = NEW.y == "yes"


@pytest.fixture(scope="module", params=["auto", "plain"])
def model(request):
    return train(claims(4000), target="y", recipe=request.param, threshold={"recall": 0.8})


def flagged(model, **options):
    return model.predict(NEW, **options) == "yes"


def test_each_aim_is_met_on_new_rows(model):
    described = model.describe()
    assert (described.request.threshold, described.cut.aim) == ({"recall": 0.8}, "recall")
    assert flagged(model)[FRAUD].mean() == pytest.approx(0.8, abs=0.06)
    assert FRAUD[flagged(model.with_threshold({"precision": 0.7}))].mean() == pytest.approx(0.7, abs=0.07)
    assert flagged(model.with_threshold({"top": 0.1})).mean() == pytest.approx(0.1, abs=0.02)

    def cost(flags):
        return (flags & ~FRAUD).sum() + 9 * (FRAUD & ~flags).sum()

    assert cost(flagged(model.with_threshold(COSTS))) < 0.7 * cost(flagged(model, threshold=0.5))


def test_the_stored_curve_says_what_each_threshold_does(model):
    curve, chances = model.describe().cut_curve, model.predict_proba(NEW).yes
    assert (curve.label, curve.rows, curve.lift[-1]) == ("yes", 4000, 1)
    assert [(chances >= cut).mean() for cut in curve.thresholds] == pytest.approx(curve.flagged, abs=0.06)
    assert np.multiply(curve.lift, curve.flagged) == pytest.approx(curve.recall, abs=1e-3)


def test_a_request_has_its_own_cut(model):
    before = flagged(model)
    assert flagged(model, threshold=0.6).equals((model.predict_proba(NEW).yes >= 0.6).rename("prediction"))
    assert flagged(model).equals(before)


def test_a_new_cut_is_the_model_that_training_with_it_gives():
    first, trained = (train(claims(400), target="y", threshold=each) for each in (0.7, 0.15))
    again = pnpe.Model.from_bytes(pnpe.Model.from_bytes(first.export()).with_threshold(0.15).export())
    assert flagged(again).equals(flagged(trained))
    assert again.metrics.validation == trained.metrics.validation != first.metrics.validation
    assert (again.warnings, first.predictor.svm.threshold) == (trained.warnings, 0.7)
    assert again.describe().request.threshold == 0.15


def test_an_aim_follows_a_rare_class_that_comes_first():
    model = train(claims(800, labels=("ok", "fraud")), target="y", recipe="auto")
    again = model.with_threshold({"recall": 0.9})
    assert (model.classes, again.report.cut.label) == (["fraud", "ok"], "fraud")
    assert (again.predict(NEW) == "fraud")[FRAUD].mean() == pytest.approx(0.9, abs=0.07)
    assert (warns_of(model, "is rare"), again.warnings) == (True, [])


def test_an_aim_that_no_cut_meets_is_told():
    frame = claims(500).assign(a=np.random.default_rng(2).normal(size=500))
    model = train(frame, target="y", threshold={"precision": 0.95})
    assert not model.report.cut.met
    assert warns_of(model, "No cut meets the aim for precision")
    assert not warns_of(model.with_threshold({"top": 0.2}), "No cut")


def test_retraining_meets_the_aim_anew(model):
    again = train(claims(400, seed=3), from_model=model, validation=0)
    assert again.report.cut.aim == "recall"
    assert again.report.cut.threshold != model.report.cut.threshold
    assert not warns_of(again, "was kept")


def test_an_aim_is_met_on_whole_groups():
    """Each customer's rows are nearly one, so a model that saw any of them knows the others."""
    frame = claims(200).assign(customer=[f"c{each}" for each in range(200)]).loc[np.arange(200).repeat(4)]
    frame[["a", "b", "c"]] += np.random.default_rng(0).normal(0, 0.01, (800, 3))
    fields = {"split": {"group": "customer"}, "ignore": ["customer"], "params": {"C": 100, "gamma": 1}}
    model = train(frame, target="y", threshold={"recall": 0.8}, **fields)
    assert model.report.cut.precision < 0.6
    assert flagged(model)[FRAUD].mean() > 0.65


def test_an_aim_is_met_on_later_rows_and_never_on_the_test_set():
    frame, fields = claims(600), {"target": "y", "threshold": {"top": 0.2}}
    timed = train(frame.assign(day=np.arange(600) // 2), split={"time": "day"}, ignore=["day"], **fields)
    assert timed.report.cut_curve.rows == pytest.approx(600 / 2, abs=4)
    first, second = (train(frame, test=claims(200, seed), **fields) for seed in (4, 5))
    assert first.report.cut == second.report.cut


def test_weights_count_as_copies():
    codes, chances = np.array([1, 0, 1, 0, 1]), np.array([0.9, 0.7, 0.5, 0.3, 0.1])
    weights = np.array([1, 3, 2, 1, 0])
    weighted = Curve.of(1, codes, chances, 1e200 * weights)
    copied = Curve.of(1, codes.repeat(weights), chances.repeat(weights), np.ones(7))
    assert np.array(weighted[1:5]) == pytest.approx(np.array(copied[1:5]))
    precision, recall, _ = peer.precision_recall_curve(codes[:4], chances[:4], sample_weight=weights[:4])
    assert np.array(weighted[2:4]) == pytest.approx(np.array([precision, recall])[:, -2::-1])


def test_costs_leave_the_probabilities_own_cut_only_for_a_clearly_cheaper_one():
    random, aim = np.random.default_rng(0), CostsAim(costs=Costs(false_positive=1, false_negative=3))
    chances = random.random(4000)
    codes = 1 * (random.random(4000) < chances)
    true, timid = (Curve.of(1, codes, each, np.ones(4000)) for each in (chances, chances / 4))
    assert aim.meet(true).threshold == 0.25
    assert aim.meet(timid).threshold == pytest.approx(0.25 / 4, abs=0.02)


@pytest.mark.parametrize(
    ("aim", "met"),
    [(RecallAim(recall=1), True), (PrecisionAim(precision=1), False), (TopAim(top=0.1), False)],
)
def test_equal_probabilities_leave_one_cut(aim, met):
    cut = choose_cut(aim, Curve.of(1, np.arange(100) % 2, np.full(100, 0.5), np.ones(100)), ["a", "b"])
    assert (cut.met, cut.flagged, cut.precision) == (met, 1, 0.5)


@pytest.mark.parametrize(
    "threshold",
    [{}, {"recall": 0}, {"recall": 0.8, "top": 0.1}, {"f1": 0.5}, {"costs": {"false_positive": 1}}, "0.2"],
)
def test_a_wrong_aim_is_refused(threshold):
    with refusal("invalid_request", "`threshold`", "one aim"):
        train(claims(50), target="y", threshold=threshold)


def test_a_model_that_cannot_be_cut_says_why():
    with refusal("no_probabilities", "params.probability"):
        train(claims(100), target="y").predict(NEW, threshold=0.2)
    with refusal("invalid_request", "two classes"):
        train(IRIS, target="species").with_threshold(0.2)
    unmeasured = train(claims(100), target="y", threshold=0.5, validation=0)
    assert unmeasured.with_threshold(0.2).report.cut.recall is None
    with refusal("too_few_rows", "as a probability"):
        unmeasured.with_threshold({"top": 0.1})
    earlier = pnpe.Model(replace(unmeasured.predictor, parts={}), unmeasured.report)
    assert flagged(earlier, threshold=0.2).any()
    with refusal("retrain_needed", "another cut"):
        earlier.with_threshold(0.2)


def test_one_of_several_targets_is_cut():
    frame = claims(300).assign(late=lambda frame: frame.b > 0, cost=lambda frame: frame.pop("c"))
    model = train(frame.drop(columns="c", errors="ignore"), target=["y", "late", "cost"], recipe="auto")
    again = pnpe.Model.from_bytes(model.with_threshold({"top": 0.1}, "late").export())
    before, after = model.predict(NEW), again.predict(NEW)
    assert after.late.mean() == pytest.approx(0.1, abs=0.05)
    assert after[["y", "cost"]].equals(before[["y", "cost"]])
    assert again.describe().request.by_target["late"]["threshold"] == {"top": 0.1}
    assert [each.report.cut.threshold for each in list(model.with_threshold(0.3).targets.values())[:2]] == [
        0.3
    ] * 2
    assert list(model.predict_interval(NEW[:2])["cost"]) == ["low", "high"]
    with refusal("invalid_request", "'cost'", "two classes"):
        model.with_threshold(0.3, "cost")


def test_the_manuals_example():
    names = {}
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/decisions.md").read_text(), re.DOTALL)[0], names)
    assert names["model"].report.cut.recall >= 0.98
    assert names["stricter"].report.cut.precision >= 0.99
