"""The kernel engine and the predictor against plain NumPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from pnpe_core import SVC
from pnpe_core.kernels.engine import KernelEngine, Meter
from pnpe_core.kernels.functions import KERNEL_NAMES, Kernel
from tests.core.reference import blobs, gram, overlapping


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


@pytest.mark.parametrize("seed", range(20))
def test_float32_stays_within_its_error_bound(seed):
    random = np.random.default_rng(seed)
    X = random.standard_t(2, size=(300, random.integers(1, 80))) * (random.random() > 0.5 or 0.1)
    X *= random.random(X.shape) < random.choice([0.1, 1])
    gamma, weights, rows = 10 ** random.uniform(-3, 1), random.normal(size=300), np.arange(300)
    engine = KernelEngine(Kernel("rbf", gamma, 1, 0.0), X)
    truth = np.exp(-gamma * cdist(X, X, "sqeuclidean")) @ weights
    rough, exact = (engine.product(rows, rows, weights, kind, Meter(2)) for kind in (np.float32, np.float64))
    assert (np.abs(rough - truth) <= engine.float32_error(rows, rows, weights)).all()
    np.testing.assert_allclose(exact, truth, atol=1e-10)


def test_distant_tiles_are_skipped_and_change_nothing():
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 3)) + 30 * random.integers(0, 3, (5000, 3))
    rows, weights, meter = random.permutation(5000), random.normal(size=5000), Meter(2)
    product = KernelEngine(Kernel("rbf", 0.5, 1, 0.0), X).product(rows, rows, weights, np.float64, meter)
    truth = np.exp(-0.5 * cdist(X[rows[:500]], X[rows], "sqeuclidean")) @ weights
    np.testing.assert_allclose(product[:500], truth, atol=1e-9)
    assert meter.evaluations < 0.3 * 5000**2
