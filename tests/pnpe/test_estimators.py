"""The table estimators, in scikit-learn's tools."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import pnpe
from tests.pnpe.samples import houses, patients

PROBABLE = {"probability": True}


def test_cross_validation_of_raw_columns():
    X = patients(300)
    y = X.pop("state")
    assert cross_val_score(pnpe.TableClassifier(), X, y, cv=2, scoring="roc_auc").min() > 0.75
    grid = GridSearchCV(pnpe.TableClassifier(), {"params": [{"C": 1e-6}, {"C": 1}]}, cv=2).fit(X, y)
    assert grid.best_params_ == {"params": {"C": 1}}


@pytest.mark.parametrize("labels", [["b", "C", "a"], ["10", "9", "8"], [3, -1, 7], [True, False], ["b", "C"]])
def test_columns_follow_classes_whatever_the_models_own_order(labels):
    y = np.repeat(labels, 20)
    X = np.repeat(np.arange(len(labels)), 20)[:, None] + np.random.default_rng(0).normal(0, 0.1, (len(y), 2))
    fitted = pnpe.TableClassifier(params=PROBABLE).fit(X, y)
    assert fitted.classes_.tolist() == sorted(labels)
    assert (
        fitted.predict(X).tolist()
        == fitted.classes_[fitted.predict_proba(X).argmax(1)].tolist()
        == y.tolist()
    )
    scores = fitted.decision_function(X)
    assert (fitted.classes_[scores.argmax(1) if scores.ndim == 2 else 1 * (scores > 0)] == y).all()


def test_a_regressor_takes_polars_weights_and_a_column_called_target():
    X = houses()
    y = X.pop("price")
    X = X.set_axis(["target", "Weight", *X.columns[2:]], axis=1)
    weights = np.r_[np.ones(len(y) - 20), np.zeros(20)]
    fitted = pnpe.TableRegressor().fit(pl.from_pandas(X), y.where(weights > 0, -1e6), weights)
    assert fitted.model_.features == X.columns.tolist()
    assert fitted.score(X, y) > 0.8


def test_an_unfitted_estimator_says_so():
    with pytest.raises(NotFittedError):
        clone(pnpe.TableRegressor(seed=3)).predict(pd.DataFrame({"a": [1]}))
