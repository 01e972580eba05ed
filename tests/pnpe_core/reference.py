"""Data and independent answers for the engine's tests."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from benchmarks.checker import Fitted, judge, judge_novelty, judge_regression, kernel_values


def overlapping(rows, features=4, seed=0, noise=0.5):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features))
    return X, (X[:, 0] + np.sin(2 * X[:, -1]) + noise * random.normal(size=rows) > 0).astype(int)


def curved(rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4))
    return X, X[:, 0] + np.sin(2 * X[:, -1]) + 0.2 * random.normal(size=rows)


def blobs(rows, classes, features=4, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return 1.5 * random.normal(size=(classes, features))[y] + random.normal(size=(rows, features)), y


def kernel_params(model):
    return {"gamma": model.gamma_, "degree": model.degree, "coef0": model.coef0}


def kernel_matrix(kernel, X, other, **params):
    if kernel in ("rbf", "laplacian"):
        return np.exp(-params["gamma"] * cdist(X, other, "sqeuclidean" if kernel == "rbf" else "cityblock"))
    return kernel_values(kernel, X, other, params)


def gram(model, X, other):
    return kernel_matrix(model.kernel, X, other, **kernel_params(model))


def verdict(model, X, y, weights=1.0):
    return judge(Fitted.of(model), X, y, model.C * weights, model.kernel, **kernel_params(model))


def assert_certified(model, X, y, weights=1.0):
    """The model is feasible, its recomputed gap meets `tol`, and the certificate tells the same story."""
    truth, certificate = verdict(model, X, y, weights), model.certificate_
    assert certificate.converged
    assert certificate.newton_steps > 0
    assert -1e-9 <= truth.gap <= model.tol
    assert abs(certificate.gap - truth.gap) <= 0.05 * model.tol
    np.testing.assert_allclose(certificate.dual, truth.dual, rtol=0.05 * model.tol)
    coefficients = Fitted.of(model).dual_coef
    assert (np.abs(coefficients) <= np.broadcast_to(model.C * weights, len(y))[model.support_]).all()
    if len(model.classes_) == 2:
        assert ((coefficients[0] > 0) == (y[model.support_] == model.classes_[1])).all()
        assert abs(coefficients.sum()) <= 1e-12 * np.abs(coefficients).sum()


def one_problem_verdict(model, X, y=None):
    fitted, params = Fitted.of(model), kernel_params(model)
    if hasattr(model, "nu"):
        return judge_novelty(fitted, X, model.nu, model.kernel, **params)
    return judge_regression(fitted, X, y, model.C, model.epsilon, model.kernel, **params)


def assert_one_problem_certified(model, X, y=None):
    """`assert_certified`, for regression and novelty detection."""
    truth, certificate = one_problem_verdict(model, X, y), model.certificate_
    beta, is_novelty = Fitted.of(model).dual_coef, hasattr(model, "nu")
    assert certificate.proved
    assert -1e-9 <= truth.gap <= model.tol
    assert abs(certificate.gap - truth.gap) <= 0.05 * model.tol
    np.testing.assert_allclose(certificate.dual, truth.dual, rtol=0.05 * model.tol)
    assert ((beta > 0) & (beta <= 1) if is_novelty else np.abs(beta) <= model.C).all()
    assert abs(beta.sum() - (model.nu * X.shape[0] if is_novelty else 0)) <= 1e-12 * np.abs(beta).sum()


def solve_qp(matrix, y, C):
    """The dual's optimum by a general method that knows nothing of SVMs."""
    signs = np.where(y == y.max(), 1.0, -1.0)
    result = minimize(
        lambda beta: (beta @ matrix @ beta / 2 - signs @ beta, matrix @ beta - signs),
        np.zeros(len(y)),
        jac=True,
        method="SLSQP",
        bounds=[(0, C) if sign > 0 else (-C, 0) for sign in signs],
        constraints={"type": "eq", "fun": np.sum, "jac": np.ones_like},
        options={"ftol": 1e-13, "maxiter": 2000},
    )
    return result.x, -result.fun
