"""Predictions as pandas objects, alike from a model here and from a service."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from pnpe.errors import Invalid, ModelWarning


def warn(messages: Iterable[str], stacklevel: int = 3) -> None:
    if text := "\n".join(messages):
        warnings.warn(text, ModelWarning, stacklevel=stacklevel)


def predictions(values: Any, rows: object) -> pd.Series:
    return pd.Series(values, _index(rows), name="prediction")


def scores(values: Any, classes: Sequence[object], rows: object) -> pd.Series | pd.DataFrame:
    if pd.api.types.is_list_like(values[0]):
        return pd.DataFrame(values, _index(rows), list(classes))
    return pd.Series(values, _index(rows), name="score")


def probabilities(values: Any, classes: Sequence[object], rows: object) -> pd.DataFrame:
    if values is None:
        raise Invalid(
            "no_probabilities",
            "This model has no probabilities. Train a classifier with `params.probability`.",
        )
    return pd.DataFrame(values, _index(rows), list(classes))


def _index(rows: object) -> pd.Index | None:
    return rows.index if isinstance(rows, pd.DataFrame) else None
