"""The tables on how pnpe uses the machine: passes, threads, memory, and growth with the rows."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cases import CASES, CORE, LARGE
from benchmarks.measuring import Bench, Result
from benchmarks.tables import figure, gap, header, mean_times, row, seconds, times

_GROWTH = {"cod-rna": (4000, 12650, 40000), "ijcnn1": (3500, 11070, 35000), "covtype": (4000, 12650, 40000)}
_TRAINERS = ("pnpe", "LIBSVM", "intelex")
_PRODUCT_SIDE = 3000


def passes(bench: Bench) -> None:
    rate = _product_rate()
    columns = (
        "rows",
        "columns",
        "support vectors",
        "passes",
        "10⁹ kernel values / s",
        "% of the product rate",
    )
    header(f"Kernel work, beside a float32 matrix product at {figure(rate / 1e9)} GFLOP/s", "case", *columns)
    for case in (*CORE, *LARGE):
        result, (height, width) = bench.fit("pnpe", case), case.load(bench.folder).X.shape
        per_second = result.kernel_values / result.seconds
        count = result.kernel_values / height / result.vectors
        share = f"{100 * 2 * width * per_second / rate:.0f}"
        row(case.name, f"{height:,}", width, f"{result.vectors:,}", f"{count:.1f}", per_second / 1e9, share)


def _product_rate() -> float:
    matrix = np.random.default_rng(0).random((_PRODUCT_SIDE, _PRODUCT_SIDE), np.float32)
    other, product, best = matrix.copy(), matrix.copy(), np.inf
    for _ in range(5):
        began = time.perf_counter()
        np.matmul(matrix, other, out=product)
        best = min(best, time.perf_counter() - began)
    return 2 * _PRODUCT_SIDE**3 / best


def threads(bench: Bench) -> None:
    header("Threads", "case", "one / all")
    pairs = {}
    for case in (*CORE, CASES["letter-26"], CASES["usps-10"], CASES["mnist"]):
        pairs[case] = bench.in_turn(case, ("pnpe", {"n_jobs": 1}), ("pnpe", {}))
        row(case.name, times(*pairs[case]))
    row("core cases, geometric mean", mean_times(pairs[case] for case in CORE))
    with threadpool_limits(1):
        alone = _product_rate()
    row("a bare matrix product", _product_rate() / alone)


def memory(bench: Bench) -> None:
    header("a9a on a budget", "memory_mb", "seconds", "gap", "MB over the data and imports")
    for budget in (256, 64):
        result = bench.fit("pnpe", CASES["a9a"], memory_mb=budget)
        row(budget, seconds(result), gap(result), result.added_mb)


def growth(bench: Bench) -> None:
    header("Ten times the rows", "case", "rows", "time grows by", "rows times support vectors grows by")
    curves: dict[str, dict[str, list[Result]]] = {}
    for name, sizes in _GROWTH.items():
        cases = [replace(CASES[name], rows=size) for size in sizes]
        curves[name] = {each: [bench.fit_each(each, case, [{}])[0] for case in cases] for each in _TRAINERS}
        small, *_, big = curves[name]["pnpe"]
        floor = sizes[-1] * big.vectors / (sizes[0] * small.vectors)
        row(name, f"{sizes[0]:,} to {sizes[-1]:,}", times(big, small), floor)
    _plot(curves, bench.plot)


def _plot(curves: dict[str, dict[str, list[Result]]], path: Path) -> None:
    from matplotlib.figure import Figure

    picture = Figure(figsize=(9, 3.2), layout="constrained")
    panels = picture.subplots(1, len(curves), sharey=True)
    for panel, (name, by_trainer) in zip(panels, curves.items(), strict=True):
        for (trainer, results), marker in zip(by_trainer.items(), "os^", strict=True):
            panel.loglog(_GROWTH[name], [result.seconds for result in results], marker=marker, label=trainer)
        panel.set(title=name, xlabel="rows")
        panel.set_xticks(_GROWTH[name], [f"{size:,}" for size in _GROWTH[name]])
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("seconds to fit")
    panels[0].legend()
    picture.savefig(path, dpi=110)
