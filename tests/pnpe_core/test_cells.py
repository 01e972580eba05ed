"""`cell_rows`: each cell is judged by itself, without any of the engine's code."""

import io
import pickle
import warnings

import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from benchmarks.checker import Fitted, judge, judge_novelty, judge_regression
from pnpe_core import SVC, SVCCV, SVR, InputError, NuSVC, NuSVR, OneClassSVM, dump_model, load_model
from pnpe_core.kernels.composite import Composite
from pnpe_core.model_file import ModelFileError
from tests.pnpe_core.reference import blobs, curved, kernel_matrix, kernel_params, overlapping


def cells_of(svm, X):
    """Each cell's rows, and its model with `support` among them."""
    owners = svm.model_.cell_of(X)
    for cell in range(svm.certificate_.cells):
        rows, part = np.flatnonzero(owners == cell), svm.model_.part(cell)
        assert np.isin(part.support, rows).all()
        yield rows, Fitted(np.searchsorted(rows, part.support), part.coefficients, part.intercepts)


def class_verdicts(svm, X, y, bounds):
    classes = len(svm.classes_)
    for rows, (support, coefficients, intercepts) in cells_of(svm, X):
        sign = -1 if classes == 2 else 1
        # A weightless row of each class lets the judge see the pairs that the cell lacks.
        rows, own = (
            np.append(rows, np.unique(y, return_index=True)[1]),
            np.append(bounds[rows], [0] * classes),
        )
        fitted = Fitted(support, sign * coefficients, sign * intercepts)
        yield judge(fitted, X[rows], y[rows], own, svm.kernel, **kernel_params(svm))


def assert_true(svm, verdicts):
    primals, duals, gaps = np.array(list(verdicts)).T
    assert svm.certificate_.scope == "cells"
    np.testing.assert_allclose(svm.certificate_.primal, primals.sum(), rtol=1e-4)
    np.testing.assert_allclose(svm.certificate_.dual, duals.sum(), rtol=1e-4)
    np.testing.assert_allclose(svm.certificate_.gap, gaps.max(), atol=1e-4)


@pytest.mark.parametrize("estimator", [SVC(probability=True), SVR(), NuSVC(), OneClassSVM()])
def test_one_cell_is_the_exact_model(estimator):
    X, y = overlapping(140)
    exact, one = (type(estimator)(**estimator.get_params() | {"cell_rows": n}).fit(X, y) for n in (None, 100))
    assert one.certificate_ == exact.certificate_
    assert one.certificate_.scope == "exact"
    np.testing.assert_array_equal(one.outputs(X).scores, exact.outputs(X).scores)


@pytest.mark.parametrize("seed", range(10))
def test_each_cell_is_optimal_and_a_row_scores_the_same_alone(seed):
    random, kernel = np.random.default_rng(seed), ("rbf", "laplacian", "linear", "poly", "tanimoto")[seed % 5]
    X, y = blobs(500, (2, 4, 11)[seed % 3], seed=seed)
    X = sparse.csr_matrix(X * (np.abs(X) > 0.5)) if seed % 2 else X
    weights = random.uniform(0.5, 2, len(y))
    svm = SVC(kernel=kernel, cell_rows=60, class_weight="balanced", probability=True).fit(X, y, weights)
    assert svm.certificate_.proved
    assert_true(svm, class_verdicts(svm, X, y, weights * svm.class_weight_[y]))
    assert svm.gamma_ == SVC(kernel=kernel).fit(X, y).gamma_
    together, restored = svm.outputs(X), load_model(dump_model(svm))
    for row in range(0, 500, 50):
        alone = restored.outputs(X[row : row + 1])
        np.testing.assert_array_equal(alone.scores[0], together.scores[row])
        np.testing.assert_array_equal(alone.probabilities[0], together.probabilities[row])
    assert restored.certificate_ == svm.certificate_


def test_regression_and_novelty():
    X, y = curved(600)
    svr, detector = SVR(cell_rows=150).fit(X, y), OneClassSVM(nu=0.2, cell_rows=150).fit(X)
    params, verdicts = kernel_params(svr), []
    assert_true(svr, (judge_regression(f, X[r], y[r], 1, 0.1, "rbf", **params) for r, f in cells_of(svr, X)))
    for rows, (support, beta, intercepts) in cells_of(detector, X):
        factor = 0.2 * len(rows) / beta.sum()
        fitted = Fitted(support, factor * beta, factor * intercepts)
        verdicts.append(judge_novelty(fitted, X[rows], 0.2, "rbf", **params))
    assert_true(detector, verdicts)
    np.testing.assert_allclose(detector.decision_function(1000 * X[:50]), detector.intercept_[0])
    np.testing.assert_allclose(svr.shifted(2).predict(X), svr.predict(X) + 2)


