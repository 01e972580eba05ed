"""`max_vectors`: each model is judged over its own basis, by code that shares nothing with the solver."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from pnpe_core import SVC, SVCCV, SVR, InputError, NuSVC, NuSVR, OneClassSVM, dump_model, load_model
from pnpe_core.kernels.composite import Composite
from pnpe_core.solvers.basis import features, newton, rounds, solver
from tests.pnpe_core.reference import blobs, curved, gram, kernel_matrix, overlapping

COMPOSITE = Composite(amplitudes=(1.0, 0.5), gammas=(0.05, 0.5), dense_width=4)


def values(model, X, other):
    X, other = (each.toarray() if sparse.issparse(each) else each for each in (X, other))
    if model.kernel is not COMPOSITE:
        return gram(model, X, other)
    terms = zip(COMPOSITE.amplitudes, COMPOSITE.gammas, strict=True)
    return sum(height * kernel_matrix("rbf", X, other, gamma=gamma) for height, gamma in terms)


def orthonormal(model, X):
    """The rows' features over the model's basis, and the model's weights in them."""
    coefficients = model.model_.coefficients
    is_used = coefficients.any(axis=0)
    basis = model.support_vectors_[is_used]
    factor = np.linalg.cholesky(values(model, basis, basis))
    return np.linalg.solve(factor, values(model, basis, X)).T, coefficients[:, is_used] @ factor


def objective(model, F, w, b, y, weights):
    scores = F @ w + b
    if isinstance(model, OneClassSVM):
        return w @ w / 2 + model.nu * weights.sum() * b + weights @ np.maximum(-scores, 0)
    losses = abs(y - scores) - model.epsilon if isinstance(model, SVR) else 1 - y * scores
    return w @ w / 2 + model.C * weights @ np.maximum(losses, 0)


def assert_optimal(model, X, y, weights=None):
    """For each problem, LIBSVM's solution over the same features lies between the certificate's bounds."""
    F, lines = orthonormal(model, X)
    weights = np.ones(len(F)) if weights is None else weights
    problems = [(weights > 0, y)]
    if isinstance(model, SVC):
        pairs = combinations(model.classes_, 2)
        problems = [(np.isin(y, pair) & (weights > 0), np.where(y == pair[0], 1, -1)) for pair in pairs]
    certificates = model.certificate_.problems or [model.certificate_]
    settings = {name: vars(model)[name] for name in ("C", "epsilon", "nu") if name in vars(model)}
    for (rows, targets), w, b, certificate in zip(
        problems, lines, model.model_.intercepts, certificates, strict=True
    ):
        own, data = F[rows], (targets[rows], weights[rows])
        peer = getattr(svm, type(model).__name__)(kernel="linear", tol=1e-6, **settings).fit(own, *data)
        best = objective(model, own, peer.coef_[0], peer.intercept_[0], *data)
        assert (certificate.scope, certificate.objective, certificate.proved) == ("basis", "hinge", True)
        np.testing.assert_allclose(certificate.primal, objective(model, own, w, b, *data), rtol=1e-7)
        assert certificate.dual <= best + 1e-7 * abs(best)
        assert certificate.primal - best <= model.tol * abs(best)
    assert len(model.support_) <= model.max_vectors


@pytest.fixture
def as_if_long(monkeypatch):
    """Samples, skipped rows, float32 and a sampled matrix, at a size that LIBSVM solves at once."""
    monkeypatch.setattr(features, "_MOST_HELD", 0)
    monkeypatch.setattr(features, "_TILE_BYTES", 1 << 14)
    monkeypatch.setattr(features, "_PRODUCT_ROWS", 500)
    monkeypatch.setattr(solver, "_LEAST_FIRST_ROWS", 50)
    monkeypatch.setattr(solver, "_LEAST_VALUES_TO_ROUND", 0)
    monkeypatch.setattr(rounds, "_LEAST_VALUES_TO_SKIP", 0)
    monkeypatch.setattr(newton, "_LEAST_SAMPLED", 0)


