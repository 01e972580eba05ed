"""Predictions as pandas objects, alike from a model here and from a service."""

import warnings
from collections.abc import Iterable, Sequence
from math import nan
from typing import Any

import pandas as pd

from pnpe.errors import Invalid, ModelWarning
from pnpe.tables.form import Form
from pnpe.tables.table import apart_from


def warn(messages: Iterable[str], stacklevel: int = 3) -> None:
    if text := "\n".join(messages):
        warnings.warn(text, ModelWarning, stacklevel=stacklevel)


def predictions(values: Any, rows: object, form: Form | None = None) -> pd.Series:
    """A file's empty rows are missing values. A service has put them in; else `form` says where they are."""
    return pd.Series(_spread(values, form), _index(rows), name="prediction")


def scores(
    values: Any, classes: Sequence[object], rows: object, form: Form | None = None
) -> pd.Series | pd.DataFrame:
    if pd.api.types.is_list_like(values[-1]):
        return _by_class(_spread(values, form), classes, rows)
    return pd.Series(_spread(values, form), _index(rows), float, "score")


def probabilities(
    values: Any, classes: Sequence[object], rows: object, form: Form | None = None
) -> pd.DataFrame:
    if values is None:
        raise Invalid(
            "no_probabilities",
            "This model has no probabilities. Train a classifier with `params.probability`.",
        )
    return _by_class(_spread(values, form), classes, rows)


def explanations(values: Iterable[Any], rows: object, form: Form | None = None) -> pd.DataFrame:
    """`base`, the columns with the largest contributions first, and `rest`."""
    given = [each or {"contributions": {}} for each in _spread(list(values), form)]
    frame = pd.DataFrame([each["contributions"] for each in given], _index(rows), dtype=float)
    frame = frame[frame.abs().sum().sort_values(ascending=False, kind="stable").index]
    frame.columns = pd.Index(apart_from(list(frame.columns), ["base", "rest"]))
    base, rest = (
        pd.DataFrame({name: [each.get(name, nan) for each in given]}, frame.index)
        for name in ("base", "rest")
    )
    return pd.concat([base, frame, rest], axis=1)


def _spread(values: Any, form: Form | None) -> Any:
    return list(form.spread(values)) if form and form.gaps else values


def _by_class(values: Any, classes: Sequence[object], rows: object) -> pd.DataFrame:
    if isinstance(values, list):
        values = [[nan] * len(classes) if row is None else list(row) for row in values]
    return pd.DataFrame(values, _index(rows), list(classes))


def _index(rows: object) -> pd.Index | None:
    return rows.index if isinstance(rows, pd.DataFrame) else None
