"""Estimators that choose their own parameters by cross-validation."""

import copy
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from pnpe_core.arrays import Floats
from pnpe_core.estimators import checks
from pnpe_core.estimators.base import HARD_MARGIN_C, KernelMachine
from pnpe_core.estimators.cv_results import cv_results
from pnpe_core.estimators.parameters import ClassParameters, Parameters, gives_probabilities
from pnpe_core.estimators.svc import SVC
from pnpe_core.estimators.svr import SVR
from pnpe_core.feedback import checking_input, warn
from pnpe_core.fitting import Fit
from pnpe_core.kernels.functions import Precomputed, kernel_class
from pnpe_core.kernels.gamma import resolve_gamma
from pnpe_core.kernels.rows import as_rows
from pnpe_core.problems.duplicates import find_copies
from pnpe_core.problems.formulation import power_of_two_below
from pnpe_core.problems.regression import robust_spread
from pnpe_core.search import metrics
from pnpe_core.search.cross_validation import CheckedFold, CrossValidator, Point
from pnpe_core.search.folds import Fold, FoldIndices, SearchData, sample_ranks, stratified_splits
from pnpe_core.search.results import SearchCallback, Selection
from pnpe_core.search.selection import select
from pnpe_core.threads import serial_blas

DEFAULT_SECONDS = 300.0
_AXES = "C", "gamma", "epsilon", "degree", "coef0"
_SEARCH_SHARE = 0.75  # of max_seconds; the rest is for the final fit
_SCALE_ROWS = 5000  # enough for a variance that is rounded to a power of two


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray)


def _checked_fold(template: KernelMachine, scorer: Any, needs_two_classes: bool, fold: Fold) -> CheckedFold:
    """Scorers want an estimator, so each fit is dressed as one."""
    unfitted, (X, y, weights) = copy.copy(template), fold.test
    rows = unfitted._training_set(*fold.train)
    if needs_two_classes and len(np.unique(y)) < 2:
        raise ValueError("A fold has only one class, on which the metric is not defined.")

    def score(fit: Fit, point: Point) -> float:
        estimator = copy.copy(unfitted)
        for name, value in point:  # set_params would take longer than a small fit
            setattr(estimator, name, value)
        estimator._take(fit, rows.X.shape)
        return scorer(estimator, X, y, **({} if weights is None else {"sample_weight": weights}))

    return CheckedFold(rows, score)


