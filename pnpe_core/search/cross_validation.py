"""Scores candidates on folds.

Candidates that differ only in C make a *chain*, which a fold climbs from the lowest C. Its fits share one
kernel engine, and each starts from the last one's coefficients and kernel products. A chain whose first fit
was hard hands that solution on to the next fold.
"""

import copy
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeAlias

import numpy as np
from sklearn.metrics import get_scorer

from pnpe_core import resources
from pnpe_core.arrays import Indices
from pnpe_core.estimators.base import KernelMachine
from pnpe_core.progress import SILENCE_SECONDS, Monitor, Progress
from pnpe_core.search.folds import Fold, FoldIndices, SearchData
from pnpe_core.search.results import Candidate, SearchCallback, SearchProgress
from pnpe_core.solvers.active_set.run import ScratchMemory
from pnpe_core.threads import for_each
from pnpe_core.training import Resources, lane_count

Point: TypeAlias = tuple[tuple[str, float], ...]  # a candidate's parameters
_Handed: TypeAlias = tuple[KernelMachine, Indices]  # a fold's model, and the data's rows that support it

_HARD_STEPS = 3  # for each support vector
_MOST_KEPT_VALUES = 1 << 24


class _Folds:
    """Transforms each fold once, unless keeping them all would take much memory."""

    def __init__(self, data: SearchData, splits: Sequence[FoldIndices]) -> None:
        self._data, self._splits = data, splits
        self._kept: dict[int, Fold] = {}

    def __call__(self, number: int) -> Fold:
        fold = self._kept.get(number) or self._data.fold(self._splits[number])
        if np.size(fold.train.X) * len(self._splits) <= _MOST_KEPT_VALUES:
            self._kept[number] = fold
        return fold


class CrossValidator:
    def __init__(
        self,
        template: KernelMachine,
        data: SearchData,
        metric: Any,
        seconds: float,
        callback: SearchCallback | None,
    ) -> None:
        self._template, self._data, self._scorer, self._callback = (
            template,
            data,
            get_scorer(metric),
            callback,
        )
        self._began, self._seconds, self._seed = time.monotonic(), seconds, template._seed()
        self._lock = threading.Lock()
        self._planned: set[Point] = set()
        self._told_at = 0.0
        self.candidates: dict[Point, Candidate] = {}
        self.was_cut_short, self._was_called_off = False, False
        self.first_error: ValueError | None = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def seconds_left(self) -> float:
        return 0.0 if self._was_called_off else self._seconds - self.elapsed

    def score(
        self, points: Sequence[Point], splits: Sequence[FoldIndices], rows: int, seconds: float
    ) -> None:
        """Judge the points, in about their order, for as long as there is time. `rows` names the sample."""
        self._planned.update(points)
        listener = self._tell_if_silent if self._callback else None
        monitor = Monitor(listener, min(seconds, self.seconds_left), time.monotonic())
        chains: dict[Point, list[Point]] = defaultdict(list)
        for point in points:
            chains[tuple(item for item in point if item[0] != "C")].append(point)
        lanes, means = self._lanes(len(chains), splits, monitor)
        fold_of = _Folds(self._data, splits)
        scores = {point: np.full(len(splits), np.nan) for point in points}

        def run(work: tuple[list[Point], range]) -> None:
            (chain, numbers), own, handed = work, means.get(), None
            try:
                for number in numbers:
                    if monitor.stopped():
                        break

                    def record(point: Point, score: float, number: int = number) -> None:
                        scores[point][number] = score
                        if self._record(point, scores[point], rows):
                            monitor.stop("callback")

                    handed = self._climb(chain, fold_of(number), splits[number], own, handed, record)
            finally:
                means.put(own)

        shares = [range(lane, len(splits), lanes) for lane in range(min(lanes, len(splits)))]
        in_order = [sorted(chain, key=lambda point: dict(point).get("C", 0)) for chain in chains.values()]
        for_each(run, [(chain, numbers) for chain in in_order for numbers in shares], lanes)
        self.was_cut_short |= monitor.reason is not None

    def _lanes(
        self, chains: int, splits: Sequence[FoldIndices], monitor: Monitor
    ) -> tuple[int, SimpleQueue[Resources]]:
        threads = resources.thread_count(self._template.n_jobs)
        budget = resources.memory_bytes(self._template.memory_mb)
        pair_rows = len(splits[0].train) * min(2 / (self._data.strata.max() + 1), 1)
        lanes = lane_count(np.full(chains * len(splits), 30.0 * pair_rows**2), threads, budget)
        means: SimpleQueue[Resources] = SimpleQueue()
        for _ in range(lanes):
            means.put(
                Resources(
                    threads // lanes, ScratchMemory(0.8 * budget / lanes), monitor, self._seed, is_fold=True
                )
            )
        return lanes, means

    def _climb(
        self,
        chain: list[Point],
        fold: Fold,
        split: FoldIndices,
        means: Resources,
        handed: _Handed | None,
        record: Callable[[Point, float], None],
    ) -> _Handed | None:
        """A fold that cannot be trained or scored, as when it lacks a class, gives no score."""
        fitted = copy.copy(self._template).set_params(**dict(chain[0]))
        start = (None, None) if handed is None else (handed[0], _places(handed[1], split.train))
        handed = None
        try:
            fits = fitted._fit_along_c(
                *fold.train, [dict(point).get("C", fitted._cost) for point in chain], means, *start
            )
            for point, model in zip(chain, fits, strict=False):
                if point is chain[0] and np.sum(model.n_iter_) > _HARD_STEPS * len(model.support_):
                    handed = model, split.train[model.support_]
                X, y, weights = fold.test
                record(
                    point,
                    self._scorer(model, X, y, **({} if weights is None else {"sample_weight": weights})),
                )
        except ValueError as error:
            self.first_error = self.first_error or error
        return handed

    def _record(self, point: Point, scores: np.ndarray, rows: int) -> bool:
        """Whether the search has been called off, as for the two below."""
        with self._lock:
            if not len(known := scores[np.isfinite(scores)]):
                return False
            self.candidates[point] = Candidate(
                dict(point), float(known.mean()), float(known.std()), rows, len(known)
            )
            return self._tell()

    def _tell_if_silent(self, _: Progress) -> bool:
        """One candidate's fit can take minutes."""
        with self._lock:
            return self.elapsed - self._told_at >= SILENCE_SECONDS / 2 and self._tell()

    def _tell(self) -> bool:
        if self._callback and not self._was_called_off:
            progress = SearchProgress(list(self.candidates.values()), len(self._planned), self.elapsed)
            self._was_called_off = bool(self._callback(progress))
            self._told_at = progress.elapsed  # not if it raises: the other lanes then hear of that at once
        return self._was_called_off


def _places(rows: Indices, among: Indices) -> Indices:
    places = np.full(max(rows.max(initial=0), among.max()) + 1, -1)
    places[among] = np.arange(len(among))
    return places[rows]
