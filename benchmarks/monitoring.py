"""The sections of `benchmarks.decisions` on drift and promotion. Each cuts a shuffled table in halves."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

import pnpe
from pnpe.analysis.comparison import compare
from pnpe.analysis.evaluation import Evaluation

TABLES = ["abalone", "ames", "credit", "hpc", "hypothyroid"]
DRIFT = ["false alarms, %", "of the predictions, %", "triplings found, %", "swaps found, %"]
PROMOTION = ["shuffled labels, %", "sound over shuffled, %", "ten times the rows, %", "equally good, %"]

_UNLIKE_RATIO, _UNLIKE_SHARE = 1.5, 0.05
_FEWEST_CHANGED, _MOST_CLASSES = 20, 10


def drift(*parts: pd.DataFrame, **fields: Any) -> list[float]:
    training, rest = _halves(*parts)
    model = pnpe.train(training, **fields)
    same = model.drift(rest)
    tripled, swapped = _changes(model, rest)
    found = {each.name: each.drifted for each in model.drift(rest.assign(**tripled, **swapped)).columns}
    outcomes = (
        [column.drifted for column in same.columns],
        [same.predictions.drifted],
        *([found[name] for name in names] for names in (tripled, swapped)),
    )
    return [100 * float(np.mean(each)) if each else np.nan for each in outcomes]


def promotion(*parts: pd.DataFrame, **fields: Any) -> list[float]:
    """How often a model of one half goes live over one of the other."""
    old, new = _halves(*parts)
    # As classes, abalone's ages differ between the halves, and a version with other classes never goes live.
    fields["task"] = "regression" if old.target.nunique() > _MOST_CLASSES else "classification"

    def train(rows: pd.DataFrame) -> pnpe.Model:
        return pnpe.train(rows, refit=False, **fields)

    def shuffled(rows: pd.DataFrame) -> pnpe.Model:
        return train(rows.assign(target=np.roll(rows.target, 1)))  # they are in random order

    live, sound, few = train(old), train(new), old[: len(old) // 10]
    pairs = (shuffled(new), live), (sound, shuffled(few)), (sound, train(few)), (sound, live)
    return [100.0 * _is_better(*pair) for pair in pairs]


def _is_better(new: pnpe.Model, live: pnpe.Model) -> bool:
    assert isinstance(new.held_out, Evaluation)
    return compare({"": new.held_out}, live.predictors).better


def _halves(*parts: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = pd.concat(parts)
    return table[: len(table) // 2], table[len(table) // 2 :]


def _changes(model: pnpe.Model, rows: pd.DataFrame) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """Each column of numbers tripled, and two categories swapped in each other. Each is judged alone."""
    tripled, swapped, random = {}, {}, np.random.default_rng(rows.index[0])
    for name, kind in model.report.columns.items():
        values = rows[name]
        if kind == "numeric" and np.count_nonzero(values.fillna(0)) >= _FEWEST_CHANGED:
            tripled[name] = 3 * values
        elif kind == "categorical":
            shares = values.value_counts() / len(values)
            unlike = [
                (first, second)
                for first, second in combinations(shares.index, 2)
                if shares[first] >= max(_UNLIKE_RATIO * shares[second], shares[second] + _UNLIKE_SHARE)
            ]
            if unlike:
                first, second = unlike[random.integers(len(unlike))]
                swapped[name] = values.replace({first: second, second: first})
    return tripled, swapped
