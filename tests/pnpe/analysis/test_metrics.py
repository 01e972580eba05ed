"""Metrics that cannot flatter."""

import json

import numpy as np
import pytest
from sklearn import metrics as peer

from pnpe import summary
from pnpe.analysis import classification, regression
from pnpe.analysis.curves import Curve
from pnpe.analysis.ranking import ranking
from pnpe.analysis.thresholds import best_f1, cut_warnings
from pnpe.analysis.verdict import judge
from pnpe.scoring.predictor import Outputs
from tests.pnpe.helpers import train
from tests.pnpe.samples import normal, patients, rare_events


def test_ranking_agrees_with_scikit_learn_on_ties():
    random = np.random.default_rng(0)
    wanted = random.random(500) < 0.2
    scores = (random.normal(size=500) + wanted).round(1)
    expected = peer.roc_auc_score(wanted, scores), peer.average_precision_score(wanted, scores)
    assert ranking(wanted, scores) == pytest.approx(expected)


@pytest.mark.parametrize("labels", [("no", "yes"), ("normal", "fraud")], ids=["second", "first"])
def test_a_rare_class_leads_with_what_a_constant_cannot_earn(labels):
    model = train(rare_events(labels=labels), target="y", params={"class_weight": "balanced"})
    validation, held_out, rare = model.metrics.validation, model.held_out, model.classes.index(labels[1])
    wanted, scores = held_out.truth == rare, held_out.scored.outputs.scores * (1 if rare else -1)
    assert validation.rare_class == labels[1]
    assert validation.average_precision == pytest.approx(peer.average_precision_score(wanted, scores))
    assert [(each.metric, each.value) for each in validation.headline] == [
        ("roc_auc", pytest.approx(peer.roc_auc_score(wanted, scores))),
        ("average_precision", validation.average_precision),
        ("recall", validation.per_class[rare].recall),
    ]
    assert model.metrics.beats_baseline
    facts = summary.facts(model.describe())
    assert facts["Score"].startswith("ROC AUC")
    assert repr(labels[1]) in facts["Score"]
    assert facts["Baseline"].startswith(f"ROC AUC 0.500, average precision {wanted.mean():.3f}, recall 0.0%")
    assert "accuracy" not in repr(model)
    assert "95% range" in repr(model)


def test_other_tasks_lead_with_their_usual_scores(flower_model, house_model, customer_model):
    leads = [
        [each.metric for each in model.metrics.validation.headline]
        for model in (flower_model, customer_model, house_model)
    ]
    assert leads == [["accuracy", "balanced_accuracy"], ["accuracy", "roc_auc"], ["r2", "mae"]]
    assert all(model.metrics.beats_baseline for model in (flower_model, house_model))
    truth = np.repeat([0, 1, 2], [90, 5, 5])
    uneven = classification.evaluate(truth, Outputs(0 * truth, np.zeros((100, 3)), None), list("abc"))
    assert (uneven.headline[0].metric, uneven.headline[0].value) == (
        "balanced_accuracy",
        pytest.approx(1 / 3),
    )


def two_classes(share):
    def measure(rows, random):
        truth = (np.arange(rows) < share * rows).astype(int)
        scores = random.normal(1.5 * truth - 0.75)
        return classification.evaluate(truth, Outputs((scores > 0).astype(int), scores, None), [0, 1])

    return measure


def numbers(rows, random):
    predicted = random.normal(size=rows)
    return regression.evaluate(predicted + random.normal(0, 0.7, rows), predicted)


@pytest.mark.parametrize(
    ("measure", "rows"), [(two_classes(0.5), 40), (two_classes(0.1), 200), (numbers, 50)]
)
def test_the_intervals_hold_the_score_of_many_rows(measure, rows):
    random = np.random.default_rng(0)
    true = np.array([each.value for each in measure(100_000, random).headline])
    ends = np.array([[(each.low, each.high) for each in measure(rows, random).headline] for _ in range(200)])
    covered = ((ends[:, :, 0] <= true) & (true <= ends[:, :, 1])).mean(axis=0)
    assert ((covered > 0.89) & (covered < 1)).all(), covered


