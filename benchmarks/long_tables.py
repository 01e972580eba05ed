"""Fits on hundreds of thousands to millions of rows: the tables of docs/scale.md."""

import argparse
import multiprocessing
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.base import clone
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.cases import CASES, Data
from benchmarks.measuring import Result, megabytes
from benchmarks.tables import gap, header, percent, row, seconds, times
from pnpe_core import SVC

_WARMING_ROWS, _TEST_ROWS = 12_000, 100_000


def basis(options: argparse.Namespace) -> None:
    header("A basis of 500 on covtype", "trainer", "seconds", "times pnpe's", "test accuracy, %", "gap")
    load, C, gamma, size = partial(CASES["covtype"].load, options.data), 10, 1, 500
    ours = measure(SVC(C=C, gamma=gamma, max_vectors=size), load, options.limit)
    row("pnpe", seconds(ours), "", percent(ours.accuracy), gap(ours))
    peer = make_pipeline(Nystroem(gamma=gamma, n_components=size, random_state=0), LinearSVC(C=C))
    theirs = measure(peer, load, options.limit)
    row("`Nystroem` and `LinearSVC`", seconds(theirs), times(theirs, ours), percent(theirs.accuracy), "")


def growth(options: argparse.Namespace) -> None:
    header("A basis of 1,000", "rows", "seconds", "times the first", "peak, MB", "test accuracy, %", "gap")
    first = None
    for rows in (500_000, 5_000_000):
        result = measure(SVC(max_vectors=1000), partial(noisy, rows), options.limit)
        ratio = times(result, first := first or result)
        row(f"{rows:,}", seconds(result), ratio, result.peak_mb, percent(result.accuracy), gap(result))


def cells(options: argparse.Namespace) -> None:
    header("Cells on covtype", "`cell_rows`", "seconds", "times faster", "test accuracy, %", "gap")
    case = CASES["covtype"]
    load, exact = partial(case.load, options.data), None
    for size in (None, 2000, 5000, 8000):
        result = measure(SVC(C=case.C, gamma=case.gamma, cell_rows=size), load, options.limit)
        label, ratio = (f"{size:,}", times(exact, result)) if exact else ("None", "")
        row(label, seconds(result), ratio, percent(result.accuracy), gap(result))
        exact = exact or result


def cluster(options: argparse.Namespace) -> None:
    from distributed import Client, LocalCluster

    header("Cells of 8,000 on covtype", "on", "seconds", "test accuracy, %", "the same scores")
    data = (case := CASES["covtype"]).load(options.data)
    svm, few = SVC(C=case.C, gamma=case.gamma, cell_rows=8000, n_jobs=2), slice(None, None, 10)

    def fit() -> tuple[float, float, np.ndarray]:
        svm.fit(data.X[few], data.y[few])  # every worker loads its compiled loops
        began = perf_counter()
        svm.fit(data.X, data.y)
        return perf_counter() - began, svm.score(data.X_test, data.y_test), svm.decision_function(data.X_test)

    took, accuracy, expected = fit()
    row("Two threads", took, percent(accuracy), "")
    workers = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with workers, Client(workers), parallel_config(backend="dask"):
        took, accuracy, scores = fit()
    row("Two Dask workers", took, percent(accuracy), "yes" if np.array_equal(scores, expected) else "NO")


def noisy(rows: int) -> Data:
    """Ten normal columns, and a smooth boundary with so much noise that about half the rows have a loss."""

    def draw(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        X = (random := np.random.default_rng(seed)).normal(size=(count, 10))
        return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] / 2 + random.normal(size=count) > 0

    return Data(*draw(rows, 0), *draw(_TEST_ROWS, 1))


def measure(estimator: Any, load: Callable[[], Data], limit: float) -> Result:
    """One fit, in a process of its own that has made a small one. The peak includes the data."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(theirs, estimator, load))
    worker.start()
    theirs.close()
    try:
        ours.recv()  # the fit begins
        if not ours.poll(limit):
            return Result(limit, stopped=True)
        ours.recv()  # it has ended
        result: Result = ours.recv()
        return result
    finally:
        worker.kill()
        worker.join()


def _work(parent: Connection, estimator: Any, load: Callable[[], Data]) -> None:
    data = load()
    few = np.random.default_rng(0).permutation(len(data.y))[:_WARMING_ROWS]
    if isinstance(estimator, SVC):  # the peers compile nothing
        cell_rows = estimator.cell_rows and min(estimator.cell_rows, _WARMING_ROWS // 2)
        clone(estimator).set_params(cell_rows=cell_rows).fit(data.X[few], data.y[few])
    parent.send(None)
    began = perf_counter()
    estimator.fit(data.X, data.y)
    took, peak = perf_counter() - began, megabytes("VmHWM")
    parent.send(None)
    found = estimator.certificate_.gap if isinstance(estimator, SVC) else np.nan
    parent.send(Result(took, peak_mb=peak, accuracy=estimator.score(data.X_test, data.y_test), gap=found))


_SECTIONS = {section.__name__: section for section in (basis, growth, cells, cluster)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.long_tables", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--only", nargs="+", choices=_SECTIONS, default=list(_SECTIONS), help="the tables")
    parser.add_argument("--limit", type=float, default=1800, help="seconds after which a fit is stopped")
    options = parser.parse_args()
    for name in options.only:
        _SECTIONS[name](options)


if __name__ == "__main__":
    main()
