"""Pairs of classes solved together, and models with many of them."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from pnpe_core import SVC, dump_model, load_model
from pnpe_core.pair_layout import pair_numbers
from pnpe_core.probabilities import LEAST_PAIR_PROBABILITY, Coupling
from pnpe_core.progress import Monitor
from pnpe_core.solvers import choice
from tests.pnpe_core.reference import assert_certified, blobs, gram, overlapping, verdict


def pair_scores(model, X):
    values, owners = gram(model, X, model.support_vectors_), np.repeat(model.classes_, model.n_support_)
    scores = np.tile(model.intercept_, (len(X), 1))
    for label, numbers in enumerate(pair_numbers(len(model.classes_))):
        scores[:, numbers] += values[:, owners == label] @ model.dual_coef_[:, owners == label].T
    return scores


@pytest.mark.parametrize(
    "params", [{}, {"kernel": "linear"}, {"kernel": "laplacian", "C": 30}, {"memory_mb": 2}], ids=str
)
def test_pairs_are_certified_without_the_solver_of_one_problem(params, monkeypatch):
    monkeypatch.setattr(choice, "SOLVERS", ())
    X, y = blobs(700, 14, features=100 if params else 4)
    X, y, weights = np.vstack([X, X[:50]]), np.append(y, y[:50]), np.arange(750) % 3 + 1.0
    model = SVC(**params).fit(X, y, sample_weight=weights)
    assert_certified(model, X, y, weights)
    assert model.certificate_.proved
    assert model.certificate_.primal == pytest.approx(verdict(model, X, y, weights).primal, rel=1e-10)


def test_large_and_stiff_pairs_go_to_the_other_solver():
    X, y = overlapping(3300, 2)
    y[:300] = 2 + np.arange(300) % 3
    assert_certified(SVC(C=1e4, probability=True).fit(X, y), X, y)


def test_threads_change_nothing():
    X, y = blobs(900, 30)
    one, two = (SVC(n_jobs=threads, probability=True).fit(X, y) for threads in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))


def test_pairs_start_from_an_earlier_model():
    X, y = blobs(600, 12)
    earlier = SVC(C=10, gamma=0.3).fit(X[:590], y[:590])
    cold, warm = (SVC(C=10, gamma=0.3).fit(X[5:], y[5:], from_model=start) for start in (None, earlier))
    assert_certified(warm, X[5:], y[5:])
    assert warm.certificate_.pair_steps < 0.6 * cold.certificate_.pair_steps


@pytest.mark.parametrize(("kernel", "features"), [("rbf", 70), ("linear", 3), ("linear", 300)])
@pytest.mark.parametrize("classes", [9, 21])
def test_scores_and_votes_follow_from_the_public_attributes(classes, kernel, features):
    X, y = blobs(10 * classes, classes, features)
    model = SVC(kernel=kernel, probability=True).fit(X, y, sample_weight=y != 4)
    expected = pair_scores(model, X)
    own = expected[:, pair_numbers(classes)] * np.where(
        np.arange(classes - 1) >= np.arange(classes)[:, None], 1, -1
    )
    sums = own.sum(axis=2)
    batch = model.outputs(X)
    np.testing.assert_allclose(
        batch.scores, (own > 0).sum(axis=2) + sums / (3 * (np.abs(sums) + 1)), atol=1e-10
    )
    alone = model.outputs(sparse.csr_array(X[11:12]))
    np.testing.assert_array_equal(alone.scores, batch.scores[11:12])
    np.testing.assert_array_equal(alone.probabilities, batch.probabilities[11:12])
    model.decision_function_shape = "ovo"
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-10)


@pytest.mark.parametrize("spread", [0.1, 3, 100])
@pytest.mark.parametrize(("classes", "accuracy"), [(3, 1e-11), (20, 1e-11), (260, 1e-6)])
def test_probabilities_solve_the_coupling_system(classes, accuracy, spread):
    random, (first, second) = np.random.default_rng(0), np.triu_indices(classes, 1)
    merits = spread * random.normal(size=(classes, 8))
    scores = merits[first] - merits[second] + random.normal(size=(len(first), 8)) * spread / 2
    coupling = Coupling(np.tile([-1.0, 0.0], (len(first), 1)), np.ones(classes, bool))
    coupling.fill(scores.astype(coupling.precision), chances := np.empty((8, classes)))
    for row in range(8):
        beats = np.zeros((classes, classes))
        beats[first, second] = expit(scores[:, row]).clip(LEAST_PAIR_PROBABILITY, 1 - LEAST_PAIR_PROBABILITY)
        beats[second, first] = 1 - beats[first, second]
        shares = np.linalg.solve(1 - beats * beats.T + np.diag((beats**2).sum(axis=0)), np.ones(classes))
        np.testing.assert_allclose(chances[row], shares / shares.sum(), atol=accuracy)


def test_hundreds_of_classes_need_no_array_of_rows_by_pairs_and_no_object_for_each():
    X, y = blobs(600, 300, features=30)
    model = SVC(C=10, probability=True).fit(X, y)
    model.outputs(X[:9])
    tracemalloc.start()
    outputs, peak = model.outputs(X), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6  # the rows' pair scores would take 215 MB
    assert (outputs.predictions == y).all()
    assert model.certificate_.as_dict()["problems"] == []
    stored = dump_model(model)
    assert len(stored) < 130 * len(model.intercept_)
    assert load_model(stored).certificate_.problems[-1] == model.certificate_.problems[44849]


@pytest.mark.parametrize("rows", [24, 3000])
@pytest.mark.parametrize("probability", [False, True])
def test_pairs_that_a_stop_leaves_out_are_usable_and_tell_their_true_gap(rows, probability):
    X, y = blobs(rows, 12, features=10)
    with pytest.warns(ConvergenceWarning, match="max_seconds"):
        model = SVC(max_seconds=1e-9, probability=probability).fit(X, y, sample_weight=y != 3)
    truth = verdict(model, X, y, y != 3)
    assert model.certificate_.primal == pytest.approx(truth.primal, rel=1e-9)
    assert model.certificate_.gap == pytest.approx(truth.gap, rel=1e-6, abs=1e-12)
    assert model.score(X[y != 3], y[y != 3]) > 0.9


@pytest.mark.parametrize("seconds_left", [0.0, np.inf])
def test_a_pass_that_is_overdue_is_abandoned_for_a_model_that_can_be_certified(seconds_left, monkeypatch):
    X, y = overlapping(20_000, noise=1.5)
    reports = []

    def is_overdue(monitor):
        if reports and reports[-1].stage == "newton":
            monitor.stop("max_seconds")
        return monitor.reason is not None

    monkeypatch.setattr(Monitor, "is_overdue", is_overdue)
    monkeypatch.setattr(Monitor, "seconds_to_finish", lambda _: seconds_left)
    monkeypatch.setattr("pnpe_core.solvers.active_set.solver._ALWAYS_AFFORDABLE", 0.0)
    with pytest.warns(ConvergenceWarning, match="max_seconds"):
        model = SVC().fit(X, y, callback=reports.append)
    assert model.certificate_.gap == pytest.approx(verdict(model, X, y).gap, rel=1e-6)
    assert model.score(X, y) > 0.68
    assert (len(model.support_) > 2000) == (seconds_left > 0)
