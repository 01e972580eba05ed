"""The kernel engine and the predictor against plain NumPy."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from pnpe_core import SVC, dump_model, load_model
from pnpe_core.kernels.engine import KernelEngine, Meter
from pnpe_core.kernels.functions import KERNEL_NAMES, make_kernel
from tests.pnpe_core.reference import assert_certified, blobs, gram, kernel_matrix, overlapping


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", KERNEL_NAMES)
def test_scores_follow_from_the_public_attributes(kernel, layout):
    X, y = overlapping(333, 7)
    model = SVC(kernel=kernel, gamma=0.05, coef0=0.3).fit(X, y)
    expected = gram(model, X, model.support_vectors_) @ model.dual_coef_[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(layout(X)), expected, atol=1e-11)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", KERNEL_NAMES)
def test_a_row_scores_the_same_alone_and_in_a_batch(kernel, layout):
    X, y = blobs(200, 3)
    X = layout(X)
    model = SVC(kernel=kernel, gamma=0.02).fit(X, y)
    alone = np.vstack([model.decision_function(X[row : row + 1]) for row in range(20)])
    np.testing.assert_array_equal(alone, model.decision_function(X)[:20])


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "tanimoto"])
@pytest.mark.parametrize("seed", range(20))
def test_float32_stays_within_its_error_bound(seed, kernel):
    random = np.random.default_rng(seed)
    X = random.standard_t(2, size=(300, random.integers(1, 150))) * (random.random() > 0.5 or 0.1)
    X *= random.random(X.shape) < random.choice([0.1, 1])
    gamma, weights, rows = 10 ** random.uniform(-3, 1), random.normal(size=300), np.arange(300)
    engine = KernelEngine(make_kernel(kernel, gamma), X)
    truth = kernel_matrix(kernel, X, X, gamma=gamma) @ weights
    rough, exact = (engine.product(rows, rows, weights, kind, Meter(2)) for kind in (np.float32, np.float64))
    assert (np.abs(rough - truth) <= engine.float32_error(rows, rows, weights)).all()
    np.testing.assert_allclose(exact, truth, atol=1e-10)


@pytest.mark.parametrize(("kernel", "gamma"), [("rbf", 0.5), ("laplacian", 2.0)])
def test_distant_tiles_are_skipped_and_change_nothing(kernel, gamma):
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 3)) + 40 * random.integers(0, 3, (5000, 3))
    rows, weights, meter = random.permutation(5000), random.normal(size=5000), Meter(2)
    product = KernelEngine(make_kernel(kernel, gamma), X).product(rows, rows, weights, np.float64, meter)
    truth = kernel_matrix(kernel, X[rows[:500]], X[rows], gamma=gamma) @ weights
    np.testing.assert_allclose(product[:500], truth, atol=1e-9)
    assert meter.evaluations < 0.3 * 5000**2


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["laplacian", "tanimoto"])
def test_the_other_kernels_are_certified_and_stored(kernel, layout):
    X, y = overlapping(2000, 6)
    X[np.abs(X) < 0.8] = 0  # with some rows of zeros
    model = SVC(kernel=kernel, C=3).fit(layout(X), y)
    assert_certified(model, X, y)
    assert model.certificate_.proved
    np.testing.assert_array_equal(
        load_model(dump_model(model)).decision_function(X), model.decision_function(X)
    )


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "tanimoto"])
def test_columns_that_no_vector_stores_still_count(kernel):
    X, y = overlapping(100, 5)
    X[:80, 3:] = 0
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((100, 10**6))], format="csr")
    model = SVC(kernel=kernel, gamma=0.2).fit(wide[:80], y[:80])
    expected = kernel_matrix(kernel, X, X[model.support_], gamma=0.2) @ model.dual_coef_.toarray()[0]
    np.testing.assert_allclose(model.decision_function(wide), expected + model.intercept_, atol=1e-11)


@pytest.mark.parametrize("wild", [1e5, 1e200])
def test_wild_cells_of_both_signs_do_not_cancel_in_the_laplacian(wild):
    X, _ = overlapping(100)
    X[:30, :2] = wild, -wild
    rows, weights = np.arange(100), np.ones(100)
    engine, truth = (
        KernelEngine(make_kernel("laplacian", 0.5), X),
        kernel_matrix("laplacian", X, X, gamma=0.5),
    )
    for precision, accuracy in ((np.float32, 1e-5), (np.float64, 1e-12)):
        np.testing.assert_allclose(
            engine.product(rows, rows, weights, precision, Meter()), truth @ weights, rtol=accuracy
        )


@pytest.mark.parametrize(("kernel", "scale"), [("laplacian", 1e3), ("tanimoto", 1e-25), ("tanimoto", 1e25)])
def test_the_units_of_the_rows_change_nothing(kernel, scale):
    X, y = overlapping(200)
    plain, scaled = (
        SVC(kernel=kernel, tol=1e-8).fit(rows, y).decision_function(rows) for rows in (X, scale * X)
    )
    np.testing.assert_allclose(scaled, plain, atol=1e-4)


def test_an_unknown_kernel_is_an_error():
    with pytest.raises(ValueError, match=r"'gauss'.*'laplacian'"):
        make_kernel("gauss")


@pytest.mark.parametrize("density", [0.1, 1])
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_symmetry_spares_values_and_changes_nothing(precision, density):
    random = np.random.default_rng(0)
    X = random.normal(size=(1100, 1000)) * (random.random((1100, 1000)) < density)
    engine, rows, meter = KernelEngine(make_kernel("rbf", 1e-3), X), random.permutation(1100)[:1003], Meter(2)
    truth, weights = rbf_kernel(X[rows], gamma=1e-3), random.normal(size=1003)
    accuracy = 1e-4 if precision is np.float32 else 1e-12
    np.testing.assert_allclose(
        engine.product(rows, rows, weights, precision, meter), truth @ weights, atol=accuracy
    )
    np.testing.assert_allclose(
        engine.matrix(rows, rows, precision, meter)[:, :1003], truth, atol=accuracy / 10
    )
    assert meter.evaluations < 1.2 * 1003**2


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_standardised_one_hot_columns_are_taken_as_sparse(kernel):
    codes = np.random.default_rng(0).integers(10, size=(300, 4))
    X = scale(np.eye(10)[codes].reshape(300, 40))
    model = SVC(kernel=kernel).fit(X, codes[:, 0] < codes[:, 1])
    assert KernelEngine(model.model_.kernel, X).rows.is_sparse
    assert_certified(model, X, codes[:, 0] < codes[:, 1])
    expected = gram(model, X, model.support_vectors_) @ model.dual_coef_[0] + model.intercept_
    for rows in (X, sparse.csr_array(X), X[:1]):
        np.testing.assert_allclose(model.decision_function(rows), expected[: rows.shape[0]], atol=1e-11)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [3, 10])
def test_cutting_wide_vectors_into_chunks_changes_no_bit(classes, layout):
    X, y = blobs(300, classes, features=2100)
    model = SVC(gamma=1e-3).fit(layout(X), y)
    assert len(model.support_) > 256
    np.testing.assert_array_equal(model.decision_function(X[:2]), model.decision_function(X[:40])[:2])


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_very_wide_rows_are_summed_in_groups_of_columns(kernel):
    random = np.random.default_rng(0)
    X, rows, weights = random.normal(size=(600, 1100)), np.arange(600), random.normal(size=600)
    engine, truth = KernelEngine(make_kernel(kernel, 1e-3), X), kernel_matrix(kernel, X, X, gamma=1e-3)
    np.testing.assert_allclose(engine.matrix(rows, rows, np.float64, Meter(2))[:, :600], truth, atol=1e-12)
    for columns in (rows, rows[:290]):
        product = engine.product(rows, columns, weights[columns], np.float64, Meter(2))
        np.testing.assert_allclose(product, truth[:, columns] @ weights[columns], atol=1e-10)
