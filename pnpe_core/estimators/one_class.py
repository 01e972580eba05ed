"""The novelty detector."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin

from pnpe_core.arrays import Floats
from pnpe_core.estimators import checks
from pnpe_core.estimators.base import KernelMachine, MachineOutputs
from pnpe_core.problems.novelty import OneClass
from pnpe_core.progress import Callback
from pnpe_core.settings import TrainingSet


@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(OutlierMixin, KernelMachine):
    """Tells rows like the training rows (1) from novel ones (-1). Trained by PN-pe to a certified gap.

    It takes the parameters of `sklearn.svm.OneClassSVM`; `Parameters` lists the differences.

    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> OneClassSVM(nu=0.05, gamma=0.1).fit(X).predict([[0.0, 0.0], [9.0, 9.0]])
    array([ 1, -1])
    """

    _FORMULATION: ClassVar = OneClass

    nu: float = 0.5

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        callback: Callback | None = None,
        from_model: KernelMachine | None = None,
        support_rows: Any = None,
    ) -> Self:
        """Train. `y` is ignored."""
        return super().fit(X, y, sample_weight, callback, from_model, support_rows)

    def outputs(self, X: Any) -> MachineOutputs:
        scores = self.decision_function(X)
        return MachineOutputs(np.where(scores >= 0, 1, -1), scores, None)

    def decision_function(self, X: Any) -> Floats:
        """Negative for a novel row."""
        return self._pair_scores(X)[:, 0]

    def score_samples(self, X: Any) -> Floats:
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> Floats:
        return -self.intercept_

    def _training_set(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        X = checks.training_rows(self, X)
        weights = checks.row_weights(sample_weight, X.shape[0])
        return TrainingSet(checks.canonical(X), np.zeros(len(weights), np.int64), weights, weights)