def test_a_perfect_score_on_few_rows_is_unsure():
    truth = np.arange(6) % 2
    for score in classification.evaluate(truth, Outputs(truth, truth - 0.5, None), [0, 1]).headline:
        assert score.low < 0.7 < score.value == score.high == 1


@pytest.mark.parametrize("kind", ["two", "many", "number"])
def test_a_model_of_noise_says_so_first(kind):
    for seed in range(3):
        frame, random = normal(400, "abc", seed)
        y = (
            random.normal(size=400)
            if kind == "number"
            else random.integers(2 if kind == "two" else 4, size=400)
        )
        model = train(frame.assign(y=y, constant=1), target="y")
        assert model.metrics.beats_baseline is False
        assert model.warnings[0].startswith("This model does not beat its baseline")
        assert "does not beat" in repr(model).splitlines()[1]


def test_a_luckier_constant_does_not_beat_the_mean():
    truth = np.random.default_rng(0).normal(size=800)
    lucky = regression.evaluate(truth, np.full(800, truth.mean()))
    assert judge(lucky, regression.baseline(truth, truth.mean() + 0.1)).beats_baseline is False
    shifted = regression.evaluate(truth, truth + 1.5)
    assert judge(shifted, regression.baseline(truth, 3)).beats_baseline


def test_a_model_that_ranks_but_never_flags_says_so():
    frame = patients().assign(marker=lambda rows: rows.marker + 3 * (rows.state == "ill"))
    model = train(frame, target="state", params={"C": 1e-3})
    assert (model.metrics.validation.roc_auc > 0.8, model.metrics.beats_baseline) == (True, False)
    assert "`threshold`" in model.warnings[0]


def test_an_earlier_releases_report_shows_what_it_did(flower_model):
    report = flower_model.describe()
    for name in ("headline", "rare_class", "average_precision", "confusions"):
        del report.metrics.validation[name]
    del report.metrics["beats_baseline"]
    facts = summary.facts(json.loads(type(flower_model.report).model_validate(report).model_dump_json()))
    assert facts["Score"] == f"accuracy {report.metrics.validation.accuracy:.1%} on 30 held-out rows"
    assert facts["Baseline"] == "accuracy 33.3% by always answering 'setosa'"


def test_the_metrics_of_a_thousand_classes_are_small():
    truth = np.arange(2000) % 1000
    predicted = np.where(truth == 7, 8, truth)
    measured = classification.evaluate(
        truth, Outputs(predicted, np.eye(1000)[predicted], None), list(range(1000))
    )
    assert len(measured.model_dump_json()) < 100_000
    assert [tuple(dict(each).values()) for each in measured.confusions] == [(7, 8, 2)]
    assert (measured.confusion_matrix, measured.per_class[8].precision) == ([], 0.5)


@pytest.mark.parametrize("rare", [0, 1])
def test_the_cut_for_a_rare_class_has_the_best_f1(rare):
    random = np.random.default_rng(0)
    chance = random.beta(0.4, 5, 3000).round(2)
    wanted, weights = random.random(3000) < chance, random.integers(3, size=3000).astype(float)
    codes, probabilities = np.where(wanted, rare, 1 - rare), chance if rare else 1 - chance
    cut = best_f1(Curve.of(rare, codes, probabilities, weights), ["a", "b"])
    flagged = (probabilities >= cut.threshold) == rare
    precision, recall, _ = peer.precision_recall_curve(wanted, chance, sample_weight=weights)
    best = (2 * precision * recall / (precision + recall).clip(1e-9)).max()
    assert peer.f1_score(wanted, flagged, sample_weight=weights) == pytest.approx(best)
    assert cut.recall == pytest.approx(peer.recall_score(wanted, flagged, sample_weight=weights))
    assert np.abs(probabilities[weights > 0] - cut.threshold).min() > 1e-3
    assert f"{'ab'[rare]!r} is rare" in cut_warnings(cut, ["a", "b"])[0]
    assert best_f1(Curve.of(1, np.arange(100) % 2, random.random(100), np.ones(100)), ["a", "b"]) is None
