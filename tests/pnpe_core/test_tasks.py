"""Regression and novelty detection reach LIBSVM's optimum, and their certificates are true."""

import json

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from pnpe_core import SVR, OneClassSVM
from tests.pnpe_core.reference import assert_one_problem_certified, curved, one_problem_verdict

KERNELS = [{"kernel": "rbf"}, {"kernel": "linear"}, {"kernel": "poly", "degree": 2, "coef0": 1.0}]


@pytest.mark.parametrize("params", KERNELS, ids=lambda params: params["kernel"])
@pytest.mark.parametrize("epsilon", [0.0, 0.001, 0.3])
def test_regression_predicts_as_libsvm_does(params, epsilon):
    X, y = curved(300)
    ours = SVR(C=3, epsilon=epsilon, tol=1e-8, **params).fit(X, y)
    theirs = svm.SVR(C=3, epsilon=epsilon, tol=1e-6, **params).fit(X, y)
    assert_one_problem_certified(ours, X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=2e-3)
    assert (ours.dual_coef_.ndim, ours.intercept_.shape, ours.n_support_.shape) == (2, (1,), (1,))


@pytest.mark.parametrize(
    ("mode", "C"), [("full", 1e-3), ("full", 1), ("full", 1e3), ("sample", 1e-3), ("sample", 10), ("none", 1)]
)
def test_regression_certifies_through_samples(mode, C):
    X, y = curved(2500)
    assert_one_problem_certified(SVR(C=C, pre_extraction=mode).fit(X, y), X, y)


@pytest.mark.parametrize(("scale", "offset"), [(1e5, 3e5), (1e-6, 0), (1, 1e9)])
def test_regression_follows_the_units_of_its_target(scale, offset):
    X, y = curved(400)
    plain = SVR(tol=1e-6).fit(X, y)
    moved = SVR(C=scale, epsilon=0.1 * scale, tol=1e-6).fit(X, scale * y + offset)
    assert moved.certificate_.proved
    np.testing.assert_allclose((moved.predict(X) - offset) / scale, plain.predict(X), atol=2e-3)


def test_one_wild_target_does_not_excuse_a_poor_model():
    X, y = curved(500)
    y[7] = 999999
    ours, exact = SVR(C=10).fit(X, y), svm.SVR(C=10, tol=1e-6).fit(X, y)
    assert_one_problem_certified(ours, X, y)
    assert np.abs(ours.predict(X) - exact.predict(X)).max() < 0.05


@pytest.mark.parametrize(
    "y", [np.full(50, 7.0), np.linspace(6.95, 7.05, 50)], ids=["constant", "in the tube"]
)
def test_regression_may_need_no_support_vector(y):
    X = curved(50)[0]
    model = SVR().fit(X, y)
    assert model.certificate_.proved
    assert len(model.support_) == 0
    np.testing.assert_allclose(model.predict(X), 7.0)
    np.testing.assert_allclose(model.predict(X[:1]), 7.0)


def test_repeated_rows_with_other_targets():
    X, y = curved(3000)
    X, y = X.round()[:, :2], y.round()
    assert_one_problem_certified(SVR(C=10).fit(X, y), X, y)


@pytest.mark.parametrize("params", KERNELS, ids=lambda params: params["kernel"])
@pytest.mark.parametrize("nu", [0.02, 0.5])
def test_novelty_scores_as_libsvm_does(params, nu):
    X = curved(400)[0] + 2
    ours = OneClassSVM(nu=nu, tol=1e-8, **params).fit(X)
    theirs = svm.OneClassSVM(nu=nu, tol=1e-7, **params).fit(X)
    assert_one_problem_certified(ours, X)
    np.testing.assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=1e-3 * theirs.offset_[0])
    np.testing.assert_allclose(ours.offset_, theirs.offset_, rtol=1e-3)


@pytest.mark.parametrize("mode", ["full", "sample", "none"])
@pytest.mark.parametrize("nu", [0.001, 0.1, 0.9])
def test_about_nu_of_the_rows_are_novel(mode, nu):
    X = curved(4000)[0]
    model = OneClassSVM(nu=nu, gamma=0.1, pre_extraction=mode).fit(X)
    assert_one_problem_certified(model, X)
    assert np.mean(model.predict(X) == -1) == pytest.approx(nu, abs=0.01)
    assert model.predict(np.full((1, 4), 9.0)).tolist() == [-1]


@pytest.mark.parametrize(
    ("X", "params"),
    [
        (curved(300)[0], {"nu": 1.0}),
        (curved(300)[0], {"kernel": "linear"}),  # centred, so the optimum is 0
        (np.ones((30, 2)), {}),
        (np.zeros((30, 2)), {"kernel": "linear"}),
        (np.ones((1, 2)), {}),
    ],
)
def test_degenerate_novelty_problems_converge(X, params):
    model = OneClassSVM(**params).fit(X)
    assert json.loads(json.dumps(model.certificate_.as_dict(), allow_nan=False))["converged"] is True
    assert model.dual_coef_.sum() == pytest.approx(model.nu * len(X))
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize("kind", [SVR, OneClassSVM])
def test_sparse_rows_give_the_same_model(kind):
    X, y = curved(300)
    X[np.abs(X) < 1] = 0
    dense, thin = (kind(gamma=0.3, tol=1e-8).fit(rows, y) for rows in (X, sparse.csr_matrix(X)))
    np.testing.assert_allclose(thin.outputs(X).scores, dense.outputs(X).scores, atol=1e-3)


@pytest.mark.parametrize("kind", [SVR, OneClassSVM])
def test_a_stopped_fit_tells_its_true_gap(kind):
    X, y = curved(8000)
    with pytest.warns(ConvergenceWarning, match="max_seconds"):
        model = kind(max_seconds=1e-9).fit(X, y)
    assert model.certificate_.gap == pytest.approx(one_problem_verdict(model, X, y).gap, rel=1e-3)


@pytest.mark.parametrize(
    ("model", "cause"), [(SVR(epsilon=-1), "epsilon"), (OneClassSVM(nu=0), "nu"), (OneClassSVM(nu=1.5), "nu")]
)
def test_bad_parameters_are_named(model, cause):
    with pytest.raises(ValueError, match=f"parameter {cause} "):
        model.fit(*curved(20))


def test_a_regression_that_is_stopped_at_a_sample_is_not_flattened():
    X, y = curved(30_000)
    with pytest.warns(ConvergenceWarning, match="callback"):
        model = SVR().fit(X, y, callback=lambda report: True)
    assert model.score(X, y) > 0.85
