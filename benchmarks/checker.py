"""One float64 judge for every trainer's models. It uses NumPy and scikit-learn's kernels, none of pnpe."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.extmath import row_norms

_BLOCK_VALUES = 1 << 22


class Fitted(NamedTuple):
    """The public attributes that all the trainers share, in scikit-learn's layout."""

    support: np.ndarray
    dual_coef: np.ndarray
    intercept: np.ndarray

    @classmethod
    def of(cls, model: Any) -> "Fitted":
        coefficients = model.dual_coef_.toarray() if sparse.issparse(model.dual_coef_) else model.dual_coef_
        return cls(
            np.asarray(model.support_, int),
            np.asarray(coefficients, float),
            np.asarray(model.intercept_, float),
        )


class Verdict(NamedTuple):
    primal: float
    dual: float
    gap: float  # of the worst pair of classes


def judge(fitted: Fitted, X: Any, y: np.ndarray, bounds: Any, kernel: str, **kernel_params: float) -> Verdict:
    """`bounds` is C, or C times each row's weight."""
    classes, labels = np.unique(y, return_inverse=True)
    bounds = np.broadcast_to(np.asarray(bounds, float), len(y))
    if len(classes) > 2:
        return _judge_pairs(fitted, X, labels, bounds, kernel, kernel_params)
    beta, scores = _one_problem(fitted, X, kernel, kernel_params)
    signs, half_norm = np.where(labels == 1, 1.0, -1.0), beta @ scores / 2
    losses = np.maximum(0, 1 - signs * (scores + fitted.intercept[0]))
    return _verdict([(half_norm + bounds @ losses, signs @ beta - half_norm)])


def _judge_pairs(
    fitted: Fitted, X: Any, labels: np.ndarray, bounds: np.ndarray, kernel: str, params: dict[str, float]
) -> Verdict:
    """A class at a time, since its rows take part in all its pairs."""
    count, owners, vectors = labels.max() + 1, labels[fitted.support], X[fitted.support]
    numbers = np.zeros((count, count), int)
    numbers[np.triu_indices(count, 1)] = np.arange(len(fitted.intercept))
    objectives, places = np.zeros((len(fitted.intercept), 2)), np.full(len(labels), -1)
    places[fitted.support] = np.arange(len(owners))
    for label in range(count):
        pairs, signs = (
            np.delete((numbers[label] + numbers[:, label]), label),
            np.where(np.arange(count - 1) >= label, 1.0, -1.0),
        )
        own, other = np.flatnonzero(owners == label), np.flatnonzero(owners != label)
        entries = (
            fitted.dual_coef[label - (owners[other] < label), other],
            (other, owners[other] - (owners[other] > label)),
        )
        theirs = sparse.csr_array(entries, shape=(len(owners), count - 1))
        members = np.flatnonzero(labels == label)
        for rows in np.array_split(members, len(members) * len(owners) // _BLOCK_VALUES + 1):
            values = (
                kernel_values(kernel, X[rows], vectors, params) if len(owners) else np.zeros((len(rows), 0))
            )
            scores = values[:, own] @ fitted.dual_coef[:, own].T + values @ theirs
            beta = np.zeros_like(scores)
            beta[places[rows] >= 0] = fitted.dual_coef[:, places[rows][places[rows] >= 0]].T
            half_norms = (beta * scores).sum(axis=0) / 2
            losses = bounds[rows] @ np.maximum(0, 1 - signs * (scores + fitted.intercept[pairs]))
            objectives[pairs] += np.column_stack([half_norms + losses, signs * beta.sum(axis=0) - half_norms])
    return _verdict(objectives)


def judge_regression(
    fitted: Fitted, X: Any, y: np.ndarray, C: float, epsilon: float, kernel: str, **kernel_params: float
) -> Verdict:
    beta, scores = _one_problem(fitted, X, kernel, kernel_params)
    half_norm, losses = beta @ scores / 2, np.maximum(0, np.abs(y - scores - fitted.intercept[0]) - epsilon)
    return _verdict([(half_norm + C * losses.sum(), y @ beta - epsilon * np.abs(beta).sum() - half_norm)])


def judge_novelty(fitted: Fitted, X: Any, nu: float, kernel: str, **kernel_params: float) -> Verdict:
    beta, scores = _one_problem(fitted, X, kernel, kernel_params)
    half_norm, offset = beta @ scores / 2, -fitted.intercept[0]
    return _verdict(
        [(half_norm - nu * len(beta) * offset + np.maximum(0, offset - scores).sum(), -half_norm)]
    )


def _one_problem(
    fitted: Fitted, X: Any, kernel: str, params: dict[str, float]
) -> tuple[np.ndarray, np.ndarray]:
    beta = np.zeros(X.shape[0])
    beta[fitted.support] = fitted.dual_coef[0]
    return beta, _scores(X, beta, kernel, params)


def _verdict(objectives: Any) -> Verdict:
    primals, duals = np.array(objectives).T
    gaps = (primals - duals) / np.maximum(np.maximum(abs(primals), abs(duals)), 1e-300)
    return Verdict(float(primals.sum()), float(duals.sum()), float(gaps.max()))


def kernel_values(kernel: str, X: Any, other: Any, params: dict[str, float]) -> np.ndarray:
    if kernel != "tanimoto":
        return pairwise_kernels(X, other, metric=kernel, filter_params=True, **params)
    inner = pairwise_kernels(X, other)
    union = row_norms(X, squared=True)[:, None] + row_norms(other, squared=True) - inner
    return np.divide(inner, union, out=np.ones_like(inner), where=union > 0)


def _scores(X: Any, beta: np.ndarray, kernel: str, params: dict[str, float]) -> np.ndarray:
    support = np.flatnonzero(beta)
    scores = np.zeros(X.shape[0])
    if not len(support):
        return scores
    if kernel == "linear":
        return X @ (X.T @ beta)
    centre = np.median(X[support], axis=0) if kernel == "rbf" and not sparse.issparse(X) else None
    side = int(_BLOCK_VALUES**0.5)
    for start in range(0, len(scores), side):
        rows = X[start : start + side] if centre is None else X[start : start + side] - centre
        for part in np.array_split(support, len(support) // side + 1):
            vectors = X[part] if centre is None else X[part] - centre
            values = kernel_values(kernel, rows, vectors, params)
            scores[start : start + side] += values @ beta[part]
    return scores
