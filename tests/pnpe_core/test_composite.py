"""The composite kernel, and Newton's method on the smoothed loss, against plain NumPy in float64."""

import io
import json
import tracemalloc
from contextlib import nullcontext
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from pnpe_core import SVC, SVR, Composite, ModelFileError, dump_model, load_model
from pnpe_core.kernels.composite_engine import CompositeEngine
from pnpe_core.kernels.engine import Meter

KERNEL = Composite(
    amplitudes=(0.7, 3.0),
    gammas=(0.2, 0.02),
    weights=((0.5, 0.1, 0.4, 0.2, 0.0), (0.02, 0.05, 0.03, 0.0, 0.04)),
    categories=2,
    dense_width=9,
)


def rows(count, seed=0, tail=0):
    random = np.random.default_rng(seed)
    codes = random.integers(4, size=(count, 2))
    X = np.hstack([codes, 0.2 + codes / 4, random.normal(size=(count, 5))])
    signal = np.sin(2 * X[:, 4]) + X[:, 7] + (codes[:, 0] == 1) + 0.3 * random.normal(size=count)
    if tail:
        X = sparse.hstack([X, sparse.random(count, tail, 0.05, random_state=seed)], format="csr")
    return X, signal


def reference(A, B):
    A, B = (each.toarray() if sparse.issparse(each) else each for each in (A, B))
    apart = [
        np.where(A[:, [k]] == B[:, k], np.abs(A[:, [2 + k]] - B[:, 2 + k]), A[:, [2 + k]] + B[:, 2 + k])
        for k in range(2)
    ] + [np.abs(A[:, [k]] - B[:, k]) for k in range(4, 7)]
    squares = cdist(A[:, 7:], B[:, 7:], "sqeuclidean")
    terms = zip(KERNEL.amplitudes, KERNEL.weights, KERNEL.gammas, strict=True)
    return sum(
        size * np.exp(-np.tensordot(weights, apart, 1) - gamma * squares) for size, weights, gamma in terms
    )


def objectives(K, targets, beta, bias, costs, huber, is_classes):
    """The primal and the dual, from the textbook's Huber loss."""
    errors = targets - K @ beta - bias
    sizes = np.maximum(errors * targets, 0) if is_classes else np.abs(errors)
    losses = np.where(sizes < huber, sizes**2 / (2 * huber), sizes - huber / 2)
    assert abs(beta.sum()) < 1e-9 * np.abs(beta).sum()
    assert (np.abs(beta) <= costs * (1 + 1e-12)).all()
    assert not is_classes or (beta * targets >= 0).all()
    square = beta @ K @ beta / 2
    return square + costs @ losses, targets @ beta - square - huber / 2 * (beta**2 / costs).sum()


def coefficients(model, count):
    beta = np.zeros(count)
    beta[model.support_] = sparse.csr_array(model.dual_coef_).toarray()[0]
    return beta


@pytest.mark.parametrize("tail", [0, 60])
def test_its_values_are_the_formula_and_definite(tail):
    X, everything = rows(131, tail=tail)[0], np.arange(131)
    engine, expected = CompositeEngine(KERNEL, X), reference(X, X)
    for precision, error in ((np.float64, 1e-13), (np.float32, 1e-5)):
        found = engine.matrix(everything, everything[5:], precision, Meter())[:, :126]
        np.testing.assert_allclose(found, expected[:, 5:], atol=error, rtol=0)
    assert engine.definite
    assert np.linalg.eigvalsh(expected).min() > -1e-10


@pytest.mark.parametrize("is_classes", [False, True])
@pytest.mark.parametrize(
    ("count", "huber", "tail"), [(60, 2.0, 0), (200, 0.2, 60), (900, 2.0, 0), (1600, 2.0, 0)]
)
def test_the_certificate_is_that_of_the_smoothed_loss(is_classes, count, huber, tail):
    X, y = rows(count, tail=tail)
    weights, arguments = (
        np.random.default_rng(1).uniform(0.5, 2, count),
        {"kernel": KERNEL, "C": 8, "huber": huber},
    )
    y = np.where(y > 0, 1.0, -1.0) if is_classes else y
    model = (SVC(**arguments) if is_classes else SVR(**arguments, epsilon=0)).fit(X, y, weights)
    beta, certificate = coefficients(model, count), model.certificate_
    primal, dual = objectives(reference(X, X), y, beta, model.intercept_[0], 8 * weights, huber, is_classes)
    assert (certificate.objective, certificate.proved) == ("huber", True)
    assert (certificate.primal, certificate.dual) == pytest.approx((primal, dual), rel=1e-9)
    assert primal - dual <= 1e-3 * primal
    new = rows(9, seed=2, tail=tail)[0]
    scores = model.decision_function(new) if is_classes else model.predict(new)
    np.testing.assert_allclose(scores, reference(new, X) @ beta + model.intercept_[0], atol=1e-10)


