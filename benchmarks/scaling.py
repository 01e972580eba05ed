"""The tables on how pnpe uses the machine: kernel work, starting, memory, and growth with the rows."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.cases import CASES, CORE
from benchmarks.measuring import Bench, best_time
from benchmarks.tables import gap, header, row, seconds, times

_GROWTH = {"cod-rna": (4000, 40000), "ijcnn1": (3500, 35000), "covtype": (4000, 40000)}
_PRODUCT_SIDE, _WIDTHS = 2000, (100, 300, 1000, 4000)
_SCRIPT = """
from sklearn.datasets import load_iris
from {} import SVC
X, y = load_iris(return_X_y=True)
SVC().fit(X, y).predict(X)
"""


def passes(bench: Bench) -> None:
    header("Kernel work", "case", "support vectors", "passes")
    for case in CORE:
        result, height = bench.fit("pnpe", case), len(case.load(bench.folder).y)
        row(case.name, f"{result.vectors:,}", f"{result.kernel_values / height / result.vectors:.1f}")


def rate(_: Bench) -> None:
    """Dense rows against others, so that every product is made. Each side has all the cores."""
    from pnpe_core.kernels.engine import KernelEngine, Meter
    from pnpe_core.kernels.functions import Rbf
    from pnpe_core.resources import available_threads

    header("Kernel values in float32", "columns", "GFLOP/s", "a matrix product's", "share, %")
    random, side = np.random.default_rng(0), _PRODUCT_SIDE
    square, rows, weights = random.random((3, side, side), np.float32), np.arange(3 * side), np.ones(side)
    for width in _WIDTHS:
        engine = KernelEngine(Rbf(1 / width), random.normal(size=(len(rows), width)))
        product = partial(engine.product, rows, rows[:side], weights, np.float32, Meter(available_threads()))
        product()
        ours = 2e-9 * len(rows) * side * width / best_time(product)[0]
        theirs = 2e-9 * side**3 / best_time(partial(np.matmul, *square))[0]
        row(width, ours, theirs, f"{100 * ours / theirs:.0f}")
        time.sleep(0.2)  # until BLAS's threads have stopped spinning


def starting(_: Bench) -> None:
    import pnpe_core

    def run(package: str) -> None:
        subprocess.run(
            [sys.executable, "-c", _SCRIPT.format(package)], cwd=folder, env=environment, check=True
        )

    header("A whole script on iris", "run", "pnpe, s", "scikit-learn, s", "pnpe / scikit-learn")
    with tempfile.TemporaryDirectory() as folder:
        # A copy, since the package's own folder may hold machine code.
        source = Path(pnpe_core.__file__).parent
        shutil.copytree(source, Path(folder, source.name), ignore=shutil.ignore_patterns("*.nb?"))
        environment = os.environ | {"NUMBA_CACHE_DIR": folder, "XDG_CACHE_HOME": folder}
        theirs = best_time(partial(run, "sklearn.svm"))[0]
        for name in ("first", "later"):
            ours = best_time(partial(run, "pnpe_core"))[0]
            row(name, ours, theirs, ours / theirs)


def memory(bench: Bench) -> None:
    header("a9a on a budget", "memory_mb", "seconds", "gap", "MB over the data and imports")
    for budget in (256, 64):
        result = bench.fit("pnpe", CASES["a9a"], memory_mb=budget)
        row(budget, seconds(result), gap(result), result.added_mb)


def growth(bench: Bench) -> None:
    header("Ten times the rows", "case", "rows", "time grows by", "rows times support vectors grows by")
    for name, sizes in _GROWTH.items():
        small, big = (bench.fit("pnpe", replace(CASES[name], rows=size)) for size in sizes)
        floor = sizes[1] * big.vectors / (sizes[0] * small.vectors)
        row(name, f"{sizes[0]:,} to {sizes[1]:,}", times(big, small), floor)
