"""The default job on long tables, beside boosted trees: python -m benchmarks.default_at_scale --data FOLDER

pnpe's time runs from the upload's start until the model can be served. A peer's is that of its fit alone.
"""

import argparse
import io
import json
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
from sklearn.metrics import accuracy_score, roc_auc_score

import pnpe
from benchmarks import tables
from benchmarks.deployment import Deployment
from benchmarks.processes import family

_WARMING_ROWS = 3000


class Case(NamedTuple):
    training: pd.DataFrame  # with the column `target`, which is true or false
    test: pd.DataFrame
    peer: str


def covtype(folder: Path) -> Case:
    """The commonest class against the rest."""
    with np.load(folder / "covtype.npz") as arrays:
        training, test = (
            pd.DataFrame(arrays[f"X_{part}"]).add_prefix("x").assign(target=arrays[f"y_{part}"] == 1)
            for part in ("train", "test")
        )
    return Case(training, test, "catboost")


def flights(folder: Path) -> Case:
    """Whether a flight is over 15 minutes late. A random tenth is for the test."""
    table = pd.read_parquet(folder / "flights-3m.parquet")
    table["target"] = table.pop("delay") > 15
    is_test = np.random.default_rng(0).permutation(len(table)) < len(table) // 10
    return Case(table[~is_test], table[is_test], "lightgbm")


_CASES = {"covtype": covtype, "flights": flights}


def _for_trees(case: Case) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A date becomes its day of the year, its weekday and its minute of the day."""
    table = pd.concat([case.training, case.test]).drop(columns="target")
    for name in table.select_dtypes("datetime"):
        at = table.pop(str(name)).dt
        table = table.assign(day=at.dayofyear, weekday=at.weekday, minute=60 * at.hour + at.minute)
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    return table[: len(case.training)], table[len(case.training) :]


def _scores(case: Case, chances: Any, labels: Any) -> dict[str, float]:
    truth = case.test["target"]
    return {"accuracy, %": 100 * accuracy_score(truth, labels), "AUC": float(roc_auc_score(truth, chances))}


def peer(case: Case) -> dict[str, float]:
    import catboost
    import lightgbm

    training, test = _for_trees(case)
    model = (
        lightgbm.LGBMClassifier(verbose=-1)
        if case.peer == "lightgbm"
        else catboost.CatBoostClassifier(verbose=False, allow_writing_files=False)
    )
    began, used = time.perf_counter(), time.process_time()
    model.fit(training, case.training["target"].astype(int))
    figures = {"seconds": time.perf_counter() - began, "processor seconds": time.process_time() - used}
    chances = model.predict_proba(test)[:, 1]
    return figures | _scores(case, chances, chances > 0.5)


@contextmanager
def _peak(processes: list[psutil.Process]) -> Iterator[Callable[[], float]]:
    """In gigabytes, of their resident memory together."""
    sizes, is_over = [0], threading.Event()

    def watch() -> None:
        while not is_over.wait(0.05):
            with suppress(psutil.Error):
                sizes.append(sum(each.memory_info().rss for each in processes))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: max(sizes) / 1e9
    finally:
        is_over.set()


def _processor_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def service(case: Case, folder: Path) -> tuple[dict[str, float], list[str]]:
    training, test = folder / "training.parquet", folder / "test.parquet"
    case.training.to_parquet(training, index=False)
    case.test.to_parquet(test, index=False)
    with Deployment(folder, apis=1, workers=0, slots=1) as deployment:
        deployment.await_ready()
        [http], [process] = deployment.clients, deployment.processes.values()
        with pnpe.Client(str(http.base_url)) as client, _peak(family(process)) as peak:
            client.train(case.training.sample(_WARMING_ROWS, random_state=0), "target", progress=False)
            began, used = time.perf_counter(), _processor_seconds(family(process))
            model = client.train(training, "target", progress=False)
            figures = {"seconds": time.perf_counter() - began, "peak, GB": peak()}
            figures["processor seconds"] = _processor_seconds(family(process)) - used
            began = time.perf_counter()
            with test.open("rb") as file:
                answer = http.post(f"/models/{model['id']}/predictions", files={"file": file})
            figures["seconds to score"] = time.perf_counter() - began
            figures["model, MB"] = len(client.export(model["id"])) / 1e6
    scored = pd.read_csv(io.BytesIO(answer.raise_for_status().content), dtype={"warnings": str})
    return figures | _scores(case, scored.filter(like="probability").iloc[:, 1], scored.prediction), model[
        "choices"
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.default_at_scale", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--only", nargs="+", choices=_CASES, default=list(_CASES))
    parser.add_argument("--cache", type=Path, metavar="FILE", help="keeps the peers' figures for later runs")
    options = parser.parse_args()
    cache = json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    for name in options.only:
        case = _CASES[name](options.data)
        if name not in cache:
            cache[name] = peer(case)
            if options.cache:
                options.cache.write_text(json.dumps(cache, indent=1))
        with tempfile.TemporaryDirectory() as folder:
            own, choices = service(case, Path(folder))
        tables.header(f"{name}, {len(case.training):,} rows", "", *own)
        for trainer, figures in (("pnpe", own), (case.peer, cache[name])):
            tables.row(trainer, *(f"{figures[key]:.4g}" if key in figures else "" for key in own))
        print(f"\npnpe took {own['seconds'] / cache[name]['seconds']:.2f} times as long.", *choices, sep="\n")


if __name__ == "__main__":
    main()
