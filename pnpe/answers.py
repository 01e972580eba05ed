"""Predictions as pandas objects, alike from a model here and from a service."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from math import nan
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pnpe.errors import Invalid, ModelWarning
from pnpe.multi_target import merged_warnings
from pnpe.records import Record
from pnpe.tables.form import Form
from pnpe.tables.table import apart_from

Member = TypeVar("Member")

_HELD: ContextVar[list[str] | None] = ContextVar("held_warnings", default=None)


def warn(messages: Iterable[str], stacklevel: int = 3) -> None:
    if (held := _HELD.get()) is not None:
        held += messages
    elif text := "\n".join(messages):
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


def intervals(
    values: Iterable[Any], classes: Sequence[object], rows: object, form: Form | None = None
) -> pd.Series | pd.DataFrame:
    given = _spread(list(values), form)
    if classes:
        return pd.Series(given, _index(rows), object, "interval")
    return _by_class(given, ["low", "high"], rows)


def explanations(values: Iterable[Any], rows: object, form: Form | None = None) -> pd.DataFrame:
    """`base`, the columns with the largest contributions first, and `rest`."""
    given = [each or {"base": nan, "contributions": {}, "rest": nan} for each in _spread(list(values), form)]
    sizes: Counter[str] = Counter()
    for each in given:
        sizes.update({name: abs(value) for name, value in each["contributions"].items()})
    names = [name for name, _ in sizes.most_common()]
    cells = np.empty((len(given), len(names) + 2))
    for line, each in zip(cells, given, strict=True):
        line[:] = [each["base"], *(each["contributions"].get(name, nan) for name in names), each["rest"]]
    return pd.DataFrame(cells, _index(rows), ["base", *apart_from(names, ["base", "rest"]), "rest"])


def by_target(members: Mapping[str, Member], answer: Callable[[Member], Any]) -> pd.DataFrame:
    """Each target's answer, side by side: under its name, and under that its own columns if any has several.

    A target without probabilities is left out of them, unless all are.
    """
    found, refusals = {}, []
    remarks: dict[str, list[str]] = {name: [] for name in members}
    for name, member in members.items():
        token = _HELD.set(remarks[name])
        try:
            found[name] = answer(member)
        except Invalid as error:
            if error.code != "no_probabilities":
                raise
            refusals.append(error)
        finally:
            _HELD.reset(token)
    if not found:
        raise refusals[0]
    warn(merged_warnings({name: remarks[name] for name in found}), stacklevel=5)
    if any(isinstance(each, pd.DataFrame) for each in found.values()):
        found = {name: pd.DataFrame(each) for name, each in found.items()}
    return pd.concat(found, axis="columns")


def of_service(answer: Record, make: Callable[[Record], Any]) -> Any:
    """What `make` gives for a service's answer of one target or, side by side, for each of several."""
    if not isinstance(answer.classes, dict):
        return make(answer)
    return by_target({name: _of_target(answer, name) for name in answer.classes}, make)


def _of_target(answer: Record, target: str) -> Record:
    own = Record(answer, classes=answer.classes[target])
    for field, rows in answer.items():
        if isinstance(rows, list) and field != "warnings":
            has_it = any(row is not None and target in row for row in rows)
            own[field] = [row and row[target] for row in rows] if has_it else None
    return own


def _spread(values: Any, form: Form | None) -> Any:
    return list(form.spread(values)) if form and form.gaps else values


def _by_class(values: Any, classes: Sequence[object], rows: object) -> pd.DataFrame:
    if isinstance(values, list):
        values = [[nan] * len(classes) if row is None else list(row) for row in values]
    return pd.DataFrame(values, _index(rows), list(classes))


def _index(rows: object) -> pd.Index | None:
    return rows.index if isinstance(rows, pd.DataFrame) else None
