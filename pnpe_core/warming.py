"""Compiles the loops, or loads them from Numba's cache, ahead of the first request."""

import numpy as np

from pnpe_core.cells.coordinates import Coordinates
from pnpe_core.cells.routing import Tree, descend
from pnpe_core.certificate import Certificate
from pnpe_core.estimators.searching import SVCCV
from pnpe_core.estimators.svc import SVC
from pnpe_core.kernels import composite_tiles
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.functions import Linear, Rbf
from pnpe_core.kernels.rows import as_rows
from pnpe_core.kernels.shapley import ProductGame
from pnpe_core.model import KernelModel
from pnpe_core.votes import own_scores


def warm_up(training: bool = True) -> None:
    """After this no prediction pauses to compile, nor, with `training`, does any fit or explanation.

    >>> warm_up(training=False)
    """
    random, certificate = np.random.default_rng(0), Certificate(0, 0, 0, 0, False, False, 0, 0, 0)
    dense, thin = np.eye(18) + random.random((18, 18)), np.eye(18)
    composite = Composite(dense_width=9)
    for kernel, vectors in ((Rbf(), dense), (Rbf(), thin), (Linear(), dense), (composite, dense)):
        for classes in (2, 3, 9):
            pairs = classes * (classes - 1) // 2
            counts, coefficients = np.full(classes, 18 // classes), np.ones((classes - 1, 18))
            layout = np.arange(18), counts, coefficients, np.zeros(pairs)
            model = KernelModel(kernel, vectors, *layout, certificate, np.ones((pairs, 2)))
            for rows in (np.tile(dense, (200, 1)), dense[:1]):  # enough to call for the tiles, and one
                model.class_outputs(rows, calibrated=True)
    none = np.zeros(0, np.int64)
    nowhere = Coordinates(none, none, np.zeros(0), np.zeros(0))
    descend(as_rows(dense), none, nowhere, Tree(np.ones(2, np.int64), np.zeros((0, 1)), np.zeros(1)))
    if training:
        X = random.normal(size=(1700, 3))
        y, wide = X[:, 0] + random.normal(size=len(X)) > 0, random.normal(size=(40, 100))
        for name in ("rbf", "linear", "poly"):
            SVC(kernel=name, n_jobs=1).fit(X, y)
            SVC(kernel=name, n_jobs=1).fit(X[:40], y[:40])
            small = SVC(kernel=name, n_jobs=1, pre_extraction="none").fit(X[:400], y[:400])
            SVC(kernel=name, n_jobs=1, probability=True).fit(X[:420], y[:420], from_model=small)
            SVC(kernel=name, n_jobs=1, pre_extraction="none", probability=True).fit(
                wide, y[:40], from_model=small
            )
        SVC(n_jobs=1, pre_extraction="none").fit(thin, y[:18])
        for count, kernel in ((800, Composite(dense_width=2)), (40, Composite(dense_width=3))):
            SVC(kernel=kernel, huber=2, n_jobs=1, probability=True).fit(X[:count], y[:count])
        for sums in (composite_tiles.position_sums, composite_tiles.category_sums):
            sums(*np.zeros((2, 1, 1), np.float32))
        SVC(cell_rows=20, n_jobs=1).fit(
            X[:40] + 1e9 * np.eye(40, 3), y[:40]
        )  # wild rows need every kind of cut
        SVC(max_vectors=8, n_jobs=1, probability=True).fit(X[:40], y[:40])
        SVCCV(C=[1], gamma=1, folds=2, n_jobs=1).select(X[:40], y[:40])
        game = ProductGame(Rbf(), dense, dense, thin, np.arange(18))
        game.values(np.ones(18), 1)
        game.gains(np.ones((18, 1)), np.tile(np.arange(18), (18, 1, 1)))
        own_scores(dense)
