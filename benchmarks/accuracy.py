"""The default model beside boosted trees: python -m benchmarks.accuracy --data FOLDER

`FOLDER/tables` holds shuffled CSV files whose target is the column `target`, and `tasks.json`, which gives
each file's task. The first 70% of a file is for training, and up to 6,000 of the other rows for testing.
"""

import argparse
import json
import pickle
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import pnpe
from benchmarks import tables
from pnpe_core import warm_up

_TRAINING_SHARE, _MOST_TEST_ROWS = 0.7, 6000
_SMALL, _FEWEST_IF_LONG = 2500, 5000  # rows; at a larger size, only tables with more to give count
_ONE_ROW_CALLS = 30
_ARRAYS = {"banking77": "vector", "letter": "columns", "usps": "columns", "thrombin": "columns"}


class Case(NamedTuple):
    name: str
    task: str
    training: pd.DataFrame
    targets: np.ndarray
    test: pd.DataFrame
    truth: np.ndarray


class Trained(NamedTuple):
    predict: Callable[[pd.DataFrame], np.ndarray]  # numbers, or a probability or score for each class
    size: Callable[[], int]
    is_calibrated: bool = True


Figures = dict[str, float]


def _pnpe(case: Case, recipe: str) -> Trained:
    table = case.training.assign(target=case.targets)
    model = pnpe.train(table, target="target", task=case.task, recipe=recipe, progress=False)

    def size() -> int:
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model"))
            return path.stat().st_size

    predict: Any = model.predict_proba if recipe == "auto" else model.decision_function
    predict = model.predict if case.task == "regression" else predict
    return Trained(lambda rows: predict(rows).to_numpy(), size, recipe == "auto")


def _booster(case: Case, model: Any, prepare: Callable[[pd.DataFrame], pd.DataFrame]) -> Trained:
    model.fit(prepare(case.training), case.targets)
    predict = model.predict if case.task == "regression" else model.predict_proba
    return Trained(lambda rows: predict(prepare(rows)), lambda: len(pickle.dumps(model)))


def _catboost(case: Case) -> Trained:
    import catboost

    words = list(case.training.select_dtypes(exclude=["number", "bool"]))
    kind = catboost.CatBoostRegressor if case.task == "regression" else catboost.CatBoostClassifier
    model = kind(cat_features=words, verbose=False, allow_writing_files=False)
    return _booster(case, model, lambda rows: rows.fillna(dict.fromkeys(words, "?")))


def _lightgbm(case: Case) -> Trained:
    import lightgbm

    words = case.training.select_dtypes(exclude=["number", "bool"])
    levels = {name: pd.CategoricalDtype(words[name].dropna().unique()) for name in words}
    kind = lightgbm.LGBMRegressor if case.task == "regression" else lightgbm.LGBMClassifier
    names = [f"x{place}" for place in range(case.training.shape[1])]  # it refuses punctuation in a name
    return _booster(case, kind(verbose=-1), lambda rows: rows.astype(levels).set_axis(names, axis=1))


_TRAINERS: dict[str, Callable[[Case], Trained]] = {
    "auto": lambda case: _pnpe(case, "auto"),
    "plain": lambda case: _pnpe(case, "plain"),
    "catboost": _catboost,
    "lightgbm": _lightgbm,
}


def error(task: str, truth: np.ndarray, outputs: np.ndarray) -> float:
    """RMSE; one less the ROC AUC for two classes; the share of mistakes for more."""
    if task == "regression":
        return float(np.sqrt(np.mean((truth - outputs) ** 2)))
    if outputs.ndim == 1 or outputs.shape[1] == 2:
        return 1 - roc_auc_score(truth, outputs if outputs.ndim == 1 else outputs[:, 1])
    return float(np.mean(outputs.argmax(axis=1) != truth))


def measure(case: Case, trainer: str) -> Figures:
    wall, processor = time.perf_counter(), time.process_time()
    trained = _TRAINERS[trainer](case)
    figures = {"seconds": time.perf_counter() - wall, "processor seconds": time.process_time() - processor}
    outputs = trained.predict(case.test)
    figures |= {"error": error(case.task, case.truth, outputs), "megabytes": trained.size() / 1e6}
    if case.task != "regression" and trained.is_calibrated:
        figures["log loss"] = float(-np.log(outputs[np.arange(len(outputs)), case.truth].clip(1e-15)).mean())
    row, calls = case.test[:1], []
    for _ in range(_ONE_ROW_CALLS):
        began = time.perf_counter()
        trained.predict(row)
        calls.append(time.perf_counter() - began)
    return figures | {"milliseconds a row": 1000 * float(np.median(calls))}