@pytest.mark.parametrize(("classes", "huber"), [(3, 2.0), (10, 2.0), (3, None), (10, None)])
def test_many_classes_score_each_pair_and_survive_a_file(classes, huber):
    X, y = rows(300)
    labels = np.argsort(np.argsort(y)) * classes // len(y)
    model = SVC(kernel=KERNEL, huber=huber, probability=True, decision_function_shape="ovo").fit(X, labels)
    assert {part.objective for part in model.certificate_.problems} == {"huber" if huber else "hinge"}
    first, second = list(combinations(range(classes), 2))[1]
    chosen = np.isin(labels, [first, second])
    pair = SVC(kernel=KERNEL, huber=huber, tol=1e-6).fit(X[chosen], labels[chosen])
    np.testing.assert_allclose(model.decision_function(X)[:, 1], -pair.decision_function(X), atol=0.1)
    loaded = load_model(dump_model(model))
    assert loaded.certificate_ == model.certificate_
    assert model.certificate_.proved
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_allclose(model.predict_proba(X[:1]), model.predict_proba(X)[:1], atol=1e-6)


def test_left_out_scores_are_those_of_fits_without_the_row():
    X, y = rows(80)
    arguments = {"kernel": KERNEL, "C": 100, "huber": 20, "epsilon": 0}
    left_out = SVR(**arguments).fit(X, y).model_.left_out
    for row in (0, 41):
        others = SVR(**arguments).fit(np.delete(X, row, 0), np.delete(y, row))
        assert left_out[row] == pytest.approx(others.predict(X[[row]])[0], abs=1e-5)


def test_left_out_scores_of_a_long_table_are_no_better_than_new_rows():
    (X, y), (new, truth) = rows(2000), rows(4000, seed=1)
    model = SVR(kernel=KERNEL, C=200, huber=20, epsilon=0).fit(X, y)
    assert np.std(model.model_.left_out - y) == pytest.approx(np.std(model.predict(new) - truth), rel=0.12)


def test_memory_is_bounded_and_threads_agree():
    X, y = rows(3000)
    arguments = {"kernel": KERNEL, "C": 20, "huber": 20, "epsilon": 0, "memory_mb": 8}
    shared = SVR(**arguments, n_jobs=2).fit(X, y)
    tracemalloc.start()
    alone = SVR(**arguments, n_jobs=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert alone.certificate_.proved
    assert peak < 10 * 2**20
    np.testing.assert_allclose(alone.predict(X[:50]), shared.predict(X[:50]), atol=0.01)


def test_a_stopped_fit_says_how_far_it_got():
    X, y = rows(1500)
    y = np.where(y > 0, 1.0, -1.0)
    with pytest.warns(ConvergenceWarning):
        model = SVC(kernel=KERNEL, C=20, huber=2).fit(X, y, callback=lambda _: True)
    found = objectives(
        reference(X, X), y, coefficients(model, 1500), model.intercept_[0], np.full(1500, 20.0), 2, True
    )
    assert not model.certificate_.converged
    assert (model.certificate_.primal, model.certificate_.dual) == pytest.approx(found, rel=1e-9)


@pytest.mark.parametrize("damage", [{"dense_width": 10}, {"categories": 6}, {"amplitudes": [1, -1]}])
def test_a_file_whose_kernel_does_not_fit_its_vectors_is_refused(damage):
    arrays = dict(np.load(io.BytesIO(dump_model(SVR(kernel=KERNEL).fit(*rows(20))))))
    manifest = json.loads(arrays["manifest"].tobytes())
    manifest["kernel"] |= damage
    np.savez(
        buffer := io.BytesIO(),
        **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)},
    )
    with pytest.raises(ModelFileError):
        load_model(buffer.getvalue())


@pytest.mark.parametrize("seed", range(4))
def test_nearly_separable_classes_converge(seed):
    X = rows(900, seed)[0]
    assert SVC(kernel=KERNEL, C=60, huber=2).fit(X, X[:, 7] + X[:, 4] > 0.5).certificate_.proved


@pytest.mark.parametrize("stops", [False, True])
def test_pre_extraction_spares_kernel_values_and_its_certificate_covers_all_the_rows(stops):
    X = rows(2600)[0]
    y, arguments = np.where(X[:, 7] + X[:, 4] > 2, 1.0, -1.0), {"kernel": KERNEL, "C": 60, "huber": 2}
    with pytest.warns(ConvergenceWarning) if stops else nullcontext():
        model = SVC(**arguments).fit(X, y, callback=lambda _: stops)
    beta, certificate = coefficients(model, 2600), model.certificate_
    found = objectives(reference(X, X), y, beta, model.intercept_[0], np.full(2600, 60.0), 2, True)
    assert (certificate.primal, certificate.dual) == pytest.approx(found, rel=1e-9)
    assert certificate.proved != stops
    if not stops:
        whole = SVC(**arguments, pre_extraction="none").fit(X, y)
        assert certificate.kernel_evaluations < whole.certificate_.kernel_evaluations / 2
        assert np.abs(model.model_.left_out - whole.model_.left_out).mean() < 0.05
