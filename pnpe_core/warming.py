"""Compiles the loops, or loads them from Numba's cache, ahead of the first request."""

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.cells.coordinates import Coordinates
from pnpe_core.cells.routing import Tree, descend
from pnpe_core.certificate import Certificate
from pnpe_core.estimators.searching import SVCCV, SVRCV
from pnpe_core.estimators.svc import SVC
from pnpe_core.estimators.svr import SVR
from pnpe_core.kernels import composite_tiles
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.functions import Kernel, Linear, Rbf
from pnpe_core.kernels.rows import as_rows
from pnpe_core.kernels.shapley import ProductGame
from pnpe_core.model import KernelModel
from pnpe_core.resources import available_threads
from pnpe_core.team import team
from pnpe_core.votes import own_scores


def warm_up(training: bool = True) -> None:
    """After this no prediction pauses to compile, nor, with `training`, does any fit or explanation.

    >>> warm_up(training=False)
    """
    random = np.random.default_rng(0)
    dense, thin = np.eye(18) + random.random((18, 18)), np.eye(18)
    _predict(dense, thin)
    if training:
        _fit(random.normal(size=(1700, 3)), random.normal(size=1700), random.normal(size=(40, 100)))
        SVC(n_jobs=1, pre_extraction="none").fit(thin, np.arange(18) % 2)
        _explain(dense, thin)


def _model(kernel: Kernel, vectors: Floats, classes: int) -> KernelModel:
    height, pairs = len(vectors), classes * (classes - 1) // 2
    counts, coefficients = np.full(classes, height // classes), np.ones((classes - 1, height))
    certificate = Certificate(0, 0, 0, 0, False, False, 0, 0, 0)
    layout = np.arange(height), counts, coefficients, np.zeros(pairs)
    return KernelModel(kernel, vectors, *layout, certificate, np.ones((pairs, 2)))


def _predict(dense: Floats, thin: Floats) -> None:
    composite = Composite(dense_width=9)
    for kernel, vectors in ((Rbf(), dense), (Rbf(), thin), (Linear(), dense), (composite, dense)):
        for classes in (2, 3, 9):
            model = _model(kernel, vectors, classes)
            for rows in (np.tile(dense, (200, 1)), dense[:1]):  # enough to call for the tiles, and one
                model.class_outputs(rows, calibrated=True)
    many = np.tile(dense, (15, 1))  # so many classes are coupled in float32
    _model(Rbf(), many, len(many)).class_outputs(dense[:1], calibrated=True)
    none = np.zeros(0, np.int64)
    nowhere = Coordinates(none, none, np.zeros(0), np.zeros(0))
    descend(as_rows(dense), none, nowhere, Tree(np.ones(2, np.int64), np.zeros((0, 1)), np.zeros(1)))


def _fit(X: Floats, noise: Floats, wide: Floats) -> None:
    y = X[:, 0] + noise > 0
    for name in ("rbf", "linear", "poly"):
        SVC(kernel=name, n_jobs=1).fit(X, y)
        SVC(kernel=name, n_jobs=1).fit(X[:40], y[:40])
        small = SVC(kernel=name, n_jobs=1, pre_extraction="none").fit(X[:400], y[:400])
        SVC(kernel=name, n_jobs=1, probability=True).fit(X[:420], y[:420], from_model=small)
        SVC(kernel=name, n_jobs=1, pre_extraction="none", probability=True).fit(
            wide, y[:40], from_model=small
        )
    for count, width in ((1700, 2), (800, 2), (40, 3)):
        SVC(kernel=Composite(dense_width=width), huber=2, n_jobs=1, probability=True).fit(
            X[:count], y[:count]
        )
    for sums in (composite_tiles.position_sums, composite_tiles.category_sums):
        sums(*np.zeros((2, 1, 1), np.float32))
    X, y, noise = X[:40], y[:40], noise[:40]
    SVC(cell_rows=20, n_jobs=1).fit(X + 1e9 * np.eye(40, 3), y)  # wild rows need every kind of cut
    SVC(max_vectors=8, n_jobs=1, probability=True).fit(X, y)
    SVR(n_jobs=1).fit(X, noise)
    SVRCV(C=[1], gamma=1, folds=2, n_jobs=1).select(X, noise)
    for metric in ("accuracy", "neg_log_loss"):
        SVCCV(C=[1], gamma=1, folds=2, metric=metric, n_jobs=1).select(X, y)
    team(min(available_threads(), 2))


def _explain(dense: Floats, thin: Floats) -> None:
    game = ProductGame(Rbf(), dense, dense, thin, np.arange(18))
    game.values(np.ones(18), 1)
    game.gains(np.ones((18, 1)), np.tile(np.arange(18), (18, 1, 1)))
    own_scores(dense)
