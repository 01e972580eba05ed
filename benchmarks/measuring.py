"""Times one trainer on one case, in a process of its own that has already made a small fit."""

import multiprocessing
import os
import signal
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import trainers
from benchmarks.cases import Case, Data
from benchmarks.checker import Fitted, judge

Settings = dict[str, Any]
Entry = tuple[str, Settings]  # a trainer's name, and what it is given

_MOST_REPEATS, _REPEAT_SECONDS = 7, 3.0
_TURNS = 2
_WARMING_ROWS = 300
_SINGLE_ROWS = 100


@dataclass(frozen=True)
class Result:
    seconds: float
    stopped: bool = False  # at the time limit, so `seconds` is a lower bound and the rest is unknown
    peak_mb: float = np.nan
    added_mb: float = np.nan  # over the data and the imports
    accuracy: float = np.nan
    gap: float = np.nan  # by the checker
    dual: float = np.nan
    vectors: int = 0
    converged: bool = False
    kernel_values: int = 0
    batch_seconds: float = np.nan
    row_seconds: float = np.nan


@dataclass
class Bench:
    folder: Path
    limit: float  # seconds for one fit
    svmlight: Path | None
    _known: dict[str, Result] = field(default_factory=dict)

    def fit(self, trainer: str, case: Case, **settings: Any) -> Result:
        """A fit that several tables show is measured once."""
        if (key := repr((trainer, case, settings))) not in self._known:
            [self._known[key]] = self.fit_each(trainer, case, [settings], predict=True)
        return self._known[key]

    def in_turn(self, case: Case, first: Entry, second: Entry) -> tuple[Result, Result]:
        """The best of alternating turns: a machine's speed drifts by more than close rivals differ."""
        turns = [
            [self.fit_each(trainer, case, [settings])[0] for trainer, settings in (first, second)]
            for _ in range(_TURNS)
        ]
        one, other = (min(results, key=lambda result: result.seconds) for results in zip(*turns, strict=True))
        return one, other

    def fit_each(
        self, trainer: str, case: Case, variants: Sequence[Settings], predict: bool = False
    ) -> list[Result]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=_work, args=(theirs, trainer, case, self.folder, variants, predict))
        worker.start()
        theirs.close()
        results: list[Result] = []
        try:
            while len(results) < len(variants):
                ours.recv()  # the first fit begins
                if not ours.poll(self.limit):
                    break
                while (message := ours.recv()) is None:  # a repeat has ended
                    pass
                results.append(message)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(worker.pid or 0, signal.SIGKILL)  # with any program that it started
            worker.join()
        if len(results) < len(variants):
            results.append(Result(self.limit, stopped=True))
        rest = variants[len(results) :]
        return results + (self.fit_each(trainer, case, rest, predict) if rest else [])


def _work(
    parent: Connection, trainer: str, case: Case, folder: Path, variants: Sequence[Settings], predict: bool
) -> None:
    os.setsid()
    warnings.simplefilter("ignore")
    data = case.load(folder)
    make, given = trainers.prepare(trainer, data)
    every = [{"C": case.C, "gamma": case.gamma, "kernel": case.kernel, **variant} for variant in variants]
    few = np.random.default_rng(0).permutation(len(data.y))[:_WARMING_ROWS]
    make(**every[0]).fit(given.X[few], given.y[few])
    for settings in every:
        forget_peak()
        before = megabytes("VmRSS")
        parent.send(None)
        seconds, model = best_time(
            lambda: make(**settings).fit(given.X, given.y),  # noqa: B023
            after_each=lambda: parent.send(None),
        )
        peak = megabytes("VmHWM")
        result = _judged(Result(seconds), model, data, settings)
        if trainer != "SVMlight":
            result = replace(result, peak_mb=peak, added_mb=peak - before)
            result = _with_prediction(result, model, given) if predict else result
        parent.send(result)


def best_time(action: Callable[[], Any], after_each: Callable[[], None] = lambda: None) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) < _MOST_REPEATS and sum(times) < _REPEAT_SECONDS:
        began = time.perf_counter()
        outcome = action()
        times.append(getattr(outcome, "seconds_", time.perf_counter() - began))
        after_each()
    return min(times), outcome


def _judged(result: Result, model: Any, data: Data, settings: Settings) -> Result:
    if certificate := getattr(model, "certificate_", None):
        result = replace(
            result, converged=certificate.converged, kernel_values=certificate.kernel_evaluations
        )
    if not hasattr(model, "dual_coef_"):
        return result
    verdict = judge(
        Fitted.of(model), data.X, data.y, settings["C"], settings["kernel"], gamma=settings["gamma"]
    )
    return replace(result, gap=verdict.gap, dual=verdict.dual, vectors=len(model.support_))


def _with_prediction(result: Result, model: Any, data: Data) -> Result:
    batch, labels = best_time(lambda: model.predict(data.X_test))
    rows = [data.X_test[number : number + 1] for number in range(_SINGLE_ROWS)]
    singles, _ = best_time(lambda: [model.predict(row) for row in rows])
    accuracy = float(np.mean(labels == data.y_test))
    return replace(result, accuracy=accuracy, batch_seconds=batch, row_seconds=singles / len(rows))


def forget_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def megabytes(name: str) -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[name].split()[0]) / 1024
