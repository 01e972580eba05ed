"""Scores candidates on folds.

Candidates that differ only in C make a *chain*, which a fold climbs from the lowest C. Its fits share one
kernel engine, and each starts from the last one's coefficients and kernel products. A chain whose first fit
was hard hands that solution on to the next fold.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pnpe_core.arrays import Indices
from pnpe_core.cells.fitting import make_fitter
from pnpe_core.fitting import Fit
from pnpe_core.problems.formulation import Formulation
from pnpe_core.progress import SILENCE_SECONDS, Monitor, Progress
from pnpe_core.resources import memory_bytes, thread_count
from pnpe_core.search.folds import Fold, FoldIndices, SearchData
from pnpe_core.search.results import Candidate, SearchCallback, SearchProgress
from pnpe_core.settings import FitSettings, TrainingSet
from pnpe_core.solvers.interface import Resources
from pnpe_core.solvers.memory import ScratchMemory
from pnpe_core.threads import for_each
from pnpe_core.training import share_out

Point: TypeAlias = tuple[tuple[str, Any], ...]  # a candidate's parameters
_Outcome: TypeAlias = tuple[float, float, float]  # of a fold: the score, and the seconds to fit and to score
_Handed: TypeAlias = tuple[Fit, Indices]  # a fold's fit, and the data's rows that support it

_HARD_STEPS = 3  # for each support vector: an easier fit gains less from a start than laying it over costs
_MOST_KEPT_VALUES = 1 << 24  # of all the folds' matrices: 128 MB
_SOLVER_SHARE = 0.8  # of the memory; the rest is for the folds' matrices
_TYPICAL_ROW_WORK = 30.0  # multiply-adds for a kernel value, before any engine can tell


class CheckedFold(NamedTuple):
    """A fold's training rows, and what scores a fit of them on its test rows."""

    rows: TrainingSet
    score: Callable[[Fit, Point], float]


class _Folds:
    """Transforms and checks each fold once, unless keeping them all would take much memory."""

    def __init__(
        self, data: SearchData, splits: Sequence[FoldIndices], check: Callable[[Fold], CheckedFold]
    ) -> None:
        self._data, self._splits, self._check = data, splits, check
        self._kept: dict[int, CheckedFold | ValueError] = {}

    def __call__(self, number: int) -> CheckedFold | ValueError:
        if number in self._kept:
            return self._kept[number]
        fold = self._data.fold(self._splits[number])
        try:
            checked: CheckedFold | ValueError = self._check(fold)
        except ValueError as error:  # as when it lacks a class
            checked = error
        if np.size(fold.train.X) * len(self._splits) <= _MOST_KEPT_VALUES:
            self._kept[number] = checked
        return checked


