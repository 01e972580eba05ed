"""Times pnpe beside its peers on the core, shapes, mixed and nu suites.

Each result is saved as it comes, so a run that is cut off goes on from there.
"""

import argparse
import json
import multiprocessing
import os
import sys
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import geometric_mean
from typing import Any

# Before NumPy loads: these would hold OpenBLAS to a slower kernel than the processor's own.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

Figures = dict[str, float]  # "fit" and "predict" in seconds, negated if cut off at that limit; and "gap"

_MOST_REPEATS, _REPEAT_SECONDS = 25, 0.6
_PEERS = ["LIBSVM", "intelex", "one thread"]  # the last is pnpe itself
_PREDICTED_ROWS = 2000
_WARMING_ROWS = 60


def _best_time(action: Callable[[], Any], parent: Connection, name: str) -> Any:
    times: list[float] = []
    parent.send((name, None))
    while len(times) < _MOST_REPEATS and sum(times) < _REPEAT_SECONDS * (1 if name == "fit" else 0.3):
        began = time.perf_counter()
        outcome = action()
        times.append(time.perf_counter() - began)
        parent.send((name, min(times)))
    return outcome


def _measure(
    parent: Connection, trainer: str, load: Callable[[Path], Any], folder: Path, checks: bool
) -> None:
    import numpy as np

    from benchmarks import checker, trainers

    data, settings, kind = load(folder)
    make, given = trainers.prepare(trainer, data, warms=False, kind=kind)
    few = np.r_[
        np.random.default_rng(0).permutation(len(data.y))[:_WARMING_ROWS], data.y.argmin(), data.y.argmax()
    ]
    make(**settings | ({"nu": 0.01} if "nu" in settings else {})).fit(given.X[few], given.y[few]).predict(
        given.X[few]
    )
    model = _best_time(lambda: make(**settings).fit(given.X, given.y), parent, "fit")
    rows = given.X_test[:_PREDICTED_ROWS]
    _best_time(lambda: model.predict(rows), parent, "predict")
    if checks:
        parent.send(("gap", None))
        fitted, kernel = checker.Fitted.of(model), settings["kernel"]
        parent.send(
            ("gap", checker.judge(fitted, data.X, data.y, settings["C"], kernel, gamma=settings["gamma"]).gap)
        )


def _serve(parent: Connection, trainer: str, options: argparse.Namespace) -> None:
    """Import the trainer once, and fork for each case, so that stopping one at the limit costs nothing."""
    warnings.simplefilter("ignore")
    if trainer == "release":
        sys.path.insert(0, str(options.release))
    import numpy as np

    from benchmarks import trainers
    from benchmarks.cases import Data
    from benchmarks.suite_cases import SUITES

    trainer, context = "pnpe" if trainer == "release" else trainer, multiprocessing.get_context("fork")
    trainers.prepare(trainer, Data(*[np.zeros(0)] * 4))
    while request := parent.recv():
        suite, name, checks = request
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(
            target=_measure, args=(theirs, trainer, SUITES[suite][name], options.data, checks)
        )
        worker.start()
        theirs.close()
        parent.send(_collect(ours, None if trainer == "pnpe" else options.limit))
        worker.kill()
        worker.join()


def _collect(worker: Connection, limit: float | None) -> Figures:
    figures: Figures = {}
    timed = None
    try:
        while worker.poll(limit if timed else None):
            timed, value = worker.recv()
            if value is not None:
                figures[timed] = value
    except EOFError:
        return figures
    return {str(timed): -(limit or 0.0)} | figures


