"""`pnpe.train` as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from pnpe.api import train
from pnpe.features.arrays import dense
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
        """`X` is a table of raw columns, or an array. `y` and the weights follow its rows by position."""
        frame, y = _as_frame(X), column_or_1d(y, warn=True)
        check_consistent_length(frame, y, sample_weight)
        added = {"target": y} | ({} if sample_weight is None else {"weight": np.asarray(sample_weight)})
        names = {field: _free_name(field, frame) for field in added}
        fields: dict[str, Any] = {
            name: value for name, value in self.get_params().items() if value is not None
        }
        fields |= names
        table = frame.assign(**{names[field]: values for field, values in added.items()})
        self.model_ = train(table, task=self._task, progress=False, **fields)
        self.n_features_in_ = frame.shape[1]
        self.feature_names_in_ = np.array([str(name) for name in frame.columns], dtype=object)
        return self

    def _rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return _as_frame(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        self.classes_ = np.unique(pd.Series(column_or_1d(y)).dropna().to_numpy())
        # The model has its own order, and takes labels that differ only in spelling for one class.
        find = Lookup([spell(label) for label in self.classes_.tolist()])
        self._places = np.array([find(text) for text in self.model_.predictor.manifest.spellings])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A label for each row."""
        rows = self._rows(X)
        return self.classes_[
            self._places[pd.Index(self.model_.classes).get_indexer(pd.Index(self.model_.predict(rows)))]
        ]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        rows = self._rows(X)
        return self._by_class(self.model_.predict_proba(rows).to_numpy(), 0.0)

    def decision_function(self, X: Any) -> np.ndarray:
        """Of two classes, a score that is positive for `classes_[1]`. Of more, a column for each."""
        rows = self._rows(X)
        scores = self.model_.decision_function(rows).to_numpy()
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        scores = self._by_class(scores, scores.min())
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _by_class(self, values: np.ndarray, absent: float) -> np.ndarray:
        placed = np.full((len(values), len(self.classes_)), absent)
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
