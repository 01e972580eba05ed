"""The support vector classifier."""

import copy
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from pnpe_core.arrays import Floats, Indices
from pnpe_core.estimators import checks
from pnpe_core.estimators.base import KernelMachine, MachineOutputs
from pnpe_core.estimators.parameters import ClassParameters, gives_probabilities
from pnpe_core.probabilities import fit_sigmoid
from pnpe_core.problems.classification import OneVsOne
from pnpe_core.resources import thread_count
from pnpe_core.settings import TrainingSet


@dataclass(kw_only=True, eq=False, repr=False)
class KernelClassifier(ClassifierMixin, KernelMachine, ClassParameters):
    """What `SVC` and `NuSVC` share."""

    def decision_function(self, X: Any) -> Floats:
        """One score a row for two classes; otherwise one for each class ("ovr") or each pair ("ovo")."""
        if self.decision_function_shape == "ovo" and len(self.model_.counts) > 2:
            return self._pair_scores(X)
        return self._class_outputs(X, calibrated=False)[0]

    def predict(self, X: Any) -> np.ndarray:
        if self.decision == "score" and self.threshold is None:  # spares the probabilities
            return self.labels_from_scores(self._class_outputs(X, calibrated=False)[0])
        return self.outputs(X).predictions

    @available_if(gives_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        return self._class_outputs(X, calibrated=True)[1]

    @available_if(gives_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def outputs(self, X: Any) -> MachineOutputs:
        scores, chances = self._class_outputs(X, self._calibrates)
        if chances is None:
            return MachineOutputs(self.labels_from_scores(scores), scores, None)
        if self.threshold is not None:
            positive = self._positive_place()
            labels = self.classes_[np.where(chances[:, positive] >= self.threshold, positive, 1 - positive)]
        else:
            labels = self.labels_from_scores(chances if self.decision == "probability" else scores)
        return MachineOutputs(labels, scores, chances)

    def recalibrated(self, pair_scores: Floats, labels: Indices, weights: Floats) -> Self:
        """A copy whose probabilities are fitted to these out-of-fold scores, which have `model_`'s sign.

        `labels` are positions in `classes_`.
        """
        sigmoids, twin = self.model_.sigmoids.copy(), copy.copy(self)
        for number, (first, second) in enumerate(combinations(range(len(self.classes_)), 2)):
            rows = np.flatnonzero(np.isin(labels, (first, second)) & (weights > 0))
            sides = np.where(labels[rows] == first, 1.0, -1.0)
            sigmoids[number] = fit_sigmoid(pair_scores[rows, number], sides, weights[rows])
        twin._take(self._fit._replace(model=replace(self.model_, sigmoids=sigmoids)), self.shape_fit_)
        return twin

    def labels_from_scores(self, scores: Floats) -> np.ndarray:
        """The labels for scores of the "ovr" shape."""
        return self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)]

    @property
    def is_trained_class_(self) -> np.ndarray:
        """False for a class whose rows had no weight."""
        return self.model_.is_trained_class

    @property
    def probA_(self) -> Floats:
        """With `probB_`, each pair's sigmoid, as LIBSVM has it."""
        return self.model_.sigmoids[:, 0]

    @property
    def probB_(self) -> Floats:
        return self.model_.sigmoids[:, 1]

    @property
    def _calibrates(self) -> bool:
        return hasattr(self, "predict_proba")

    def _class_outputs(self, X: Any, calibrated: bool) -> tuple[Floats, Any]:
        if calibrated and not len(self.model_.sigmoids):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False. Fit again."
            )
        scores, chances = self.model_.class_outputs(
            checks.rows_to_score(self, X), thread_count(self.n_jobs), calibrated
        )
        return -scores if self._sign < 0 else scores, chances

    def _positive_place(self) -> int:
        known = self.classes_.tolist()
        if len(known) != 2:
            raise ValueError(f"threshold and positive_class need two classes, but there are {len(known)}.")
        if self.positive_class is not None and self.positive_class not in known:
            raise ValueError(f"positive_class is {self.positive_class!r}, but the classes are {known}.")
        return 1 if self.positive_class is None else known.index(self.positive_class)

    def _training_set(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        X, y = checks.training_rows(self, X, y)
        if y.dtype.kind not in "iub":
            check_classification_targets(y)
        classes = np.unique(y)
        labels = (y == classes[1]).astype(np.int64) if len(classes) == 2 else np.searchsorted(classes, y)
        frequencies = checks.row_weights(sample_weight, len(y))
        class_weight = self._class_weights(classes, np.bincount(labels))
        weights = frequencies * class_weight[labels]
        if not (weights >= 0).all():
            raise ValueError("Every class_weight must be a number, and none negative.")
        if (weighted := np.count_nonzero(np.bincount(labels, weights))) < 2:
            raise ValueError(
                f"Training needs rows of at least two classes, with weight, but got {weighted} class."
            )
        self.classes_, self.class_weight_ = classes, class_weight
        if self.threshold is not None or self.positive_class is not None:
            self._positive_place()
        return TrainingSet(checks.canonical(X), labels, frequencies, weights, len(classes))

    def _class_weights(self, classes: np.ndarray, counts: np.ndarray) -> Floats:
        if self.class_weight is None:
            return np.ones(len(classes))
        if isinstance(self.class_weight, str):
            return counts.sum() / (len(counts) * counts)
        known = classes.tolist()
        unknown = [label for label in self.class_weight if label not in known]
        # A fold may lack a class, so spare keys are only suspect when some class has none.
        if unknown and len(self.class_weight) - len(unknown) < len(known):
            raise ValueError(f"class_weight names {unknown}, but the classes are {known}.")
        return np.array([self.class_weight.get(label, 1.0) for label in known], np.float64)


@dataclass(kw_only=True, eq=False, repr=False)
class SVC(KernelClassifier):
    """A kernel SVM classifier, trained by PN-pe to a certified duality gap.

    It takes the parameters of `sklearn.svm.SVC`; `Parameters` and `ClassParameters` list the differences.

    >>> model = SVC(C=10).fit([[0.0], [1.0], [5.0], [6.0]], ["low", "low", "high", "high"])
    >>> model.predict([[0.5], [5.5]]).tolist(), model.certificate_.proved
    (['low', 'high'], True)
    """

    _FORMULATION: ClassVar = OneVsOne

    C: float = 1.0