def cases(folder: Path, names: list[str] | None, rows: int, fewest: int) -> Iterator[Case]:
    for name, task in json.loads((folder / "tasks.json").read_text()).items():
        if names and name not in names:
            continue
        table = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
        given, cut = table.pop("target").to_numpy(), int(_TRAINING_SHARE * len(table))
        targets = (
            given.astype(float)
            if task == "regression"
            else np.unique(given.astype(str), return_inverse=True)[1]
        )
        if cut >= fewest:
            training, test = slice(min(cut, rows)), slice(cut, cut + _MOST_TEST_ROWS)
            yield Case(name, task, table[training], targets[training], table[test], targets[test])


def compare(found: dict[str, dict[str, Figures]], rows: int, trainers: list[str]) -> None:
    """Each figure of each trainer, as a ratio to the second trainer's."""
    peer, measures = (
        trainers[1],
        ["error", "log loss", "seconds", "processor seconds", "megabytes", "milliseconds a row"],
    )
    tables.header(
        f"{len(found)} tables, {rows:,} rows at most: geometric mean over {peer}",
        "",
        *measures,
        "worst error",
    )
    for trainer in trainers:
        ratios = {
            name: [
                each[trainer][name] / each[peer][name]
                for each in found.values()
                if name in each[trainer] and each[peer].get(name)
            ]
            for name in measures
        }
        means = [geometric_mean(max(ratio, 1e-9) for ratio in own) if own else "" for own in ratios.values()]
        tables.row(trainer, *(mean and f"{mean:.3f}" for mean in means), f"{max(ratios['error']):.3f}")


def on_tables(options: argparse.Namespace) -> None:
    cache = json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    trainers, sizes = ["auto", *options.peers], sorted(options.rows)
    for rows in sizes:
        tables.header(f"Error (seconds), {rows:,} rows at most", "table", *trainers)
        found: dict[str, dict[str, Figures]] = {}
        for case in cases(
            options.data / "tables", options.only, rows, _FEWEST_IF_LONG if rows > _SMALL else 0
        ):
            own = found[case.name] = {"auto": measure(case, "auto")}
            for peer in options.peers:
                if (key := f"{peer}/{case.name}/{rows}") not in cache:
                    cache[key] = measure(case, peer)
                    if options.cache:
                        options.cache.write_text(json.dumps(cache, indent=1))
                own[peer] = cache[key]
            tables.row(case.name, *(f"{each['error']:.4g} ({each['seconds']:.1f})" for each in own.values()))
        if options.peers and found:
            compare(found, rows, trainers)


def on_arrays(options: argparse.Namespace) -> None:
    """Embeddings, pixels, fingerprints and word counts, each with its own test rows."""
    tables.header("Accuracy or RMSE (seconds)", "data", "auto", "plain, searched")
    for name in [*_ARRAYS, "reuters"]:
        if options.only and name not in options.only:
            continue
        training, test, task = _arrays(options.data, name)
        cells = []
        requests: list[dict[str, Any]] = [{}, {"search": "auto"}]
        for fields in requests[: 1 + ("plain" in options.peers)]:
            began = time.perf_counter()
            model = pnpe.train(
                training, task=task, progress=False, target=None if name == "reuters" else "target", **fields
            )
            seconds, metrics = time.perf_counter() - began, model.evaluate(test)
            score = metrics.rmse if task == "regression" else 100 * metrics.accuracy
            cells.append(f"{score:.4g} ({seconds:.1f})")
        tables.row(name, *cells)


def _arrays(folder: Path, name: str) -> tuple[Any, Any, str]:
    if name not in _ARRAYS:
        return folder / f"{name}.train.libsvm.gz", folder / f"{name}.test.libsvm.gz", "classification"
    with np.load(folder / f"{name}.npz") as arrays:
        parts = [(arrays[f"X_{part}"].astype(float), arrays[f"y_{part}"]) for part in ("train", "test")]
    training, test = (
        (
            pd.DataFrame({"x": list(X)}) if _ARRAYS[name] == "vector" else pd.DataFrame(X).add_prefix("x")
        ).assign(target=y)
        for X, y in parts
    )
    return training, test, "regression" if parts[0][1].dtype.kind == "f" else "classification"


def main() -> None:
    peers = [name for name in _TRAINERS if name != "auto"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument(
        "--rows", type=int, nargs="*", default=[_SMALL, 20_000], help="the most training rows"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the data sets to use")
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=peers,
        default=["catboost", "lightgbm", "plain"],
        help="ratios are to the first",
    )
    parser.add_argument("--cache", type=Path, metavar="FILE", help="keeps the peers' figures for later runs")
    parser.add_argument("--no-arrays", action="store_true", help="skip embeddings, pixels and the like")
    options = parser.parse_args()
    if not (options.data / "tables" / "tasks.json").is_file():
        parser.error(f"{options.data} has no tables/tasks.json.")
    warm_up()
    on_tables(options)
    if not options.no_arrays:
        on_arrays(options)


if __name__ == "__main__":
    main()
