"""Inputs of the kinds that hang, crash or mislead SVM trainers."""

import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC as Libsvm

from pnpe_core import SVC
from tests.pnpe_core.reference import assert_certified, blobs, gram, overlapping, solve_qp

pytestmark = pytest.mark.filterwarnings("error")


def assert_ends(model, X, y):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y)
    warned = [warning for warning in caught if warning.category is ConvergenceWarning]
    assert model.certificate_.converged != bool(warned)
    assert all("Scale the features" in str(warning.message) for warning in warned)
    assert np.isfinite(model.decision_function(X)).all()


def exact_gap(model, X, y):
    """From the differences of the rows, which no large value can make cancel."""
    signs, beta = np.where(y > 0, 1, -1), model.dual_coef_[0]
    scores = gram(model, X, model.support_vectors_) @ beta
    half_norm = beta @ scores[model.support_] / 2
    primal = half_norm + model.C * np.maximum(0, 1 - signs * (scores + model.intercept_)).sum()
    return 1 - (np.abs(beta).sum() - half_norm) / primal


def test_two_unscaled_rows_under_a_polynomial():
    assert_ends(SVC(kernel="poly", degree=2, gamma=0.5), np.array([[1.0, 99999], [2, 99999]]), [0, 1])


def test_iris_under_a_steep_polynomial():
    X, y = load_iris(return_X_y=True)
    model = SVC(kernel="poly", degree=7, gamma=4178.386, C=0.6653)
    assert_ends(model, X, y)
    assert model.score(X, y) > 0.9


def test_a_kernel_of_rank_one():
    X, y = overlapping(300, 1, noise=2)
    assert_certified(SVC(kernel="poly", degree=4, C=100).fit(X, y), X, y)


def test_overflow_is_named():
    X, y = overlapping(50)
    with pytest.raises(ValueError, match=r"overflows.*Scale the features"):
        SVC(kernel="poly", degree=30, gamma=1).fit(X + 100, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("apart", [0, 1e-9])
@pytest.mark.parametrize("C", [1, 1e3, 1e6])
def test_equal_rows_with_opposite_labels(C, apart, kernel):
    X, y = overlapping(100)
    X, y = np.vstack([X, X[:60] + apart]), np.append(y, 1 - y[:60])
    assert_certified(SVC(C=C, kernel=kernel).fit(X, y), X, y)


def test_contradictions_at_a_huge_c_do_not_spoil_the_other_rows():
    X, y = overlapping(500, noise=0)
    X, y = np.vstack([X, X[:4]]), np.append(y, 1 - y[:4])
    model, exact = (SVC(C=1e6, tol=tol).fit(X, y) for tol in (1e-3, 1e-7))
    assert_certified(exact, X, y)
    np.testing.assert_array_equal(model.predict(X[4:500]), exact.predict(X[4:500]))
    np.testing.assert_array_equal(model.predict(X[4:500]), y[4:500])


@pytest.mark.parametrize("rows", [300, 5000])
def test_unscaled_features_under_the_linear_kernel(rows):
    X, y = overlapping(rows, 5, noise=1.5)
    X = X * [1, 1000, 50, 0.01, 300] + [0, 5000, -200, 1, 0]
    assert_certified(SVC(kernel="linear", C=25).fit(X, y), X, y)


def test_a_huge_c_predicts_as_a_general_solver_does():
    X, y = overlapping(80, 2)
    model = SVC(C=1e5).fit(X, y)
    assert_certified(model, X, y)
    assert model.certificate_.dual >= solve_qp(gram(model, X, X), y, 1e5)[1] * (1 - 1e-3)
    X, y = overlapping(2500, 2)
    model, exact = (SVC(C=1e5, tol=tol).fit(X[:2000], y[:2000]) for tol in (1e-3, 1e-6))
    assert_certified(exact, X[:2000], y[:2000])
    assert (model.predict(X[2000:]) == exact.predict(X[2000:])).mean() >= 0.99


def test_a_large_offset_changes_nothing():
    X, y = overlapping(400)
    X = np.round(100 * X)
    plain, shifted = (SVC(gamma=2e-5, tol=1e-8).fit(rows, y) for rows in (X, X + 1.7e9))
    np.testing.assert_allclose(shifted.decision_function(X + 1.7e9), plain.decision_function(X), atol=1e-3)
    X[:, 0] += 1.7e9
    with pytest.warns(UserWarning, match="columns' means"):
        model = SVC().fit(X, y)
    assert model.gamma_ == pytest.approx(1 / (4 * X.var()))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("value", "cells"), [(1e5, 1), (-9999, 300), (1e200, 2)])
def test_wild_cells_keep_the_certificate_true(value, cells, layout):
    X, y = overlapping(2000)
    X[:cells, 1] = value
    model = SVC(C=10, gamma=0.5).fit(layout(X), y)
    assert model.certificate_.converged
    if sparse.issparse(model.dual_coef_):
        model.dual_coef_, model.support_vectors_ = (
            model.dual_coef_.toarray(),
            model.support_vectors_.toarray(),
        )
    assert exact_gap(model, X, y) <= 1e-3


