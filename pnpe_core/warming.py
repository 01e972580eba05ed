"""Compiles the loops, or loads them from Numba's cache, ahead of the first request."""

import numpy as np

from pnpe_core.certificate import Certificate
from pnpe_core.estimators.svc import SVC
from pnpe_core.kernels.functions import Linear, Rbf
from pnpe_core.model import KernelModel


def warm_up(training: bool = True) -> None:
    """After this no prediction pauses to compile, nor, with `training`, does any fit.

    >>> warm_up(training=False)
    """
    random, certificate = np.random.default_rng(0), Certificate(0, 0, 0, 0, False, False, 0, 0, 0)
    dense, thin = np.eye(12) + random.random((12, 12)), np.eye(12)
    for kernel, vectors in ((Rbf(), dense), (Rbf(), thin), (Linear(), dense)):
        for classes in (2, 3):
            pairs = classes * (classes - 1) // 2
            layout = (
                np.arange(12),
                np.full(classes, 12 // classes),
                np.ones((classes - 1, 12)),
                np.zeros(pairs),
            )
            model = KernelModel(kernel, vectors, *layout, certificate, np.ones((pairs, 2)))
            for rows in (dense[:1], dense):
                model.class_outputs(rows, calibrated=True)
    if training:
        X = random.normal(size=(1700, 3))
        y = X[:, 0] + random.normal(size=len(X)) > 0
        for name in ("rbf", "linear", "poly"):
            SVC(kernel=name, n_jobs=1).fit(X, y)
            small = SVC(kernel=name, n_jobs=1, pre_extraction="none").fit(X[:400], y[:400])
            SVC(kernel=name, n_jobs=1, probability=True).fit(X[:420], y[:420], from_model=small)
