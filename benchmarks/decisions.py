"""Cuts, intervals, reasons, drift and promotion, tried: python -m benchmarks.decisions --data FOLDER

`FOLDER/tables` holds CSV files whose target is the column `target`. Each seed shuffles a table, trains on its
first rows and tests on others. A figure is the mean over the seeds, with its standard error.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import sem
from sklearn.metrics import roc_curve

import pnpe
from benchmarks import monitoring, tables

_TWO_CLASSES = ["adult", "bank", "credit", "magic", "spam"]
_MORE_CLASSES = ["hpc", "satimage"]
_NUMBERS = ["abalone", "concrete", "cpusmall", "diamonds", "housing"]
_TRAINING_SHARE, _MOST_TEST_ROWS = 0.7, 6000
_RECALL, _PRECISION, _TOP, _COST_OF_A_MISS, _LEVEL = 0.8, 0.6, 0.1, 5, 0.9


def _cuts(training: pd.DataFrame, test: pd.DataFrame, **fields: Any) -> list[float]:
    """One aim is trained for, and the others are cuts of that model."""
    positive = training.target.value_counts().idxmin()
    model = pnpe.train(training, positive_class=positive, threshold={"recall": _RECALL}, **fields)
    wanted, chances = test.target == positive, model.predict_proba(test).iloc[:, 1]

    def flagged(**aim: Any) -> pd.Series:
        return model.with_threshold(aim).predict(test) == model.classes[1]

    cheap = flagged(costs={"false_positive": 1, "false_negative": _COST_OF_A_MISS})
    alarms, found, _ = roc_curve(wanted, chances)
    least = (alarms * (~wanted).sum() + _COST_OF_A_MISS * (1 - found) * wanted.sum()).min()
    return [
        100 * (model.predict(test) == model.classes[1])[wanted].mean(),
        100 * wanted[flagged(precision=_PRECISION)].mean(),
        100 * flagged(top=_TOP).mean(),
        ((cheap & ~wanted).sum() + _COST_OF_A_MISS * (wanted & ~cheap).sum()) / least,
        *_of_sets(model, test),
    ]


def _sets(training: pd.DataFrame, test: pd.DataFrame, **fields: Any) -> list[float]:
    return _of_sets(pnpe.train(training, task="classification", **fields), test)


def _of_sets(model: pnpe.Model, test: pd.DataFrame) -> list[float]:
    sets: Any = model.predict_interval(test, _LEVEL)
    held = [label in labels for label, labels in zip(test.target, sets, strict=True)]
    return [100 * float(np.mean(held)), sets.map(len).mean()]


def _ranges(training: pd.DataFrame, test: pd.DataFrame, **fields: Any) -> list[float]:
    """The constant width is the least that covers as many of the test rows."""
    model = pnpe.train(training, task="regression", **fields)
    ranges = model.predict_interval(test, _LEVEL)
    covered = test.target.between(ranges.low, ranges.high).mean()
    constant = 2 * np.quantile(np.abs(test.target - model.predict(test)), covered)
    return [100 * covered, (ranges.high - ranges.low).mean() / constant]


_SETS = ["sets cover, %", "labels in a set"]


def _reasons(training: pd.DataFrame, test: pd.DataFrame, **fields: Any) -> list[float]:
    """With a column of noise added. `benchmarks.reasons` has brute force and shap."""
    random = np.random.default_rng(0)
    training, rows = (each.assign(noise=random.normal(size=len(each))) for each in (training, test[:50]))
    sizes = pnpe.train(training, **fields).explain(rows).drop(columns=["base", "rest"]).abs().mean()
    return [100 * sizes["noise"] / sizes.sum(), 100 * sizes.max() / sizes.sum()]


_AIMS = [f"recall {_RECALL:.0%}", f"precision {_PRECISION:.0%}", f"top {_TOP:.0%}", "cost over the least"]
_SECTIONS: dict[str, tuple[Callable[..., list[float]], list[str], list[str]]] = {
    "cuts": (_cuts, _TWO_CLASSES, _AIMS + _SETS),
    "sets": (_sets, _MORE_CLASSES, _SETS),
    "reasons": (_reasons, ["credit", "magic", "hpc", "concrete", "housing"], ["noise, %", "first column, %"]),
    "ranges": (_ranges, _NUMBERS, ["ranges cover, %", "width over a constant one"]),
    "drift": (monitoring.drift, monitoring.TABLES, monitoring.DRIFT),
    "promotion": (monitoring.promotion, monitoring.TABLES, monitoring.PROMOTION),
}


def _splits(path: Path, most_rows: int, seeds: int) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    table = pd.read_csv(path)
    rows = min(most_rows, int(_TRAINING_SHARE * len(table)))
    for seed in range(seeds):
        shuffled = table.sample(frac=1, random_state=seed)
        yield shuffled[:rows], shuffled[rows : rows + _MOST_TEST_ROWS]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decisions", description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(_SECTIONS), help=", ".join(_SECTIONS))
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the tables to use in place of the usual")
    parser.add_argument("--recipes", nargs="+", default=["auto", "plain"])
    parser.add_argument("--rows", type=int, default=3000, help="the most training rows")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(_SECTIONS):
        parser.error(f"There is no section {min(unknown)}.")
    warnings.simplefilter("ignore", pnpe.ModelWarning)
    for section in options.sections:
        measure, names, columns = _SECTIONS[section]
        tables.header(section.capitalize(), "table", "recipe", *columns)
        for name in options.only or names:
            for recipe in options.recipes:
                splits = _splits(options.data / "tables" / f"{name}.csv.gz", options.rows, options.seeds)
                runs = [measure(*each, target="target", recipe=recipe, progress=False) for each in splits]
                figures = zip(np.mean(runs, axis=0), sem(runs), strict=True)
                tables.row(name, recipe, *(f"{mean:.3g} ± {error:.1g}" for mean, error in figures))


if __name__ == "__main__":
    main()
