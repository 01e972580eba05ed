"""NuSVC and NuSVR against LIBSVM, with the objectives worked out again from the fitted attributes."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_iris, make_classification, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels

from pnpe_core import InputError, NuSVC, NuSVR, dump_model, load_model


def problem(seed, rows, regression):
    """With weights, and with some rows twice."""
    random = np.random.default_rng(seed)
    X, y = (
        make_friedman1(rows, 6, noise=1, random_state=seed)
        if regression
        else make_classification(rows, 6, flip_y=0.05, random_state=seed)
    )
    X[:5], y[:5] = X[5:10], y[5:10]
    return X, y, random.uniform(0.5, 2, rows) if seed % 2 else np.ones(rows)


def squared_norm(model, kernel):
    beta = model.dual_coef_[0]
    return (
        beta @ pairwise_kernels(model.support_vectors_, metric=kernel, filter_params=True, gamma=0.2) @ beta
    )


CASES = [
    (0, 200, "rbf", 0.5),
    (1, 300, "rbf", 0.15),
    (2, 150, "linear", 0.6),
    (3, 2500, "rbf", 0.4),
    (5, 60, "rbf", 0.8),
]


@pytest.mark.parametrize(("seed", "rows", "kernel", "nu"), CASES)
def test_a_classifier_reaches_libsvms_objective(seed, rows, kernel, nu):
    X, y, weights = problem(seed, rows, regression=False)
    ours = NuSVC(nu=nu, kernel=kernel, gamma=0.2).fit(X, y, weights)
    theirs = svm.NuSVC(nu=nu, kernel=kernel, gamma=0.2, tol=1e-6).fit(X, y, weights)
    norm, certificate = nu * weights.sum(), ours.certificate_
    margin, their_margin = (norm / np.abs(each.dual_coef_).sum() for each in (ours, theirs))
    loss = weights @ np.maximum(1 - (2 * y - 1) * ours.decision_function(X), 0)
    assert certificate.primal == pytest.approx(
        margin**2 * squared_norm(ours, kernel) / 2 + margin * (loss - norm)
    )
    assert (margin * np.abs(ours.dual_coef_[0]) <= weights[ours.support_] * (1 + 1e-9)).all()
    optimum = -(their_margin**2) * squared_norm(theirs, kernel) / 2
    assert certificate.dual - 1e-5 * abs(optimum) <= optimum <= certificate.primal + 1e-5 * abs(optimum)
    assert (certificate.proved, certificate.gap <= 1e-3) == (True, True)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.1)


@pytest.mark.parametrize(("seed", "rows", "kernel", "nu"), [*CASES, (4, 100, "rbf", 1.0)])
def test_a_regressor_reaches_libsvms_objective(seed, rows, kernel, nu):
    X, y, weights = problem(seed, rows, regression=True)
    ours = NuSVR(nu=nu, C=10, kernel=kernel, gamma=0.2).fit(X, y, weights)
    theirs = svm.NuSVR(nu=nu, C=10, kernel=kernel, gamma=0.2, tol=1e-6).fit(X, y, weights)
    errors, certificate = np.abs(y - ours.predict(X)), ours.certificate_
    loss = min(nu * weights.sum() * tube + weights @ np.maximum(errors - tube, 0) for tube in [0, *errors])
    assert certificate.primal == pytest.approx(squared_norm(ours, kernel) / 2 + 10 * loss)
    optimum = theirs.dual_coef_[0] @ y[theirs.support_] - squared_norm(theirs, kernel) / 2
    assert certificate.dual * (1 - 1e-6) <= optimum <= certificate.primal * (1 + 1e-6)
    assert (certificate.proved, certificate.gap <= 1e-3) == (True, True)


def test_many_classes_with_probabilities_sparse_rows_and_a_file():
    X, y = load_iris(return_X_y=True)
    ours = NuSVC(nu=0.33, gamma=0.3, probability=True, tol=1e-6).fit(sparse.csr_matrix(X), y)
    theirs = svm.NuSVC(nu=0.33, gamma=0.3, tol=1e-8, decision_function_shape="ovo").fit(X, y)
    loaded = load_model(dump_model(ours.set_params(decision_function_shape="ovo")))
    np.testing.assert_allclose(loaded.decision_function(X), theirs.decision_function(X), atol=5e-3)
    assert (loaded.predict_proba(X).argmax(axis=1) == y).mean() > 0.95


def test_what_nu_cannot_do_is_said():
    X, y = make_classification(200, 4, flip_y=0.5, weights=[0.9], random_state=0)
    with pytest.raises(InputError, match="nu is infeasible"):
        NuSVC(nu=0.9).fit(X, y)
    with pytest.warns(ConvergenceWarning):  # the classes overlap by more than nu, so no margin is left
        assert not NuSVC(nu=0.05, kernel="linear").fit(X, y).certificate_.proved
    assert NuSVR().fit(X, np.full(200, 3.0)).predict(X[:1]) == [3]


@pytest.mark.parametrize("kind", [NuSVC, NuSVR])
def test_a_stopped_fit_has_a_true_certificate(kind):
    X, y, _ = problem(0, 2500, regression=kind is NuSVR)
    best = kind().fit(X, y).certificate_
    with pytest.warns(ConvergenceWarning):
        stopped = kind().fit(X, y, callback=lambda report: True).certificate_
    assert stopped.dual <= best.primal
    assert best.dual <= stopped.primal
