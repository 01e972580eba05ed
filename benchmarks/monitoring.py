"""Drift and promotion on real tables, as parts of `benchmarks.decisions`."""

import json
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import pnpe
from benchmarks.tables import header, row
from pnpe.analysis.comparison import Comparison, compare
from pnpe.analysis.evaluation import Evaluation

TABLES = ["credit", "hypothyroid", "hpc", "ames", "abalone"]
_UNLIKE_RATIO, _UNLIKE_SHARE = 1.5, 0.05
_FEWEST_CHANGED = 20


def _tables(folder: Path, names: list[str] | None) -> Iterator[tuple[str, str, pd.DataFrame]]:
    tasks = json.loads((folder / "tasks.json").read_text())
    for name in names or TABLES:
        yield name, tasks[name], pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""])


def _halves(table: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    shuffled = table.sample(frac=1, random_state=seed)
    return shuffled[: len(table) // 2], shuffled[len(table) // 2 :]


def _changes(model: pnpe.Model, rows: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, dict[str, str]]:
    """Every number tripled, and two categories swapped in each other column. Each column is judged alone."""
    changed, kinds, random = rows.copy(), {}, np.random.default_rng(seed)
    for name, kind in model.report.columns.items():
        values = rows[name]
        if kind == "numeric" and np.count_nonzero(values.fillna(0)) >= _FEWEST_CHANGED:
            changed[name], kinds[name] = 3 * values, "tripled"
        elif kind == "categorical":
            shares = values.value_counts() / len(values)
            unlike = [
                (first, second)
                for first, second in combinations(shares.index, 2)
                if shares[first] >= max(_UNLIKE_RATIO * shares[second], shares[second] + _UNLIKE_SHARE)
            ]
            if unlike:
                first, second = unlike[random.integers(len(unlike))]
                changed[name], kinds[name] = values.replace({first: second, second: first}), "swapped"
    return changed, kinds


def drift(folder: Path, names: list[str] | None, seeds: int, recipe: str) -> None:
    header("Drift", "table", "rows", "false alarms", "of the predictions", "triplings found", "swaps found")
    for name, task, table in _tables(folder, names):
        found: dict[str, list[bool]] = {"same": [], "predictions": [], "tripled": [], "swapped": []}
        for seed in range(seeds):
            training, rest = _halves(table, seed)
            model = pnpe.train(training, target="target", task=task, recipe=recipe, progress=False)
            report = model.drift(rest)
            found["same"] += [column.drifted for column in report.columns]
            found["predictions"].append(report.predictions.drifted)
            changed, kinds = _changes(model, rest, seed)
            for column in model.drift(changed).columns:
                if column.name in kinds:
                    found[kinds[column.name]].append(column.drifted)
        row(name, f"{len(table):,}", *(f"{sum(each):,} of {len(each):,}" for each in found.values()))


def promotion(folder: Path, names: list[str] | None, seeds: int, recipe: str) -> None:
    """The live version has a tenth of one half. The others have the other half, or another such tenth."""
    header(
        "Promoted", "table", "shuffled labels", "as many rows", "ten times the rows", "over shuffled labels"
    )
    for name, task, table in _tables(folder, names):
        fields = {"target": "target", "task": task, "recipe": recipe, "progress": False}
        outcomes = []
        for seed in range(seeds):
            old, new = _halves(table, seed)
            small = len(old) // 10
            live = pnpe.train(old[:small], **fields)
            shuffled = pnpe.train(_shuffled(new), refit=False, **fields)
            alike = pnpe.train(new[:small], test=new[small:], **fields)
            larger = pnpe.train(new, refit=False, **fields)
            pairs = (
                (shuffled, live),
                (alike, live),
                (larger, live),
                (larger, pnpe.train(_shuffled(old[:small]), **fields)),
            )
            outcomes.append([_compare(*pair).better for pair in pairs])
        row(name, *(f"{count} of {seeds}" for count in np.sum(outcomes, axis=0)))


def _shuffled(rows: pd.DataFrame) -> pd.DataFrame:
    """They are in random order, so each gets a random other's target."""
    return rows.assign(target=np.roll(rows.target, 1))


def _compare(new: pnpe.Model, live: pnpe.Model) -> Comparison:
    assert isinstance(new.held_out, Evaluation)
    return compare({"": new.held_out}, live.predictors)