class CrossValidator:
    def __init__(
        self,
        kind: type[Formulation],
        settings: FitSettings,
        data: SearchData,
        check: Callable[[Fold], CheckedFold],
        seconds: float,
        callback: SearchCallback | None,
    ) -> None:
        self._kind, self._settings = kind, replace(settings, certifies=False)
        self._data, self._check, self._callback = data, check, callback
        self._began, self._seconds = time.monotonic(), seconds
        self._lock = threading.Lock()
        self._planned: set[Point] = set()
        self._told_at = 0.0
        self.rounds: dict[int, dict[Point, Candidate]] = defaultdict(dict)  # by the sample's rows
        self._latest: dict[Point, Candidate] = {}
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
        """Score the points, in about their order, for as long as there is time. `rows` names the sample."""
        self._planned.update(points)
        listener = self._tell_if_silent if self._callback else None
        monitor = Monitor(listener, min(seconds, self.seconds_left), time.monotonic())
        chains: dict[Point, list[Point]] = defaultdict(list)
        for point in points:
            chains[tuple(item for item in point if item[0] != "C")].append(point)
        memory = ScratchMemory(_SOLVER_SHARE * memory_bytes(self._settings.memory_mb))
        pair_rows = len(splits[0].train) * min(2 / (self._data.strata.max() + 1), 1)
        lanes, resources = share_out(
            Resources(thread_count(self._settings.n_jobs), memory, monitor),
            np.full(len(chains) * len(splits), _TYPICAL_ROW_WORK * pair_rows**2),
        )
        fold_of = _Folds(self._data, splits, self._check)
        outcomes = {point: np.full((len(splits), 3), np.nan) for point in points}

        def run(work: tuple[list[Point], range]) -> None:
            (chain, numbers), own, handed = work, resources.get(), None
            try:
                for number in numbers:
                    if monitor.stopped():
                        break

                    def record(point: Point, outcome: _Outcome, number: int = number) -> None:
                        outcomes[point][number] = outcome
                        if self._record(point, outcomes[point], rows):
                            monitor.stop("callback")

                    handed = self._climb(chain, fold_of(number), splits[number], own, handed, record)
            finally:
                resources.put(own)

        shares = [range(lane, len(splits), lanes) for lane in range(min(lanes, len(splits)))]
        in_order = [sorted(chain, key=lambda point: dict(point).get("C", 0)) for chain in chains.values()]
        for_each(run, [(chain, numbers) for chain in in_order for numbers in shares], lanes)
        self.was_cut_short |= monitor.reason is not None

    def _climb(
        self,
        chain: list[Point],
        fold: CheckedFold | ValueError,
        split: FoldIndices,
        resources: Resources,
        handed: _Handed | None,
        record: Callable[[Point, _Outcome], None],
    ) -> _Handed | None:
        """A fold that cannot be trained or scored gives no score."""
        if isinstance(fold, ValueError):
            self.first_error = self.first_error or fold
            return None
        fit, places = (None, None) if handed is None else (handed[0], _places(handed[1], split.train))
        handed = None
        try:
            fitter = make_fitter(self._kind, fold.rows, replace(self._settings, **dict(chain[0])))
            for point in chain:
                began = time.monotonic()
                fit = fitter.fit(resources, dict(point).get("C"), fit, places)
                if resources.monitor.reason:
                    break
                places, work = fit.model.support, fit.model.certificate
                if point is chain[0] and work.newton_steps + work.pair_steps > _HARD_STEPS * len(places):
                    handed = fit, split.train[places]
                fitted = time.monotonic()
                score = fold.score(fit, point)
                record(point, (score, fitted - began, time.monotonic() - fitted))
        except ValueError as error:
            self.first_error = self.first_error or error
        return handed

    def _record(self, point: Point, outcomes: np.ndarray, rows: int) -> bool:
        """Whether the search has been called off, as for the two below."""
        with self._lock:
            if not (is_known := np.isfinite(outcomes[:, 0])).any():
                return False
            known, *seconds = outcomes[is_known].T
            scores = np.where(is_known, outcomes[:, 0], np.nan)
            self.rounds[rows][point] = self._latest[point] = Candidate(
                dict(point),
                float(known.mean()),
                float(known.std()),
                rows,
                len(known),
                *(tuple(each.tolist()) for each in (scores, *seconds)),
            )
            return self._tell()

    def _tell_if_silent(self, _: Progress) -> bool:
        """One candidate's fit can take minutes."""
        with self._lock:
            return self.elapsed - self._told_at >= SILENCE_SECONDS / 2 and self._tell()

    def _tell(self) -> bool:
        if self._callback and not self._was_called_off:
            progress = SearchProgress(list(self._latest.values()), len(self._planned), self.elapsed)
            try:
                self._was_called_off = bool(self._callback(progress))
            except StopIteration:
                self._was_called_off = True
            self._told_at = progress.elapsed  # not if it raises: the other lanes then hear of that at once
        return self._was_called_off


def _places(rows: Indices, among: Indices) -> Indices:
    places = np.full(max(rows.max(initial=0), among.max()) + 1, -1)
    places[among] = np.arange(len(among))
    return places[rows]
