import numpy as np
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from pnpe_core import SVC, SVR, OneClassSVM
from tests.pnpe_core.reference import blobs, curved, overlapping

EXACT = {"gamma": 0.3, "tol": 1e-8}
EVERY_TASK = pytest.mark.parametrize(
    ("kind", "data"),
    [(SVC, overlapping(200)), (SVC, blobs(200, 3)), (SVR, curved(200)), (OneClassSVM, curved(200))],
    ids=["two classes", "three classes", "regression", "novelty"],
)


def assert_same_model(one, other, X):
    np.testing.assert_allclose(one.outputs(X).scores, other.outputs(X).scores, atol=1e-3)


@EVERY_TASK
def test_weight_two_is_the_row_twice(kind, data):
    X, y = data
    counts = np.arange(len(y)) % 3 // 2 + 1
    repeated = kind(**EXACT).fit(np.repeat(X, counts, axis=0), np.repeat(y, counts))
    assert_same_model(kind(**EXACT).fit(X, y, sample_weight=counts), repeated, X)


@EVERY_TASK
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_weight_zero_is_no_row(kind, data, form):
    X, y = data
    kept = np.flatnonzero(np.arange(len(y)) % 4)
    weighted = kind(**EXACT).fit(form(X), y, sample_weight=np.isin(np.arange(len(y)), kept))
    without = kind(**EXACT).fit(form(X[kept]), y[kept])
    assert_same_model(weighted, without, X)
    np.testing.assert_array_equal(weighted.support_, kept[without.support_])


@EVERY_TASK
def test_a_negative_weight_is_an_error(kind, data):
    with pytest.raises(ValueError, match="negative"):
        kind().fit(*data, sample_weight=np.r_[-1.0, np.ones(199)])


@pytest.mark.parametrize("absent", [0, 1, 3])
@pytest.mark.parametrize("decision", ["score", "probability"])
def test_a_class_with_no_weight_keeps_its_column_and_is_never_predicted(absent, decision):
    X, y = blobs(200, 4)
    model = SVC(probability=True, decision=decision, **EXACT).fit(X, y, sample_weight=y != absent)
    without = SVC(probability=True, decision=decision, **EXACT).fit(X[y != absent], y[y != absent])
    assert model.classes_.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(model.predict(X), without.predict(X))
    np.testing.assert_allclose(
        np.delete(model.predict_proba(X), absent, 1), without.predict_proba(X), atol=1e-3
    )


@pytest.mark.parametrize("rows", range(2, 11))
def test_probabilities_rise_with_the_score_on_a_few_rows(rows):
    probe = np.random.default_rng(0).normal(size=(50, 2))
    for seed in range(8):
        X = np.random.default_rng(seed).normal(size=(rows, 2))
        model = SVC(probability=True).fit(X, np.arange(rows) % 2 if seed % 2 else np.arange(rows) == 0)
        in_order = model.predict_proba(probe)[np.argsort(model.decision_function(probe)), 1]
        assert (np.diff(in_order) >= 0).all()
        assert in_order[-1] > in_order[0]


@pytest.mark.parametrize("C", [0.01, 1, 1000])
@pytest.mark.parametrize("data", [overlapping(5000), blobs(3000, 4)], ids=["two", "four"])
def test_probabilities_are_as_good_as_those_of_separate_folds(data, C):
    X, y = data
    train, test = slice(len(y) // 2), slice(len(y) // 2, None)
    ours = SVC(C=C, probability=True).fit(X[train], y[train]).predict_proba(X[test])
    theirs = CalibratedClassifierCV(SVC(C=C), ensemble=False).fit(X[train], y[train]).predict_proba(X[test])
    np.testing.assert_allclose(ours.sum(axis=1), 1)
    assert log_loss(y[test], ours) <= 1.03 * log_loss(y[test], theirs)


@pytest.mark.parametrize("rows", [300, 2500])
def test_a_model_that_memorises_noise_is_not_confident(rows):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(rows, 10)), random.integers(2, size=rows)
    model = SVC(C=100, gamma=0.3, probability=True).fit(X, y)
    assert model.score(X, y) > 0.99
    assert np.abs(model.predict_proba(random.normal(size=(200, 10))) - 0.5).max() < 0.15


def test_labels_follow_the_score_unless_told_otherwise():
    X, y = overlapping(600)
    params = {"class_weight": {1: 8}, "probability": True}
    plain, by_score = SVC(class_weight={1: 8}).fit(X, y), SVC(**params).fit(X, y)
    by_chance = SVC(decision="probability", **params).fit(X, y)
    likeliest = by_score.predict_proba(X).argmax(axis=1)
    np.testing.assert_array_equal(by_score.predict(X), plain.predict(X))
    assert (by_score.predict(X) != likeliest).any()
    np.testing.assert_array_equal(by_chance.predict(X), likeliest)
    assert not hasattr(plain, "predict_proba")


@pytest.mark.parametrize(("positive", "column"), [(None, 1), ("no", 0), ("yes", 1)])
def test_a_threshold_cuts_the_probability_of_the_positive_class(positive, column):
    X, y = overlapping(300)
    model = SVC(threshold=0.8, positive_class=positive).fit(X, np.array(["no", "yes"])[y])
    is_positive = model.predict(X) == model.classes_[column]
    np.testing.assert_array_equal(is_positive, model.predict_proba(X)[:, column] >= 0.8)
    assert 0 < is_positive.mean() < 0.5


@pytest.mark.parametrize(
    ("params", "classes", "cause"),
    [
        ({"threshold": 0.5}, 3, "two classes"),
        ({"positive_class": 5}, 2, "classes are"),
        ({"threshold": 1}, 2, "between"),
    ],
)
def test_a_threshold_that_cannot_apply_is_refused(params, classes, cause):
    with pytest.raises(ValueError, match=cause):
        SVC(**params).fit(*blobs(30, classes))


def test_calibration_that_is_cut_short_says_so():
    with pytest.warns(ConvergenceWarning, match="Calibration was cut short"):
        model = SVC(probability=True).fit(
            *overlapping(3000), callback=lambda step: step.stage == "calibration"
        )
    assert model.certificate_.proved
