"""Seeded random problems against LIBSVM and a general QP solver."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC as Libsvm

from benchmarks.checker import Fitted, judge
from pnpe_core import SVC
from tests.pnpe_core.reference import (
    assert_certified,
    blobs,
    gram,
    kernel_params,
    overlapping,
    solve_qp,
    verdict,
)

MODES = ["full", "sample", "none"]


def random_problem(seed, kernel):
    random = np.random.default_rng(seed)
    X, y = overlapping(random.integers(20, 300), random.integers(1, 12), seed, random.random())
    params = {"kernel": kernel, "C": 10 ** random.uniform(-2, 2), "gamma": 10 ** random.uniform(-2, 0)}
    if kernel == "poly":
        params |= {"degree": int(random.integers(1, 4)), "coef0": random.choice([0.0, 1.0])}
    return X, y, params


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("seed", range(12))
def test_reaches_the_optimum_of_libsvm(seed, kernel, mode):
    X, y, params = random_problem(seed, kernel)
    model = SVC(**params, tol=1e-6, pre_extraction=mode).fit(X, y)
    peer = judge(
        Fitted.of(Libsvm(**params, tol=1e-5).fit(X, y)), X, y, model.C, kernel, **kernel_params(model)
    )
    assert_certified(model, X, y)
    assert model.certificate_.proved
    assert model.certificate_.dual == pytest.approx(peer.dual, rel=1e-4)
    assert model.certificate_.dual <= peer.primal * (1 + 1e-12)
    assert (model.certificate_.pair_steps > 0) == (mode == "full")


@pytest.mark.parametrize("seed", range(12))
def test_sigmoid_does_as_well_as_libsvm_and_claims_no_proof(seed):
    X, y = overlapping(200, 5, seed)
    params = {"kernel": "sigmoid", "gamma": 0.02 * (1 + seed % 4), "coef0": -0.5 * (seed % 3)}
    model = SVC(**params).fit(X, y)
    peer = judge(Fitted.of(Libsvm(**params).fit(X, y)), X, y, 1.0, "sigmoid", **kernel_params(model))
    assert_certified(model, X, y)
    assert model.certificate_.dual == pytest.approx(peer.dual, rel=5e-3)
    assert not model.certificate_.proved


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("kernel", "C", "huber"), [("rbf", 10, 0.5), ("linear", 1, 0.1), ("poly", 0.5, 1.0)])
def test_a_fixed_huber_solves_the_qp_with_a_ridge(kernel, C, huber, mode):
    X, y = overlapping(60)
    model = SVC(kernel=kernel, C=C, huber=huber, tol=1e-10, pre_extraction=mode).fit(X, y)
    expected, _ = solve_qp(gram(model, X, X) + huber / C * np.eye(len(y)), y, C)
    beta = np.zeros(len(y))
    beta[model.support_] = model.dual_coef_[0]
    np.testing.assert_allclose(beta, expected, atol=1e-4 * C)
    assert model.certificate_.converged
    assert model.certificate_.gap == pytest.approx(verdict(model, X, y).gap, rel=1e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "params",
    [
        {"C": 1e-3},
        {},
        {"C": 1e3},
        {"C": 1e5, "gamma": 0.01},
        {"gamma": 10},
        {"kernel": "linear"},
        {"kernel": "poly"},
    ],
    ids=str,
)
def test_problems_large_enough_for_samples_and_bands(params, mode):
    X, y = overlapping(3000)
    assert_certified(SVC(**params, pre_extraction=mode).fit(X, y), X, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_sparse_rows_give_the_model_of_dense_ones(kernel):
    X = sparse.random_array((400, 60), density=0.3, rng=0, format="csr")
    y = (X @ np.random.default_rng(0).normal(size=60) > 0).astype(int)
    models = [SVC(kernel=kernel, tol=1e-8).fit(rows, y) for rows in (X, X.toarray())]
    assert_certified(models[0], X, y)
    assert sparse.issparse(models[0].support_vectors_)
    expected = models[1].decision_function(X.toarray())
    for model, rows in ((models[0], X), (models[0], X.toarray()), (models[1], X)):
        np.testing.assert_allclose(model.decision_function(rows), expected, atol=1e-3)


@pytest.mark.parametrize("tol", [1e-2, 1e-4])
def test_the_violation_is_the_worst_breach_of_a_margin(tol):
    X, y = overlapping(800)
    model = SVC(C=10, kernel="poly", coef0=1, tol=tol).fit(X, y)
    alpha = np.zeros(len(y))
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    shortfall = 1 - np.where(y, 1, -1) * model.decision_function(X)
    worst = max(shortfall[alpha < model.C].max(), -shortfall[alpha > 0].min())
    assert model.certificate_.violation == pytest.approx(worst, abs=1e-9)
    assert worst <= min(0.1, 100 * tol)


def test_many_classes_have_the_attributes_of_libsvm():
    X, y = blobs(400, 5)
    model, peer = SVC(tol=1e-9).fit(X, y), Libsvm(tol=1e-7, break_ties=True).fit(X, y)
    assert_certified(model, X, y)
    assert len(model.certificate_.problems) == 10
    np.testing.assert_array_equal(model.support_, peer.support_)
    np.testing.assert_array_equal(model.n_support_, peer.n_support_)
    np.testing.assert_allclose(model.dual_coef_, peer.dual_coef_, atol=2e-3)
    np.testing.assert_allclose(model.intercept_, peer.intercept_, atol=1e-3)
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-3)
    np.testing.assert_array_equal(model.predict(X), peer.predict(X))


def test_a_weight_is_worth_that_many_rows():
    X, y = overlapping(150)
    weights = np.arange(150) % 3
    weighted = SVC(gamma=0.5, tol=1e-8).fit(X, y, sample_weight=weights)
    repeated = SVC(gamma=0.5, tol=1e-8).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_certified(weighted, X, y, weights)
    assert weights[weighted.support_].all()
    np.testing.assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0}])
def test_class_weights_match_libsvm(class_weight):
    X, y = overlapping(200)
    y[:60] = 1
    model, peer = (kind(class_weight=class_weight, tol=1e-8).fit(X, y) for kind in (SVC, Libsvm))
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_mostly_bounded_problem_takes_few_rounds(seed):
    X, y = overlapping(12_000, features=6, seed=seed, noise=1.0)
    reports = []
    model = SVC(C=100, gamma=0.05).fit(X, y, callback=reports.append)
    assert_certified(model, X, y)
    assert len({report.dual for report in reports if report.stage == "newton"}) <= 15


def test_newton_alone_solves_a_wide_huber_where_many_rows_pull_together():
    X, y = overlapping(6000, features=2, noise=0.1)
    certificate = SVC(C=10, gamma=0.2, huber=1.0, pre_extraction="sample").fit(X, y).certificate_
    assert certificate.converged
    assert certificate.newton_steps <= 100
