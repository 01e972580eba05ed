"""`pnpe.train` as scikit-learn estimators."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from pnpe.api import train
from pnpe.features.arrays import dense
from pnpe.model import Model
from pnpe.tables.cells.words import Lookup
from pnpe.tables.frames import is_frame
from pnpe.tables.spelling import spell


class _TableEstimator(BaseEstimator):
    _task: str

    def __init__(
        self,
        *,
        recipe: str | None = None,
        ignore: list[str] | None = None,
        scale: str | None = None,
        validation: float = 0.0,
        split: dict[str, str] | None = None,
        seed: int = 0,
        params: dict[str, Any] | None = None,
        search: str | dict[str, Any] | None = None,
    ) -> None:
        self.ignore, self.scale, self.validation, self.split = ignore, scale, validation, split
        self.recipe, self.seed, self.params, self.search = recipe, seed, params, search

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`X` is a table of raw columns, or an array. `y` and the weights follow its rows by position.

        A `y` of several columns is several targets, and the predictions then have a column for each.
        """
        frame, columns = _as_frame(X), _target_columns(y)
        check_consistent_length(frame, *columns, sample_weight)
        names = ["target"] if len(columns) == 1 else [f"target {place}" for place in range(len(columns))]
        added = {_free_name(name, frame): values for name, values in zip(names, columns, strict=True)}
        fields: dict[str, Any] = {
            name: value for name, value in self.get_params().items() if value is not None
        }
        fields["target"] = list(added) if len(added) > 1 else next(iter(added))
        if sample_weight is not None:
            fields["weight"] = _free_name("weight", frame)
            added[fields["weight"]] = np.asarray(sample_weight)
        self.model_ = train(frame.assign(**added), task=self._task, progress=False, **fields)
        self._fitted_to(columns)
        self.n_features_in_ = frame.shape[1]
        self.feature_names_in_ = np.array([str(name) for name in frame.columns], dtype=object)
        return self

    def _fitted_to(self, columns: list[np.ndarray]) -> None:
        self.n_outputs_ = len(columns)

    def _rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return _as_frame(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.multi_output = True
        return tags


class TableClassifier(ClassifierMixin, _TableEstimator):
    """A classifier of raw columns. The parameters are fields of `pnpe.train`, and `model_` is its `Model`.

    `validation` is 0 by default, because scikit-learn's tools hold out their own rows.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> bool(cross_val_score(TableClassifier(), X, y, cv=3).mean() > 0.9)
    True
    """

    _task = "classification"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        assert tags.classifier_tags is not None
        tags.classifier_tags.multi_label = True
        return tags

    def _fitted_to(self, columns: list[np.ndarray]) -> None:
        super()._fitted_to(columns)
        models = [model for model, _ in self.model_.members().values()]
        self._labels = [_Labels(*pair) for pair in zip(models, columns, strict=True)]
        self.classes_ = _one_or_list([each.classes for each in self._labels])

    def predict(self, X: Any) -> np.ndarray:
        """A label for each row."""
        return _one_or_columns(self._each(_Labels.predict, X))

    def predict_proba(self, X: Any) -> Any:
        """A column for each of `classes_`. Of several targets, a list with such an array for each."""
        return _one_or_list(self._each(_Labels.probabilities, X))

    def decision_function(self, X: Any) -> Any:
        """Of two classes, a score that is positive for `classes_[1]`. Of more, a column for each.

        Of several targets, a column for each if all have two classes, and else a list.
        """
        scores = self._each(_Labels.scores, X)
        return _one_or_columns(scores) if all(each.ndim == 1 for each in scores) else _one_or_list(scores)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Of several targets, the share of the rows in which all are right."""
        predicted = self.predict(X)
        if predicted.ndim == 1:
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        right = [own == truth for own, truth in zip(predicted.T, _target_columns(y), strict=True)]
        return float(np.average(np.all(right, axis=0), weights=sample_weight))

    def _each(self, method: Callable[["_Labels", pd.DataFrame], np.ndarray], X: Any) -> list[np.ndarray]:
        rows = self._rows(X)
        return [method(each, rows) for each in self._labels]


class _Labels:
    """One target's model, answering with scikit-learn's classes."""

    def __init__(self, model: Model, y: np.ndarray) -> None:
        self.model, self.classes = model, np.unique(pd.Series(y).dropna().to_numpy())
        # The model has its own order, and takes labels that differ only in spelling for one class.
        find = Lookup([spell(label) for label in self.classes.tolist()])
        self._places = np.array([find(text) for text in model.predictor.manifest.spellings])

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        own = pd.Index(self.model.classes).get_indexer(pd.Index(self.model.predict(rows).to_numpy()))
        return self.classes[self._places[own]]

    def probabilities(self, rows: pd.DataFrame) -> np.ndarray:
        return self._by_class(self.model.predict_proba(rows).to_numpy(), 0.0)

    def scores(self, rows: pd.DataFrame) -> np.ndarray:
        scores = self.model.decision_function(rows).to_numpy()
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        scores = self._by_class(scores, scores.min())
        return scores[:, 1] if len(self.classes) == 2 else scores

    def _by_class(self, values: np.ndarray, absent: float) -> np.ndarray:
        placed = np.full((len(values), len(self.classes)), absent)
        placed[:, self._places] = values
        return placed


class TableRegressor(RegressorMixin, _TableEstimator):
    """A regressor of raw columns, with the parameters of `TableClassifier`.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> TableRegressor().fit(X[:350], y[:350]).score(X[350:], y[350:]) > 0.4
    True
    """

    _task = "regression"

    def predict(self, X: Any) -> np.ndarray:
        """A number for each row."""
        rows = self._rows(X)
        return self.model_.predict(rows).to_numpy()


def _target_columns(y: Any) -> list[np.ndarray]:
    if len(shape := np.shape(y)) == 2 and shape[1] > 1:
        table = _as_frame(y.toarray() if hasattr(y, "toarray") else y)
        return [column.to_numpy() for _, column in table.items()]
    return [column_or_1d(y, warn=True)]


def _as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if is_frame(X):
        return pa.table(X).to_pandas(types_mapper=pd.ArrowDtype)
    return pd.DataFrame(dense(X) if hasattr(X, "toarray") else X).infer_objects().add_prefix("x")


def _free_name(name: str, frame: pd.DataFrame) -> str:
    taken = Lookup([str(column) for column in frame.columns])
    while taken(name) >= 0:
        name = f"the {name}"
    return name


def _one_or_list(arrays: list[np.ndarray]) -> Any:
    return arrays[0] if len(arrays) == 1 else arrays


def _one_or_columns(arrays: list[np.ndarray]) -> np.ndarray:
    """Each column keeps its own kind of label."""
    if len(arrays) == 1:
        return arrays[0]
    is_mixed = len({each.dtype.kind for each in arrays}) > 1
    return np.stack(arrays, axis=1, dtype=object if is_mixed else None)
