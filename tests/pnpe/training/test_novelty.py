import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import pnpe
from tests.pnpe.helpers import column, held_out_rows, refusal, scores, table, train
from tests.pnpe.samples import houses, normal, patients

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")


@pytest.fixture(scope="module")
def model():
    return train(patients(), task="novelty", target="state", params={"nu": 0.1})


def test_a_far_row_is_novel(model):
    assert (model.classes, model.features) == ([-1, 1], ["marker", "luck"])
    assert "'state' was left out" in model.warnings[0]
    rows = [[0.3, 0.5], [9, 0.5]]
    assert model.predict(rows).tolist() == [1, -1]
    assert scores(model, rows)[0] > 0 > scores(model, rows)[1]
    assert model.predict(table("marker,luck\n0.3,0.5\n9,0.5\n")).tolist() == [1, -1]


def test_the_metrics_count_the_flagged_rows(model):
    metrics = model.metrics.validation
    assert metrics.novel_share == np.mean(column(held_out_rows(model), "prediction") == -1)
    assert sum(metrics.score_histogram.counts) == metrics.rows == 60
    assert (model.metrics.baseline, model.metrics.importance) == (None, None)


def test_an_evaluation_needs_no_labels(model):
    fresh = patients(seed=1).drop(columns="state")
    assert model.evaluate(fresh).novel_share == pytest.approx(0.1, abs=0.07)
    assert model.evaluate(fresh.assign(marker=fresh.marker + 10)).novel_share == 1


def test_a_column_that_never_varied_still_counts():
    model = train(patients().drop(columns="state").assign(alarms=0), task="novelty", params={"nu": 0.1})
    assert model.predict([[0.3, 0.2, 0], [0.3, 0.2, 5]]).tolist() == [1, -1]


def test_libsvm_labels_are_left_out():
    text = "".join(f"1 1:{row.marker} 2:{row.luck}\n" for row in patients().itertuples())
    model = train(text, task="novelty", params={"nu": 0.1})
    assert model.features == ["1", "2"]
    ordinary = {"1": 0.3, "2": 0.5}
    assert model.predict([ordinary, ordinary | {"7": 50}]).tolist() == [1, -1]


def test_the_stored_request_can_be_sent_again(model):
    assert train(patients(), **model.describe().request).metrics == model.metrics


def machines(labels, rows=400, faults=20, seed=0):
    frame, _ = normal(rows, "abc", seed)
    frame.loc[: faults - 1, "a"] += 5
    return frame.assign(state=np.where(frame.index < faults, labels[1], labels[0]))


@pytest.mark.parametrize("labels", [("fine", "broken"), (0, 1), (1, -1), (True, False)])
def test_labels_judge_the_model(labels):
    model = train(
        machines(labels, faults=0), task="novelty", target="state", params={"nu": 0.05, "gamma": 0.1}
    )
    fresh = machines(labels, faults=240, seed=1)
    metrics = pnpe.Model.from_bytes(model.export()).evaluate(fresh)
    novel, flagged = fresh.index < 240, model.predict(fresh).to_numpy() == -1
    assert metrics.roc_auc == pytest.approx(roc_auc_score(novel, -scores(model, fresh)))
    assert (metrics.recall, metrics.false_alarm_share) == (flagged[novel].mean(), flagged[~novel].mean())
    assert min(metrics.roc_auc, metrics.average_precision, metrics.precision) > 0.9
    assert [each.metric for each in metrics.headline] == ["roc_auc", "average_precision", "recall"]
    assert model.metrics.validation.false_alarm_share == model.metrics.validation.novel_share


def test_held_out_labels_judge_it_too():
    model = train(
        machines(("normal", "fault")), task="novelty", target="state", params={"nu": 0.2, "gamma": 0.02}
    )
    assert (model.metrics.validation.ordinary_label, model.metrics.validation.roc_auc > 0.9) == (
        "normal",
        True,
    )
    rows = held_out_rows(model)
    assert all(
        (row["correct"] == "true") == ((row["state"] == "normal") == (row["prediction"] == "1"))
        for row in rows
    )
    assert "ROC AUC" in repr(model)


@pytest.mark.parametrize("labels", [("normal", "attack"), (0, 1), (1, -1), ("no", "yes")])
def test_labels_may_be_named_only_for_an_evaluation(labels):
    model = train(normal(300, "abc")[0], task="novelty", params={"nu": 0.05, "gamma": 0.1})
    fresh = machines(labels, faults=240, seed=1)
    assert model.evaluate(fresh).roc_auc is None
    assert model.evaluate(fresh, target="state").roc_auc > 0.95


def test_a_target_for_an_evaluation_is_checked(model, house_model):
    for evaluated, target, code in ((model, "stat", "unknown_column"), (model, "luck", "invalid_request")):
        with refusal(code, "`target`"):
            evaluated.evaluate(patients(), target=target)
    with refusal("invalid_request", "'price'"):
        house_model.evaluate(houses(), target="area")


def test_the_bins_below_zero_hold_the_flagged_rows(model):
    metrics = model.evaluate(patients(seed=3))
    edges, counts = (np.array(metrics.score_histogram[name]) for name in ("edges", "counts"))
    assert counts[edges[1:] <= 0].sum() == metrics.novel_rows > 0


def test_classes_of_which_none_is_the_usual_one_are_no_labels():
    frame = normal(90, "ab")[0].assign(kind=list("xyz") * 30)
    assert train(frame, task="novelty", target="kind").metrics.validation.ordinary_label is None