def test_a_smoothed_fit_names_the_objective_of_its_figures():
    X, y = overlapping(400)
    svm = SVC(cell_rows=100, huber=0.5).fit(X, y)
    assert svm.certificate_.objective == "hinge"
    assert_true(svm, class_verdicts(svm, X, y, np.ones(400)))
    assert svm.set_params(max_vectors=20).fit(X, y).certificate_.objective == "huber"


def test_nu():
    (X, y), (_, values) = overlapping(600), curved(600)
    for svm, target in ((NuSVC(cell_rows=150), y), (NuSVR(cell_rows=150), values)):
        assert svm.fit(X, target).certificate_.proved
        assert svm.score(X, target) > 0.8


def test_the_callers_own_kernel():
    X, y = overlapping(400)

    def rbf(left, right):
        return kernel_matrix("rbf", left, right, gamma=0.3)

    compiled, called = (SVC(kernel=k, gamma=0.3, cell_rows=100, tol=1e-8).fit(X, y) for k in ("rbf", rbf))
    np.testing.assert_allclose(called.decision_function(X), compiled.decision_function(X), atol=1e-4)
    given = load_model(dump_model(SVC(kernel="precomputed", cell_rows=100).fit(rbf(X, X), y)))
    assert given.certificate_.cells > 2
    assert given.score(rbf(X[:200], X), y[:200]) > 0.8


@pytest.mark.parametrize("shape", ["normal", "wild", "offset", "words", "few values"])
def test_cells_are_about_the_size_that_was_asked(shape):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    X = {
        "normal": X,
        "wild": X * 10.0 ** (30 * (random.random(X.shape) < 0.01)),
        "offset": X + 1e12,
        "words": sparse.random(3000, 1500, density=0.01, format="csr", random_state=random),
        "few values": X.round(),
    }[shape]
    sizes = SVR(cell_rows=200, gamma=1).fit(X, np.zeros(3000)).model_.cells.sizes
    assert sizes.sum() == 3000
    assert sizes.max() < 300
    assert len(sizes) <= 30


def test_rows_that_are_all_alike_are_one_cell_and_weightless_rows_shape_none():
    assert SVR(cell_rows=5).fit(np.ones((50, 2)), np.arange(50)).certificate_.scope == "exact"
    X, y = overlapping(600)
    weighted = SVC(cell_rows=100, gamma=0.3).fit(X, y, np.arange(600) < 400)
    alone = SVC(cell_rows=100, gamma=0.3).fit(X[:400], y[:400])
    np.testing.assert_array_equal(weighted.decision_function(X), alone.decision_function(X))


def test_composite_cells_follow_the_learned_distance():
    random = np.random.default_rng(0)
    codes, (useful, idle) = random.integers(3, size=900), random.random((2, 900))
    X, y = np.column_stack([codes, np.ones(900), useful, 1000 * idle]), useful + 0.3 * idle > 0.6
    by_level = Composite(weights=((5.0, 0.1, 0.0),) * 2, categories=1, dense_width=4)
    renamed = X.copy()
    renamed[:, 0] = np.array([1000, 0, 999])[codes]
    for rows in (X, renamed):
        owners = SVC(kernel=by_level, huber=2, cell_rows=250).fit(rows, y).model_.cell_of(rows)
        assert all(len(set(codes[owners == cell])) == 1 for cell in set(owners))
    by_position = Composite(weights=((0.001, 5.0, 1e-5),) * 2, categories=1, dense_width=4)
    svm = SVC(kernel=by_position, huber=2, cell_rows=200, probability=True).fit(X, y)
    owners = svm.model_.cell_of(X)
    assert max(np.ptp(useful[owners == cell]) for cell in set(owners)) < 0.4
    assert 0.85 < ((svm.model_.left_out < 0) == y).mean() <= svm.score(X, y)


@pytest.mark.parametrize("classes", [2, 5])
def test_probabilities_are_nearly_the_exact_models_though_cells_lack_classes(classes):
    X, y = blobs(4000, classes, seed=1)
    cells, exact = (SVC(probability=True, cell_rows=n).fit(X[:2000], y[:2000]) for n in (150, None))
    assert not cells.model_.cells.sizes.all()
    chances = cells.predict_proba(X[2000:])
    assert chances.min() > 0
    assert log_loss(y[2000:], chances) < 1.15 * log_loss(y[2000:], exact.predict_proba(X[2000:]))


def test_cells_of_one_class_need_no_vector():
    X = np.r_[0:30, 1000:1030][:, None] / 10
    svm = pickle.loads(pickle.dumps(SVC(cell_rows=30, probability=True).fit(X, X[:, 0] > 50)))
    assert (len(svm.support_), svm.certificate_.primal, svm.certificate_.proved) == (0, 0, True)
    np.testing.assert_allclose(load_model(dump_model(svm)).predict_proba(X[[0, -1]]).max(axis=1), 31 / 32)
    softer = svm.recalibrated(np.array([[9.0], [-9.0]]), np.array([0, 1]), np.ones(2))
    np.testing.assert_allclose(softer.predict_proba(X[:1])[0, 0], 31 / 32)


