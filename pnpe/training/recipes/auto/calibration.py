"""Probabilities for groups that training has not seen. Leaving one row out would leave its group in."""

import time

import numpy as np
from sklearn.base import clone

from pnpe.features.arrays import Matrix
from pnpe_core import SVC

_FOLDS, _FOLD_TOL = 3, 0.02


def across_groups(
    svm: SVC, matrix: Matrix, codes: np.ndarray, weights: np.ndarray, groups: np.ndarray, deadline: float
) -> tuple[SVC, np.ndarray | None]:
    """The SVM calibrated on folds of whole groups, and the first pair's scores in them.

    It stays as it is if time runs out, or if a class lies within one fold.
    """
    folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
    pair_scores = np.empty((len(codes), len(svm.intercept_)))
    for fold in range(_FOLDS):
        kept, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        has_all = np.bincount(codes[kept], weights[kept], len(svm.classes_)).all()
        if not (has_all and len(held_out)) or time.monotonic() > deadline:
            return svm, None
        model = clone(svm).set_params(tol=_FOLD_TOL).fit(matrix[kept], codes[kept], weights[kept]).model_
        pair_scores[held_out] = model.pair_scores(matrix[held_out])
    return svm.recalibrated(pair_scores, codes, weights), pair_scores[:, 0]
