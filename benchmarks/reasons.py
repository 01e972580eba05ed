"""Explanations beside brute force, and beside shap's KernelExplainer with the same background.

python -m benchmarks.reasons
"""

import math
import timeit
import warnings
from collections.abc import Callable
from itertools import combinations

import numpy as np
import pandas as pd

import pnpe
from benchmarks import tables
from pnpe.data import parse
from pnpe.scoring.background import ROWS, Background

_TASKS = "two classes", "three classes", "amounts"


def against(model: pnpe.Model, background: pd.DataFrame) -> pnpe.Model:
    """The model with those 32 rows as its background, which a peer can then be given too."""
    predictor = model.predictor
    inputs, _ = predictor.schema.read(parse(background).table)
    part = Background.of(predictor, inputs, np.ones(ROWS), 0, math.inf)
    return pnpe.Model(predictor.with_parts(part), model.report)


def predicted_scores(model: pnpe.Model, rows: pd.DataFrame) -> np.ndarray:
    """With many classes, each row's for its predicted one."""
    scores = model.decision_function(rows).to_numpy()
    if scores.ndim == 1:
        return scores
    return scores[
        np.arange(len(rows)), pd.Index(model.classes).get_indexer(pd.Index(model.predict(rows).to_numpy()))
    ]


def worth_for(model: pnpe.Model, row: pd.DataFrame) -> Callable[[pd.DataFrame], np.ndarray]:
    """The score that explains the row: with many classes, that of its predicted one."""
    label = model.predict(row).iloc[0]
    return lambda rows: np.asarray(
        model.decision_function(rows)[label] if len(model.classes) > 2 else model.decision_function(rows)
    )


def brute_force(model: pnpe.Model, row: pd.DataFrame, background: pd.DataFrame) -> pd.Series:
    """By the definition, on the raw cells."""
    names, count = model.predictor.schema.used, len(model.predictor.schema.used)
    subsets = [frozenset(each) for size in range(count + 1) for each in combinations(names, size)]
    taken = np.repeat([[name in subset for name in names] for subset in subsets], len(background), axis=0)
    donors = np.tile(np.arange(len(background)), len(subsets))
    both = pd.concat([background, row])
    mixed = {name: both[name].to_numpy()[np.where(taken[:, at], -1, donors)] for at, name in enumerate(names)}
    means = worth_for(model, row)(pd.DataFrame(mixed)).reshape(len(subsets), -1).mean(axis=1)
    worth = dict(zip(subsets, means, strict=True))
    return pd.Series(
        {
            name: sum(
                (worth[subset | {name}] - worth[subset]) / (count * math.comb(count - 1, len(subset)))
                for subset in subsets
                if name not in subset
            )
            for name in names
        }
    )


def _table(rows: int, columns: int, task: str) -> pd.DataFrame:
    """Every column matters, and some do together, but for the last, which is noise."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    signal = x[:, :-1] @ (1 / np.arange(1, columns) ** 0.5) + x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2])
    signal += random.normal(0, 0.3, rows)
    targets = signal > 0, np.array(list("abc"))[np.digitize(signal, [-1, 1])], np.exp(signal / 2)
    frame = pd.DataFrame(x, columns=[*(f"x{place}" for place in range(columns - 1)), "noise"])
    return frame.assign(y=targets[_TASKS.index(task)])


def _seconds(work: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeats))


def _measure(task: str, recipe: str) -> list[str]:
    import shap

    small, large = _table(1000, 6, task), _table(2000, 30, task)
    model = against(pnpe.train(small, target="y", recipe=recipe), small[:ROWS])
    found, rows = model.explain(small[-100:]), [small[place : place + 1] for place in range(-4, -1)]
    sizes = found[model.features].abs().mean()
    truth = pd.DataFrame([brute_force(model, row, small[:ROWS]) for row in rows], found.index[-4:-1])
    scores = predicted_scores(model, small[-100:])

    wide = against(pnpe.train(large, target="y", recipe=recipe), large[:ROWS])
    row, background = large[wide.features][-1:], large[wide.features][:ROWS]
    worth = worth_for(wide, row)
    peer = shap.KernelExplainer(
        lambda x: worth(pd.DataFrame(x, columns=wide.features)), background.to_numpy()
    )
    ours = _seconds(lambda: wide.explain(row), 5)
    theirs = _seconds(lambda: peer.shap_values(row.to_numpy(), silent=True), 2)
    return [
        f"{np.abs(found.sum(axis=1) - scores).max() / np.std(scores):.0e}",
        f"{np.nanmax((found - truth).abs()) / np.abs(truth.to_numpy()).max():.0e}",
        f"{sizes['noise'] / sizes.sum():.1%}",
        f"{1000 * ours:.0f}",
        f"{1000 * theirs:.0f}",
        f"{theirs / ours:.0f}",
    ]


def main() -> None:
    warnings.simplefilter("ignore", pnpe.ModelWarning)
    columns = "sum off by", "off brute force", "noise", "pnpe, ms", "shap, ms", "shap / pnpe"
    tables.header("Reasons: right on 6 columns, and quick on 30", "target", "recipe", *columns)
    for task in _TASKS:
        for recipe in ("auto", "plain"):
            tables.row(task, recipe, *_measure(task, recipe))


if __name__ == "__main__":
    main()