def test_equal_rows_are_solved_once():
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (40_000, 3)).astype(float)
    y = (X.sum(axis=1) + random.normal(size=len(X)) > 1.5).astype(int)
    model = SVC().fit(X, y)
    assert model.certificate_.converged
    assert model.certificate_.kernel_evaluations < 10_000
    assert_certified(SVC().fit(X[:3000], y[:3000]), X[:3000], y[:3000])


def peak_megabytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("gamma", [3, 1000])
def test_more_free_rows_than_the_budget_can_hold(gamma):
    X, y = overlapping(6000, 5)
    model = SVC(gamma=gamma, C=10, memory_mb=16).fit(X, y)
    assert peak_megabytes(lambda: model.fit(X, y)) < 16
    assert len(model.support_) > 4000
    assert_certified(model, X, y)


def test_constant_columns_predict_the_larger_class():
    X, y = np.full((30, 3), 0.1), np.arange(30) % 3 > 0
    assert SVC().fit(X, y).predict(X).all()


@pytest.mark.parametrize("positives", [2, 8])
def test_a_rare_class_is_not_lost(positives):
    X, _ = overlapping(50_000)
    y = (np.arange(len(X)) < positives).astype(int)
    X[:positives] += 2
    model = SVC(C=10).fit(X, y)
    assert_certified(model, X, y)
    assert model.n_support_[1] >= 2


def test_sorted_rows_reach_the_same_optimum():
    X, y = overlapping(5000)
    order = np.argsort(y)
    duals = [SVC().fit(*data).certificate_.dual for data in ((X, y), (X[order], y[order]))]
    assert duals[0] == pytest.approx(duals[1], rel=1e-3)


def test_tiny_classes_train():
    assert SVC().fit([[0.0], [1.0]], ["a", "b"]).predict([[0.1], [0.9]]).tolist() == ["a", "b"]
    X, y = blobs(190, 19)
    X, y = np.vstack([X, np.full(4, 9.0)]), np.append(y, 19)
    model = SVC(C=10).fit(X, y)
    assert_certified(model, X, y)
    assert model.predict(X[-1:]) == 19


@pytest.mark.parametrize(
    ("X", "y", "params", "cause"),
    [
        ([[0.0], [1.0]], [1, 1], {}, "two classes"),
        ([[0.0], [np.nan]], [0, 1], {}, "NaN"),
        ([[0.0], [np.inf]], [0, 1], {}, "infinity"),
        (np.empty((0, 2)), [], {}, "0 sample"),
        ([[0.0], [1.0]], [0, 1], {"C": 0}, "parameter C"),
        ([[0.0], [1.0]], [0, 1], {"C": -1}, "parameter C"),
        ([[0.0], [1.0]], [0, 1], {"kernel": "gauss"}, "parameter kernel"),
        ([[0.0], [1.0]], [0, 1], {"class_weight": {0: -1}}, "negative"),
    ],
)
def test_bad_input_names_its_cause(X, y, params, cause):
    with pytest.raises(ValueError, match=cause):
        SVC(**params).fit(X, y)


@pytest.mark.parametrize("mode", ["full", "sample"])
@pytest.mark.parametrize(
    ("rows", "gamma", "C"), [(300, 0.25, 1), (300, 2, 100), (4000, 0.25, 1), (4000, 1, 10)]
)
def test_an_indefinite_kernel_gives_a_usable_model(rows, gamma, C, mode):
    X, y = overlapping(rows)
    params = {"kernel": "sigmoid", "gamma": gamma, "C": C}
    model = SVC(**params, pre_extraction=mode)
    assert_ends(model, X, y)
    assert not model.certificate_.proved
    assert model.score(X, y) >= Libsvm(**params).fit(X, y).score(X, y) - 0.05


def test_one_enormous_column_index():
    X, y = overlapping(200, 3)
    columns = np.tile([0, 7, 1_999_999_999], len(X))
    wide = sparse.csr_array((X.ravel(), columns, np.arange(0, X.size + 1, 3)), shape=(len(X), 2 * 10**9))
    model, narrow = SVC(gamma=0.5, tol=1e-8), SVC(gamma=0.5, tol=1e-8).fit(X, y)
    model.fit(wide, y)
    assert peak_megabytes(lambda: model.fit(wide, y).predict(wide)) < 20
    np.testing.assert_allclose(model.decision_function(wide), narrow.decision_function(X), atol=1e-3)


def test_memory_stays_flat_over_many_fits():
    X, y = overlapping(100)
    SVC().fit(X, y)

    def fit_often():
        for _ in range(500):
            SVC().fit(X, y)

    assert peak_megabytes(fit_often) < 3


def test_a_gap_that_rounding_could_hide_is_not_called_proved():
    X, y = load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="rounding"):
        assert not SVC(kernel="poly", degree=30).fit(X, y).certificate_.proved


@pytest.mark.parametrize("most_values", [0, np.inf], ids=["active set", "small"])
def test_tight_clusters_with_bounded_rows_on_the_margin(most_values, monkeypatch):
    monkeypatch.setattr("pnpe_core.solvers.small.MOST_VALUES", most_values)
    y = np.arange(84) % 21
    X = (y + np.arange(84) / 1000)[:, None] / y.std()
    assert_certified(SVC().fit(X, y), X, y)
