"""Compiles the loops, or loads them from Numba's cache, ahead of the first request."""

import numpy as np

from pnpe_core.estimators.svc import SVC
from pnpe_core.kernels.functions import Kernel
from pnpe_core.pair_scores import PairScorer
from pnpe_core.problems.classification import class_scores


def warm_up(training: bool = True) -> None:
    """After this no prediction pauses to compile, nor, with `training`, does any fit."""
    random = np.random.default_rng(0)
    vectors = np.eye(8) + random.random((8, 8))
    for name in ("rbf", "linear"):
        predictor = PairScorer(
            Kernel(name, 1.0, 1, 0.0), vectors, np.ones((1, 8)), np.array([4, 4]), np.zeros(1)
        )
        for rows in (vectors[:1], vectors, np.eye(8)):
            class_scores(predictor.scores(rows, 1), 2)
    PairScorer(Kernel("rbf", 1.0, 1, 0.0), np.eye(8), np.ones((1, 8)), np.array([4, 4]), np.zeros(1)).scores(
        vectors, 1
    )
    if training:
        X = random.normal(size=(1700, 3))
        y = X[:, 0] + random.normal(size=len(X)) > 0
        for kernel in ("rbf", "linear", "poly"):
            SVC(kernel=kernel, n_jobs=1).fit(X, y)
            small = SVC(kernel=kernel, n_jobs=1, pre_extraction="none").fit(X[:400], y[:400])
            SVC(kernel=kernel, n_jobs=1, probability=True).fit(X[:420], y[:420], from_model=small)
