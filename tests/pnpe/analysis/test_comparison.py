"""A new model beats the live one only on rows that neither was trained on, and by more than luck."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pnpe.analysis import paired
from pnpe.analysis.comparison import compare
from tests.pnpe.helpers import train
from tests.pnpe.samples import normal

TARGETS = {
    "two classes": lambda signal: np.where(signal > 0.5, "yes", "no"),
    "three classes": lambda signal: np.array(["low", "middle", "high"])[np.digitize(signal, [-0.5, 1.5])],
    "numbers": lambda signal: signal.round(3),
}


def rows(kind, seed, count=400, is_shuffled=False):
    frame, random = normal(count, "ab", seed)
    targets = TARGETS[kind]((frame.a + frame.b + random.normal(0, 0.3, count)).to_numpy())
    return frame.assign(y=random.permutation(targets) if is_shuffled else targets)


def fit(frame, **fields):
    return train(frame, **{"target": "y", "params": {"C": 1}} | fields)


def against(new, live, **options):
    return compare({"": new.held_out} if new.held_out else {}, live.predictors, **options)


@pytest.mark.parametrize("kind", TARGETS)
def test_shuffled_labels_never_win_and_a_clearly_better_model_does(kind):
    sound, shuffled = fit(rows(kind, 0)), fit(rows(kind, 0, is_shuffled=True))
    found = [against(fit(rows(kind, seed, is_shuffled=True), refit=False), sound) for seed in range(1, 7)]
    assert not any(each.better for each in found)
    if kind == "numbers":  # to answer the mean does beat a sound model on such labels
        assert all(each.scores[0].low > 0 and "than chance" in each.reason for each in found)
    better = against(fit(rows(kind, 1)), shuffled)
    [score] = better.scores
    assert (better.better, score.rows) == (True, 80)
    assert 0 < score.low < score.new - score.live < score.high
    assert "not clearly better:" in against(fit(rows(kind, 2)), sound).reason


def test_rows_that_either_was_trained_on_are_left_out():
    frame = rows("two classes", 0)
    live, new = fit(frame[:200]), fit(frame, seed=3)
    assert against(new, live).scores[0].rows == (new.held_out.scored.rows >= 200).sum()
    assert against(fit(frame[150:300], test=frame), live).scores[0].rows == 100
    assert "of the 80 held out there are none" in against(new, fit(frame)).reason


def test_the_order_of_the_classes_does_not_matter():
    new, frame = fit(rows("two classes", 1)), rows("two classes", 0)
    first, second = (against(new, fit(frame, positive_class=label)).scores[0] for label in ("yes", "no"))
    assert first.live == pytest.approx(second.live, abs=0.002)


def test_it_says_why_two_models_cannot_be_compared():
    live, frame = fit(rows("two classes", 0)), rows("two classes", 1)
    novelty = {"task": "novelty", "target": None, "params": {}}
    pairs = {
        "No rows were held out": (fit(frame, validation=0), live),
        "classes differ": (fit(rows("three classes", 1)), live),
        "It predicts 'z'": (fit(frame.rename(columns={"y": "z"}), target="z"), live),
        "lacks 'b'": (fit(frame.drop(columns="b")), live),
        "no labels": (fit(frame[["a"]], **novelty), fit(frame[["a"]] + 1, **novelty)),
    }
    for words, pair in pairs.items():
        found = against(*pair)
        assert (found.better, found.scores, words in found.reason) == (False, [], True), found.reason


def test_rows_of_one_group_count_for_less_and_a_time_limit_for_fewer_rows():
    frame = rows("numbers", 1, 100)
    copies = (
        frame.loc[frame.index.repeat(10)]
        .assign(a=lambda each: each.a + np.arange(1000) / 1e6)
        .reset_index(names="unit")
    )
    new, live = fit(copies, split={"group": "unit"}), fit(rows("numbers", 0, 30))
    alone, grouped = (against(new, live, group=group).scores[0] for group in (None, "unit"))
    assert grouped.high - grouped.low > 2.5 * (alone.high - alone.low)
    assert against(new, live, seconds=0).scores[0].rows == 64 < alone.rows


def test_the_interval_of_two_areas_covers_their_true_difference():
    random, covered = np.random.default_rng(0), []
    for _ in range(300):
        truth = (np.arange(200) < 40).astype(int)
        shared = truth + random.normal(size=200)
        first, second = (paired.roc_auc(truth, shared + random.normal(0, 0.5, 200)) for _ in range(2))
        covered.append(abs(first.value - second.value) <= paired.margin(first, second, None, 0.05))
    assert 0.92 <= np.mean(covered) <= 0.98
    assert paired.roc_auc(truth, shared.round()).value == pytest.approx(roc_auc_score(truth, shared.round()))
