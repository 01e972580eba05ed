"""The support vector regressor."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from pnpe_core.estimators import checks
from pnpe_core.estimators.base import KernelMachine, MachineOutputs
from pnpe_core.problems.regression import EpsilonRegression
from pnpe_core.settings import TrainingSet

_LARGEST_TARGET = 1e30  # SMO steps hold errors in float32


@dataclass(kw_only=True, eq=False, repr=False)
class KernelRegressor(RegressorMixin, KernelMachine):
    """What `SVR` and `NuSVR` share."""

    def outputs(self, X: Any) -> MachineOutputs:
        values = self._pair_scores(X)[:, 0]
        return MachineOutputs(values, values, None)

    def _training_set(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        X, y = checks.training_rows(self, X, y, y_numeric=True)
        if not np.abs(y := y.astype(np.float64)).max() <= _LARGEST_TARGET:
            raise ValueError(f"Every target must be a number of at most {_LARGEST_TARGET:g}. Scale them.")
        weights = checks.row_weights(sample_weight, len(y))
        return TrainingSet(checks.canonical(X), y, weights, weights)


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(KernelRegressor):
    """A kernel SVM regressor, trained by PN-pe to a certified duality gap.

    It takes the parameters of `sklearn.svm.SVR`; `Parameters` lists the differences.

    >>> model = SVR(kernel="linear", C=100, epsilon=0.0).fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0])
    >>> model.predict([[3.0]]).round(1)
    array([7.])
    """

    _FORMULATION: ClassVar = EpsilonRegression

    C: float = 1.0
    epsilon: float = 0.1
