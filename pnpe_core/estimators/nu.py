"""The classifier and the regressor that take `nu`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pnpe_core.estimators.svc import KernelClassifier
from pnpe_core.estimators.svr import KernelRegressor
from pnpe_core.problems.nu import NuOneVsOne, NuTube
from pnpe_core.settings import TrainingSet


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVC(KernelClassifier):
    """An SVM classifier in which at most a share `nu` of the rows miss the margin, and at least that many are
    support vectors. It is certified, and takes the parameters of `sklearn.svm.NuSVC`.

    >>> X = np.arange(20.0)[:, None]
    >>> model = NuSVC(nu=0.5).fit(X, X[:, 0] > 9)
    >>> len(model.support_) >= 10, model.certificate_.proved
    (True, True)
    """

    _FORMULATION: ClassVar = NuOneVsOne

    nu: float = 0.5

    def _training_set(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        _refuse_smoothing(self.huber)
        rows = super()._training_set(X, y, sample_weight)
        totals = np.bincount(rows.targets, rows.weights)
        least, most = totals[totals > 0].min(), totals.max()
        if self.nu > (largest := 2 * least / (least + most)):
            raise ValueError(
                f"The specified nu is infeasible: classes of these sizes allow up to {largest:.3g}."
            )
        return rows


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVR(KernelRegressor):
    """An SVM regressor that picks its own `epsilon`, so that at most a share `nu` of the rows lie beyond it.
    It is certified, and takes the parameters of `sklearn.svm.NuSVR`.

    >>> model = NuSVR(kernel="linear", C=100).fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0])
    >>> model.predict([[3.0]]).round(1)
    array([7.])
    """

    _FORMULATION: ClassVar = NuTube

    nu: float = 0.5
    C: float = 1.0

    def _training_set(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        _refuse_smoothing(self.huber)
        return super()._training_set(X, y, sample_weight)


def _refuse_smoothing(huber: float | None) -> None:
    if huber is not None:
        raise ValueError("With nu the margin is not known beforehand, so huber must be None.")