@pytest.mark.parametrize("seed", range(30))
def test_a_model_is_optimal_over_its_basis(seed, request):
    random = np.random.default_rng(seed)
    if seed % 2:
        request.getfixturevalue("as_if_long")
    rows, task = int(random.integers(200, 1200)), seed // 2 % 3
    kernel = ["rbf", "laplacian", "poly", "linear", "tanimoto"][seed // 6]
    settings = {"kernel": kernel, "max_vectors": int(random.integers(5, 30)), "coef0": 1.0, "degree": 2}
    settings |= {"tol": random.choice([1e-3, 1e-5]), "gamma": 0.2}
    C = 10 ** random.uniform(-2, 1)
    if task == 0:
        model, (X, y) = SVC(C=C, **settings), blobs(rows, int(random.integers(2, 5)), seed=seed)
    elif task == 1:
        model, (X, y) = SVR(C=C, epsilon=random.choice([0, 0.3]), **settings), curved(rows, seed)
    else:
        model, (X, y) = OneClassSVM(nu=random.uniform(0.2, 0.6), **settings), curved(rows, seed)
        X += 2
    X[-20:], y[-20:] = X[:20], y[:20]
    weights = random.choice([0, 0.5, 1, 3], rows) if random.random() < 0.5 else None
    if random.random() < 0.4:
        X = sparse.csr_array(X * (random.random(X.shape) < 0.9))
    assert_optimal(model.fit(X, y, weights), X, y, weights)


@pytest.mark.usefixtures("as_if_long")
@pytest.mark.parametrize("kernel", [COMPOSITE, "rbf"])
def test_a_wide_huber_loss_gives_ridge_regression_and_its_left_out_scores(kernel):
    X, y = curved(1500)
    model = SVR(kernel=kernel, gamma=0.2, epsilon=0, huber=100, C=500, max_vectors=30, tol=1e-7).fit(X, y)
    F = np.column_stack([orthonormal(model, X)[0], np.ones(len(X))])
    hat = F @ np.linalg.solve(F.T @ F + np.diag([100 / 500] * 30 + [0]), F.T)
    fitted = hat @ y
    assert (model.certificate_.objective, model.certificate_.proved) == ("huber", True)
    np.testing.assert_allclose(model.predict(X), fitted, atol=1e-3)
    np.testing.assert_allclose(model.certificate_.primal, 5 * y @ (y - fitted) / 2, rtol=1e-6)
    left_out = y - (y - fitted) / (1 - hat.diagonal())
    assert np.linalg.norm(model.model_.left_out - left_out) < 0.6 * np.linalg.norm(fitted - left_out)


@pytest.mark.parametrize("kind", [SVC, SVR, OneClassSVM, NuSVC, NuSVR])
def test_with_as_many_vectors_as_rows_the_model_is_the_exact_one(kind):
    X, y = overlapping(150)
    exact, model = kind().fit(X, y), kind(max_vectors=150).fit(X, y)
    assert model.certificate_ == exact.certificate_
    assert model.certificate_.scope == "exact"
    np.testing.assert_array_equal(model.dual_coef_, exact.dual_coef_)


def test_the_basis_beats_random_ones():
    X, y = overlapping(1500, noise=0.1)
    model = SVC(C=10, gamma=1, max_vectors=25).fit(X, y)
    for seed in range(3):
        basis = X[np.random.default_rng(seed).choice(len(X), 25, replace=False)]
        F = np.linalg.solve(np.linalg.cholesky(gram(model, basis, basis)), gram(model, basis, X)).T
        assert model.certificate_.primal < 0.8 * SVC(kernel="linear", C=10).fit(F, y).certificate_.dual


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed", COMPOSITE])
@pytest.mark.parametrize("classes", [3, 10])
def test_all_pairs_share_one_basis(kernel, classes):
    X, y = blobs(300, classes)
    given = kernel_matrix("rbf", X, X, gamma=0.2) if kernel == "precomputed" else X
    model = SVC(kernel=kernel, gamma=0.2, max_vectors=14, probability=True, decision_function_shape="ovo")
    model.fit(given, y, y != 1)
    assert len(model.support_) <= 14
    assert model.is_trained_class_.tolist() == [label != 1 for label in range(classes)]
    K = given[:, model.support_] if kernel == "precomputed" else values(model, X, model.support_vectors_)
    scores = K @ model.dual_coef_.T + model.intercept_
    for each in (model, load_model(dump_model(model))):
        assert each.certificate_.problems[0].scope == "basis"
        np.testing.assert_allclose(each.decision_function(given), scores, atol=1e-7)
        np.testing.assert_allclose(each.decision_function(given[:1]), scores[:1], atol=1e-7)
        assert not each.predict_proba(given)[:, 1].any()
        assert each.score(given[y != 1], y[y != 1]) > 0.6
    if kernel == "linear":
        np.testing.assert_allclose(X @ model.coef_.T + model.intercept_, scores, atol=1e-7)


@pytest.mark.parametrize("huber", [None, 2.0])
def test_probabilities_are_not_those_of_overfitted_scores(huber):
    (X, y), (T, t) = overlapping(600, noise=1), overlapping(4000, seed=1, noise=1)
    model = SVC(C=100, gamma=0.5, huber=huber, max_vectors=100, probability=True).fit(X, y)
    trained, held_out = (
        model.recalibrated(model.model_.pair_scores(rows), labels, np.ones(len(rows)))
        for rows, labels in ((X, y), (T, t))
    )
    ours, naive, best = (log_loss(t, each.predict_proba(T)) for each in (model, trained, held_out))
    assert ours - best < 0.4 * (naive - best)


def test_a_later_fit_keeps_the_basis_unless_the_rows_have_grown_much():
    X, y = overlapping(1200)
    first = SVC(gamma=0.3, max_vectors=40).fit(X[:700], y[:700])
    cold, warm = (clone(first).fit(X[:720], y[:720], from_model=start) for start in (None, first))
    assert_optimal(warm, X[:720], y[:720])
    np.testing.assert_array_equal(warm.support_, first.support_)
    assert warm.n_iter_ < cold.n_iter_
    assert clone(first).fit(X, y, from_model=first).support_.max() > 700


def test_exact_and_basis_models_start_each_other():
    X, y = blobs(300, 4)
    exact, reduced = SVC().fit(X, y), SVC(max_vectors=20).fit(X, y)
    assert_optimal(clone(reduced).fit(X, y, from_model=exact), X, y)
    assert clone(exact).fit(X, y, from_model=reduced).certificate_ == exact.certificate_


def test_a_search_keeps_to_max_vectors():
    X, y = overlapping(400)
    with pytest.warns(UserWarning, match="edge of the grid"):
        best = SVCCV(C=[1e-4, 1], gamma=0.3, folds=2, max_vectors=15).fit(X, y).best_estimator_
    assert best.C == 1
    assert_optimal(best, X, y)


@pytest.mark.parametrize("case", ["hard margin", "no signal", "equal rows", "one vector", "indefinite"])
def test_hard_problems_converge(case):
    X, y = overlapping(1500)
    settings, X, y = {
        "hard margin": ({"C": np.inf}, X + np.outer(np.sign(X[:, 0]), [0.2, 0, 0, 0]), X[:, 0] > 0),
        "no signal": ({}, X, np.arange(len(X)) % 5 == 0),
        "equal rows": ({"kernel": "linear"}, 0 * X, y),
        "one vector": ({"max_vectors": 1}, X, y),
        "indefinite": ({"kernel": "sigmoid"}, X, y),
    }[case]
    certificate = SVC(**{"max_vectors": 40} | settings).fit(X, y).certificate_
    assert certificate.converged
    assert certificate.proved == (case != "indefinite")


@pytest.mark.usefixtures("as_if_long")
@pytest.mark.parametrize("reports", [1, 12, 25])
def test_a_stopped_fit_has_a_true_certificate(reports):
    (X, y), heard = overlapping(1200), []
    model = SVC(max_vectors=20, tol=1e-9)
    with pytest.warns(ConvergenceWarning, match="callback"):
        model.fit(X, y, callback=lambda report: heard.append(report) or len(heard) >= reports)
    (F, [w]), signs = orthonormal(model, X), 1 - 2 * y
    primal = objective(model, F, w, model.model_.intercepts[0], signs, np.ones(len(y)))
    np.testing.assert_allclose(model.certificate_.primal, primal)
    assert model.certificate_.dual <= SVC(kernel="linear").fit(F, y).certificate_.primal


def test_memory_does_not_grow_with_rows_times_vectors():
    X, y = overlapping(40_000)
    model = SVC(gamma=0.5, max_vectors=300, memory_mb=40)
    clone(model).fit(X[:5000], y[:5000])  # compiling takes memory too
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.certificate_.proved
    assert peak < 40 << 20 < 4 * len(X) * len(model.support_)
    alone = clone(model).set_params(n_jobs=1).fit(X, y)
    np.testing.assert_array_equal(alone.dual_coef_, model.dual_coef_)


def test_what_cannot_be_done_is_said():
    X, y = blobs(400, 4)
    for kind in (NuSVC, NuSVR):
        with pytest.raises(InputError, match="max_vectors"):
            kind(max_vectors=50).fit(X, y)
    with pytest.raises(InputError, match="at least the number of classes, 4"):
        SVC(max_vectors=3).fit(X, y)
    with pytest.warns(UserWarning, match="memory_mb has room for 128 vectors"):
        assert len(SVR(max_vectors=300, memory_mb=1).fit(X, y).support_) == 128
