"""Splits rows into folds, and turns a fold into the matrices that its fits share."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from pnpe_core.arrays import Floats, Indices, Matrix

_LEAST_PER_CLASS = 10  # in the smallest sample, so that every fold has the class


class FoldIndices(NamedTuple):
    train: Indices
    test: Indices


class FoldRows(NamedTuple):
    X: Matrix
    y: np.ndarray
    weights: Floats | None


class Fold(NamedTuple):
    train: FoldRows
    test: FoldRows


@dataclass(frozen=True)
class SearchData:
    X: Any
    y: np.ndarray
    weights: Floats | None
    strata: Indices  # the classes; all 0 for regression
    transformer: Any
    is_pairwise: bool

    def fold(self, split: FoldIndices) -> Fold:
        """The transformer sees only the fold's training rows."""
        train, test = self._part(split.train, split.train), self._part(split.test, split.train)
        if self.transformer is None:
            return Fold(train, test)
        own = clone(self.transformer) if hasattr(self.transformer, "get_params") else self.transformer
        fitted = own.fit(train.X, train.y)
        return Fold(*(part._replace(X=fitted.transform(part.X)) for part in (train, test)))

    def _part(self, rows: Indices, training_rows: Indices) -> FoldRows:
        is_table = hasattr(self.X, "shape") or isinstance(self.X, list)
        X = _safe_indexing(self.X, rows) if is_table else self.X[rows]
        weights = None if self.weights is None else self.weights[rows]
        return FoldRows(X[:, training_rows] if self.is_pairwise else X, self.y[rows], weights)


def stratified_splits(
    strata: Indices, groups: Indices, count: int, random: np.random.Generator
) -> list[FoldIndices]:
    """Whole groups are dealt out class by class. scikit-learn's own way loops in Python over every group."""
    _, first_rows, groups = np.unique(groups, return_index=True, return_inverse=True)
    shuffled = random.permutation(len(first_rows))
    folds = np.empty(len(shuffled), np.int64)
    folds[shuffled[np.argsort(strata[first_rows[shuffled]], kind="stable")]] = np.arange(len(folds)) % count
    masks = (folds[groups] == fold for fold in range(min(count, len(folds))))
    return [FoldIndices((~mask).nonzero()[0], mask.nonzero()[0]) for mask in masks if not mask.all()]


def sample_ranks(strata: Indices, random: np.random.Generator) -> Floats:
    """The rows ranked below a share make a stratified sample of that share, with some of every class."""
    order = random.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    sizes = np.bincount(strata)
    within = np.empty(len(strata))
    within[order] = np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[strata[order]]
    return np.where(within < _LEAST_PER_CLASS, 0.0, within / sizes[strata])