class Results:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._servers = options, dict[str, Connection]()
        self._known: dict[str, Figures] = (
            json.loads(options.results.read_text()) if options.results.exists() else {}
        )

    def take_turns(self, trainers: list[str], suite: str, name: str) -> None:
        """Keep each one's best: a machine's speed drifts by more than close rivals differ."""
        if all(f"{name}: {trainer}" in self._known for trainer in trainers):
            return
        for trainer in trainers * self._options.turns:
            known = self._known.setdefault(f"{name}: {trainer}", {})
            for task, seconds in self._ask(trainer, (suite, name, False)).items():
                known[task] = min(seconds, known.get(task, seconds))

    def of(self, trainer: str, suite: str, name: str) -> Figures:
        key, checks = (
            f"{name}: {trainer}",
            trainer == "pnpe" and suite != "nu" and not self._options.unchecked,
        )
        known = self._known.get(key, {})
        if "fit" not in known or -self._options.limit < known["fit"] < 0:
            self._known[key] = self._ask(trainer, (suite, name, checks))
        elif checks and "gap" not in known:  # the same seed gives the same model, so the times stand
            self._known[key] = self._ask(trainer, (suite, name, checks)) | known
        self._options.results.write_text(json.dumps(self._known, indent=1))
        return self._known[key]

    def close(self) -> None:
        for server in self._servers.values():
            server.send(None)

    def _ask(self, trainer: str, request: tuple[str, str, bool]) -> Figures:
        if trainer not in self._servers:
            context = multiprocessing.get_context("spawn")
            self._servers[trainer], theirs = context.Pipe()
            context.Process(target=_serve, args=(theirs, trainer, self._options)).start()
            theirs.close()
        self._servers[trainer].send(request)
        return self._servers[trainer].recv()


def _print_suite(results: Results, suite: str, names: list[str], peers: list[str]) -> None:
    from benchmarks.tables import figure, header, row

    tasks = [(task, peer) for task in ("fit", "predict") for peer in peers]
    header(
        f"The {suite} suite: times as fast as each peer",
        "case",
        "fit, s",
        "gap",
        *(f"{task}: {peer}" for task, peer in tasks),
    )
    columns: list[list[float]] = [[] for _ in tasks]

    def cell(ratios: list[float]) -> str:
        return (
            ("over " if min(ratios) < 0 else "") + figure(geometric_mean(map(abs, ratios))) if ratios else ""
        )

    for name in names:
        results.take_turns(
            ["pnpe", *(peer for peer in peers if peer in ("one thread", "release"))], suite, name
        )
        ours, theirs = (
            results.of("pnpe", suite, name),
            {peer: results.of(peer, suite, name) for peer in peers},
        )
        ratios = [[theirs[peer][task] / ours[task]] if task in theirs[peer] else [] for task, peer in tasks]
        for column, ratio in zip(columns, ratios, strict=True):
            column += ratio
        row(name, ours["fit"], f"{ours['gap']:.1e}" if "gap" in ours else "", *map(cell, ratios))
    row("geometric mean", "", "", *map(cell, columns))


def main() -> None:
    from benchmarks.suite_cases import SUITES

    parser = argparse.ArgumentParser(prog="python -m benchmarks.suites", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--cases", nargs="+", help="only these")
    parser.add_argument("--peers", nargs="*", choices=_PEERS, default=_PEERS)
    parser.add_argument("--release", type=Path, help="a folder with an earlier pnpe_core, as one more peer")
    parser.add_argument("--limit", type=float, default=600, help="seconds after which a peer is stopped")
    parser.add_argument("--turns", type=int, default=2, help="of pnpe itself, with its variants between")
    parser.add_argument("--results", type=Path, default=Path("suites.json"), help="delete it to start afresh")
    parser.add_argument(
        "--unchecked", action="store_true", help="leave the check of pnpe's gap to a later run"
    )
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"{options.data} is not a folder.")
    results, peers = Results(options), options.peers + ["release"] * bool(options.release)
    try:
        for suite in options.suites:
            if names := [name for name in SUITES[suite] if name in (options.cases or SUITES[suite])]:
                _print_suite(results, suite, names, options.peers if suite == "nu" else peers)
    finally:
        results.close()


if __name__ == "__main__":
    main()