@pytest.mark.parametrize("classes", [2, 4])
def test_max_vectors_is_the_total_over_the_cells(classes):
    X, y = blobs(900, classes)
    svm = load_model(dump_model(SVC(cell_rows=200, max_vectors=80, probability=True).fit(X, y)))
    assert len(svm.support_) <= 80
    assert (svm.certificate_.scope, svm.certificate_.proved) == ("cells", True)
    assert svm.certificate_.cells_with_bases > 0
    assert svm.score(X, y) > SVC().fit(X, y).score(X, y) - 0.03
    assert SVC().fit(X, y, from_model=svm).certificate_.proved
    with pytest.raises(InputError, match="Raise max_vectors or cell_rows"):
        SVC(cell_rows=50, max_vectors=2).fit(X, y)


def test_retraining_and_searching():
    X, y = blobs(900, 3)
    first = SVC(cell_rows=300).fit(X, y)
    again = SVC(cell_rows=300).fit(X, y, from_model=first)
    assert again.certificate_.pair_steps < first.certificate_.pair_steps
    for earlier in (first, SVC().fit(X, y)):
        later = SVC(cell_rows=200, C=2).fit(X[50:], y[50:], from_model=earlier)
        assert_true(later, class_verdicts(later, X[50:], y[50:], np.full(850, 2.0)))
    with pytest.warns(UserWarning, match="edge of the grid"):
        search = SVCCV(C=[1, 4], gamma=[0.1, 1000], folds=2, cell_rows=150).fit(X, y)
    assert (search.best_params_["gamma"], search.certificate_.scope) == (0.1, "cells")


def test_progress_and_stopping():
    (X, y), reports = overlapping(900), []
    whole = SVC(cell_rows=100).fit(X, y, callback=reports.append)
    assert (reports[-1].stage, reports[-1].problem + 1) == ("cells", reports[-1].problems)
    assert reports[-1].primal == pytest.approx(whole.certificate_.primal)
    for seconds, callback in ((1e-9, None), (None, lambda progress: progress.problem >= 2)):
        with pytest.warns(ConvergenceWarning):
            svm = SVC(cell_rows=100, max_seconds=seconds, probability=True).fit(X, y, callback=callback)
        assert not svm.certificate_.converged
        assert_true(svm, class_verdicts(svm, X, y, np.ones(900)))
        assert load_model(dump_model(svm)).score(X, y) > 0.6
    for svm in (SVR(), NuSVR(), NuSVC(), OneClassSVM()):
        with warnings.catch_warnings(action="ignore"):
            stopped = svm.set_params(cell_rows=100, max_seconds=1e-9).fit(X, y).certificate_
        assert stopped.dual < stopped.primal
        assert not stopped.converged
    with pytest.raises(ZeroDivisionError):
        SVC(cell_rows=100).fit(X, y, callback=lambda progress: 1 / (progress.problem - 2) > 9)


def test_an_overflow_names_its_row():
    X, y = overlapping(300)
    svm = SVC(kernel="poly", cell_rows=100).fit(X, y)
    X[200] = 1e200
    with pytest.raises(ValueError, match="Row 201"):
        svm.predict(X)


def test_damaged_cells_are_refused():
    X, y = blobs(300, 3)
    arrays = dict(np.load(io.BytesIO(dump_model(SVC(cell_rows=60).fit(X, y)))))
    names = [name for name in arrays if name.startswith("cell_")]
    damages = [{name: arrays[name][:-1]} for name in names]
    damages += [{name: arrays[name] * np.nan} for name in names]
    damages += [{name: arrays[name] - 100} for name in names if arrays[name].dtype == np.int64]
    damages += [{f"cell_{name}": arrays[f"cell_{name}"] + 100} for name in ("columns", "owners", "children")]
    without = {name: array for name, array in arrays.items() if name not in names}
    for damaged in [without, *(arrays | damage for damage in damages)]:
        np.savez(file := io.BytesIO(), **damaged)
        with pytest.raises(ModelFileError):
            load_model(file.getvalue())


def test_two_dask_workers_give_the_model_of_one_process():
    X, y = overlapping(6000)
    svm, reports = SVC(cell_rows=1000, probability=True), []
    here = dump_model(svm.fit(X, y))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client, parallel_config(backend="dask"):
        there = dump_model(svm.fit(X, y, callback=reports.append))
        counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(counts.values()) >= reports[-1].problems > 2
    first, second = (np.load(io.BytesIO(each)) for each in (here, there))
    for name in first:
        np.testing.assert_array_equal(first[name], second[name])
