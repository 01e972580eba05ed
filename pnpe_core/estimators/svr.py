"""The support vector regressor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from pnpe_core.estimators import checks
from pnpe_core.estimators.base import KernelMachine, MachineOutputs, TrainingSet
from pnpe_core.kernels.gram import Engine
from pnpe_core.problems.duplicates import Merged
from pnpe_core.problems.regression import EpsilonRegression

_LARGEST_TARGET = 1e30


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(RegressorMixin, KernelMachine):
    """A kernel SVM regressor, trained by PN-pe to a certified duality gap.

    It takes the parameters of `sklearn.svm.SVR`; `Parameters` lists the differences.
    """

    C: float = 1.0
    epsilon: float = 0.1

    def outputs(self, X: Any) -> MachineOutputs:
        values = self._pair_scores(X)[:, 0]
        return MachineOutputs(values, values, None)

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        X, y = checks.training_rows(self, X, y, y_numeric=True)
        if not np.abs(y := y.astype(np.float64)).max() <= _LARGEST_TARGET:
            raise ValueError(f"Every target must be a number of at most {_LARGEST_TARGET:g}. Scale them.")
        weights = checks.row_weights(sample_weight, len(y))
        return TrainingSet(checks.canonical(X), y, weights, weights)

    def _task(self, examples: TrainingSet, merged: Merged, engine: Engine) -> EpsilonRegression:
        return EpsilonRegression(merged, float(self.huber or 0), examples.targets, float(self.epsilon))