@dataclass(kw_only=True, eq=False, repr=False)
class _Search(Parameters):
    """Takes the estimator's parameters, and these.

    Parameters
    ----------
    C, gamma : None lets the search pick the range. A list is searched as it is, and so is one for `epsilon`,
        `degree` or `coef0`. A single value is fixed.
    folds : How many, or a scikit-learn splitter, or a list of (train, test) rows.
    metric : A scikit-learn scorer or its name. None is accuracy, or R squared.
    transformer : Fitted inside each fold, and then on all rows.
    max_seconds : For the search and the final fit. None gives the search five minutes, and the fit no limit.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, n_splits_ : As in `GridSearchCV`.
    selection_ : The same and more, as a `Selection`.

    The fitted attributes of `best_estimator_` are also the search's own.
    """

    _ESTIMATOR: ClassVar[type[KernelMachine]]

    C: float | Sequence[float] | None = None
    gamma: Any = None
    folds: Any = 5
    metric: Any = None
    transformer: Any = None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, callback: Any = None
    ) -> Self:
        """`callback` gets a `SearchProgress` as the folds are fitted, then the final fit's `Progress`."""
        began, budget, twin = time.monotonic(), self.max_seconds, self._unfitted()
        twin.selection_ = selection = self._select(X, y, sample_weight, groups, callback, _SEARCH_SHARE)
        left = budget and max(budget - (time.monotonic() - began), (1 - _SEARCH_SHARE) * budget)
        twin.transformer_ = None if self.transformer is None else clone(self.transformer).fit(X, y)
        model = self._template().set_params(**selection.best, max_seconds=left)
        twin.best_estimator_ = model.fit(twin._transformed(X), y, sample_weight, callback)
        twin.best_params_, twin.best_index_, twin.n_splits_ = selection.best, 0, selection.folds
        twin.best_score_ = selection.candidates[0].score if selection.candidates else np.nan
        twin.cv_results_ = cv_results(selection)
        self._become(twin)
        for message in selection.warnings:
            warn(message, UserWarning, 2)
        return self

    def select(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        callback: SearchCallback | None = None,
    ) -> Selection:
        """Search, with no final fit. Rows of one group share a fold; by default, identical rows do."""
        return self._select(X, y, sample_weight, groups, callback, 1.0)

    def predict(self, X: Any) -> np.ndarray:
        return self._on_best("predict", X)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not name.endswith("_") or "best_estimator_" not in vars(self):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")
        is_about_input = name in ("n_features_in_", "feature_names_in_") and self.transformer_ is not None
        return getattr(self.transformer_ if is_about_input else self.best_estimator_, name)

    def _on_best(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self, "best_estimator_")
        return getattr(self.best_estimator_, method)(self._transformed(X))

    def _transformed(self, X: Any) -> Any:
        return X if self.transformer_ is None else self.transformer_.transform(X)

    def _template(self) -> KernelMachine:
        """The estimator, with the parameters that are fixed."""
        own = {name: getattr(self, name) for name in self._ESTIMATOR().get_params()}
        is_open = {name: own[name] is None or _is_list(own[name]) for name in _AXES if name in own}
        return self._ESTIMATOR(**{name: value for name, value in own.items() if not is_open.get(name)})

    def _select(self, X: Any, y: Any, weights: Any, groups: Any, callback: Any, share: float) -> Selection:
        if self.transformer is None and checks.are_objects(self.kernel, X):
            by_matrix = self._unfitted().set_params(kernel=Precomputed.name)
            return by_matrix._select(self.kernel(X, X), y, weights, groups, callback, share)  # type: ignore[operator]
        seconds = DEFAULT_SECONDS if self.max_seconds is None else share * self.max_seconds
        metric = self.metric or ("accuracy" if is_classifier(self) else "r2")
        with serial_blas():
            with checking_input():
                template, grid, data = self._template(), self._grid(), self._data(X, y, weights)
                self._suit(template, data, metric)
                settings, check = (
                    template._settings(),
                    partial(_checked_fold, template, get_scorer(metric), str(metric).startswith("roc_auc")),
                )
                validator = CrossValidator(template._FORMULATION, settings, data, check, seconds, callback)
                random = np.random.default_rng(settings.seed)
                splits, ranks = self._splits(data, groups, random), sample_ranks(data.strata, random)
                centres = self._centres(data, ranks)
            return select(validator, grid, centres, splits, ranks, str(metric))

    def _grid(self) -> dict[str, list[Any]]:
        checks.check_parameters(template := self._template())
        listed: dict[str, Any] = {name: getattr(self, name, None) for name in _AXES}
        grid = {name: list(values) for name, values in listed.items() if _is_list(values)}
        for name, values in grid.items():
            if not values:
                raise ValueError(f"The list for {name} must hold at least one value.")
            for value in values:
                checks.check_parameters(template.set_params(**{name: value}))
        if "C" in grid:
            grid["C"] = [HARD_MARGIN_C if value == np.inf else value for value in grid["C"]]
        return {name: [np.asarray(value).item() for value in values] for name, values in grid.items()}

    def _data(self, X: Any, y: Any, sample_weight: Any) -> SearchData:
        if self.transformer is None:
            X, y = checks.training_rows(self._template(), X, y, y_numeric=not is_classifier(self))
            X = checks.canonical(X)
        y = column_or_1d(y)
        check_consistent_length(X, y)
        weights = None if sample_weight is None else checks.row_weights(sample_weight, len(y))
        if is_classifier(self):
            check_classification_targets(y)
        strata = np.unique(y, return_inverse=True)[1] if is_classifier(self) else np.zeros(len(y), np.int64)
        return SearchData(X, y, weights, strata, self.transformer, kernel_class(self.kernel).is_pairwise)

    def _splits(self, data: SearchData, groups: Any, random: np.random.Generator) -> list[FoldIndices]:
        if not isinstance(self.folds, int | np.integer):
            splits = check_cv(self.folds).split(data.X, data.y, groups)
            return [FoldIndices(np.unique(train), np.unique(test)) for train, test in splits]
        if self.folds < 2:
            raise ValueError(f"The parameter folds is {self.folds}, but must be at least 2.")
        count = len(data.y)
        if groups is None and self.transformer is None:
            groups = find_copies(as_rows(data.X), np.zeros(count, np.int64), np.ones(count)).first
        groups = np.arange(count) if groups is None else column_or_1d(groups)
        check_consistent_length(groups, data.y)
        return stratified_splits(data.strata, groups, int(self.folds), random)

    def _centres(self, data: SearchData, ranks: Floats) -> dict[str, float]:
        """For the axes whose range is ours to pick. Powers of two keep the lattice exact."""
        centres, gamma, kind = {}, 1.0, kernel_class(self.kernel)
        if (self.C is None or self.gamma is None) and kind.is_compiled:
            rows = (ranks * len(ranks) < _SCALE_ROWS).nonzero()[0]
            X = check_array(
                data.fold(FoldIndices(rows, rows[:1])).train.X, accept_sparse="csr", dtype=np.float64
            )
            gamma = resolve_gamma("scale", kind, X, warns=False)
            if self.gamma is None and kind.gamma_power:
                centres["gamma"] = power_of_two_below(np.sqrt(2) * gamma)
        if self.C is None:
            spread = 1.0 if is_classifier(self) else robust_spread(data.y.astype(np.float64))
            centres["C"] = power_of_two_below(np.sqrt(2) * spread * (gamma if kind.is_linear else 1.0))
        return centres

    def _suit(self, template: KernelMachine, data: SearchData, metric: Any) -> None:
        """Check the metric, and spare the folds what it does not need."""
        if not isinstance(template, SVC):
            return metrics.check_metric(metric, "regression")
        if len(classes := np.unique(data.y)) < 2:
            raise ValueError("Training needs rows of at least two classes, but got 1 class.")
        metrics.check_metric(metric, "classification", classes)
        template.probability = (self.metric is not None and metrics.needs_probabilities(metric)) and (
            template.probability or not callable(metric)
        )
        if isinstance(template.class_weight, dict):  # a fold may lack some of the classes that it names
            template._class_weights(classes, np.ones(len(classes)))
            template.class_weight = dict.fromkeys(classes.tolist(), 1.0) | template.class_weight


@dataclass(kw_only=True, eq=False, repr=False)
class SVCCV(ClassifierMixin, _Search, ClassParameters):
    """An `SVC` that chooses its parameters by cross-validation.

    >>> X = np.arange(40.0)[:, None]
    >>> SVCCV(C=10, gamma=[1e-9, 0.01, 1e3]).fit(X, X[:, 0] > 25).best_params_
    {'gamma': 0.01}
    """

    _ESTIMATOR: ClassVar = SVC

    def decision_function(self, X: Any) -> Floats:
        return self._on_best("decision_function", X)

    @available_if(gives_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        return self._on_best("predict_proba", X)


@dataclass(kw_only=True, eq=False, repr=False)
class SVRCV(RegressorMixin, _Search):
    """An `SVR` that chooses its parameters by cross-validation.

    >>> X = np.linspace(0, 6, 60)[:, None]
    >>> SVRCV(C=10, gamma=[1e-6, 1.0, 1e4]).fit(X, np.sin(X[:, 0])).best_params_
    {'gamma': 1.0}
    """

    _ESTIMATOR: ClassVar = SVR

    epsilon: float | Sequence[float] = 0.1
