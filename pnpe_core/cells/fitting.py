"""The fit in cells: split the rows, fit each cell, and join the models."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pnpe_core.arrays import Indices
from pnpe_core.cells.assembly import assemble, with_one_offset
from pnpe_core.cells.dispatch import Dispatcher
from pnpe_core.cells.partition import Partition, cell_count, partition
from pnpe_core.cells.starts import Starts
from pnpe_core.cells.task import CellResult, CellTask, Holdout, leave_cell, objective_of
from pnpe_core.feedback import InputError, checking_input, warn
from pnpe_core.fitting import Fit, Fitter
from pnpe_core.kernels.functions import kernel_class, make_kernel
from pnpe_core.kernels.gamma import resolve_gamma
from pnpe_core.kernels.gram import checked_values
from pnpe_core.problems.formulation import Formulation
from pnpe_core.problems.novelty import OneClass
from pnpe_core.progress import Monitor
from pnpe_core.resources import memory_bytes, thread_count
from pnpe_core.settings import FitSettings, TrainingSet
from pnpe_core.solvers.interface import Resources
from pnpe_core.solvers.memory import ScratchMemory

_FOLDS = 5
_ENOUGH_HELD_OUT, _MOST_HELD_OUT = 10_000, 200_000  # rows for the sigmoids; the second serves a rare class
_TYPICAL_ROW_WORK = 30.0  # multiply-adds for a kernel value, before any engine can tell


def make_fitter(kind: type[Formulation], rows: TrainingSet, settings: FitSettings) -> "Fitter | CellFitter":
    if settings.cell_rows and cell_count(int(np.count_nonzero(rows.weights)), int(settings.cell_rows)) > 1:
        return CellFitter(kind, rows, settings)
    return Fitter(kind, rows, settings)


class CellFitter:
    """Like a `Fitter`. Its fits share one partition, and one kernel, whose gamma comes from all the rows."""

    def __init__(self, kind: type[Formulation], rows: TrainingSet, settings: FitSettings) -> None:
        gamma = resolve_gamma(settings.gamma, kernel_class(settings.kernel), rows.X, warns=settings.certifies)
        self._kernel = kernel = make_kernel(settings.kernel, gamma, settings.degree, settings.coef0)
        if kernel.is_pairwise:
            checked_values(rows.X, (rows.X.shape[0],) * 2)
        if rows.X.shape[1] < (width := getattr(kernel, "dense_width", 0)):
            raise ValueError(f"The kernel takes {width} columns or more, not {rows.X.shape[1]}.")
        self._kind, self._rows, self._settings = kind, rows, replace(settings, kernel=kernel, gamma=gamma)
        self._partition: Partition | None = None

    def resources(self, monitor: Monitor | None = None) -> Resources:
        memory = ScratchMemory(memory_bytes(self._settings.memory_mb))
        return Resources(thread_count(self._settings.n_jobs), memory, monitor or Monitor(None, None, 0.0))

    def fit(
        self,
        resources: Resources,
        C: float | None = None,
        earlier: Fit | None = None,
        support_rows: Any = None,
    ) -> Fit:
        rows, settings = self._rows, self._settings if C is None else replace(self._settings, C=C)
        if self._partition is None:
            resources.monitor.tell("cells", 0, math.nan, math.nan, 0)
            weighted, size = np.flatnonzero(rows.weights), int(settings.cell_rows or 0)
            self._partition = partition(self._kernel, rows.X, weighted, size, settings.seed, resources)
        if len(members := self._partition.members) == 1:
            with checking_input():
                fitter = Fitter(self._kind, rows, self._settings)
            return fitter.fit(resources, C, earlier, support_rows)
        starts = Starts.of(earlier, support_rows, self._kernel, rows, members)
        run = _Run(self._kind, rows, settings, members, starts)
        results = run.results(resources)
        if message := next((message for each in results for message in each.warnings), None):
            warn(f"In a cell: {message}", UserWarning, 3)
        model = assemble(self._kernel, rows, settings, self._partition, run.sizes, results)
        return Fit(with_one_offset(model) if self._kind is OneClass else model, settings.C)


class _Run:
    def __init__(
        self,
        kind: type[Formulation],
        rows: TrainingSet,
        settings: FitSettings,
        members: list[Indices],
        starts: Starts | None,
    ) -> None:
        self._kind, self._rows, self._settings = kind, rows, settings
        self._members, self._starts = members, starts
        self._heights = heights = np.array([len(own) for own in members])
        self.sizes, is_posed = heights[:, None], np.ones(len(members), bool)
        if rows.classes:
            self.sizes = np.array([np.bincount(rows.targets[own], minlength=rows.classes) for own in members])
            is_posed = np.count_nonzero(self.sizes, axis=1) > 1
        self._posed, self._done = is_posed.nonzero()[0], dict[int, CellResult]()
        self._totals = np.zeros(3)  # of the `_figures` of those done
        self._bases = _shares_of_basis(settings, self.sizes, is_posed)
        count = max(int(heights[is_posed].sum()), 1)
        share = min(1 / _FOLDS, _MOST_HELD_OUT / count)
        folds = min(math.ceil(_ENOUGH_HELD_OUT / (share * count)), _FOLDS)
        self._holdout = Holdout(folds, share, rows.classes == 2) if settings.calibrates else None

    def results(self, resources: Resources) -> list[CellResult]:
        """Under a time limit each cell has its share. What is then left goes to those that it cut short."""
        monitor, done = resources.monitor, self._done
        waiting = self._posed[np.argsort(-self._heights[self._posed], kind="stable")]
        monitor.problems = max(len(waiting), 1)
        while len(waiting) and not monitor.stopped():
            work = _TYPICAL_ROW_WORK * self._heights[waiting] ** 2.0
            dispatcher = Dispatcher(resources, work, self._settings.n_jobs)
            dispatcher.run(self._tasks(waiting, dispatcher.workers, monitor), partial(self._keep, monitor))
            waiting = waiting[[number not in done or done[number].was_cut_short for number in waiting]]
        objective = objective_of(done.values())
        posed = self._posed.tolist()
        return [done.get(number) or leave_cell(self._task(number, None), objective) for number in posed]

    def _keep(self, monitor: Monitor, result: CellResult) -> None:
        before = self._done.get(result.number)
        if before and result.was_cut_short and before.model.certificate.gap < result.model.certificate.gap:
            return
        self._done[result.number] = result
        self._totals += _figures(result) - (_figures(before) if before else 0.0)
        dual, gap, vectors = self._totals.tolist()
        monitor.tell("cells", len(self._done) - 1, dual, gap, int(vectors))

    def _tasks(self, numbers: Indices, workers: int, monitor: Monitor) -> Iterator[CellTask]:
        heights = self._heights[numbers]
        shares = np.minimum(workers * heights / np.cumsum(heights[::-1])[::-1], 1.0)
        for number, share in zip(numbers.tolist(), shares.tolist(), strict=True):
            if (left := monitor.seconds_left()) <= 0:
                return
            yield self._task(number, share * left if math.isfinite(left) else None)

    def _task(self, number: int, seconds: float | None) -> CellTask:
        rows, own, present = self._rows, self._members[number], self.sizes[number].nonzero()[0]
        X = rows.X[np.ix_(own, own)] if self._settings.kernel.is_pairwise else rows.X[own]
        targets = np.searchsorted(present, rows.targets[own]) if rows.classes else rows.targets[own]
        classes = len(present) if rows.classes else 0
        part = TrainingSet(X, targets, rows.frequencies[own], rows.weights[own], classes)
        settings = replace(
            self._settings,
            max_vectors=self._bases[number],
            calibrates=False,
            keeps_pairs_left_out=self._settings.calibrates,
        )
        start = self._starts.for_cell(number, present) if self._starts else None
        if number in self._done:
            start = Fit(self._done[number].model, settings.C)
        return CellTask(number, self._kind, part, settings, start, self._holdout, seconds)


def _figures(result: CellResult) -> np.ndarray:
    certificate = result.model.certificate
    return np.array([certificate.dual, certificate.primal - certificate.dual, len(result.model.support)])


def _shares_of_basis(settings: FitSettings, sizes: Indices, is_posed: np.ndarray) -> list[int | None]:
    """The fewest vectors that each cell can do with, and the others in proportion to the rows."""
    heights, present, classes = sizes.sum(axis=1) * is_posed, np.count_nonzero(sizes, axis=1), sizes.shape[1]
    if settings.max_vectors is None or (total := int(settings.max_vectors)) >= heights.sum():
        return [None] * len(heights)
    least = np.where(present > 2, present, 1) * is_posed
    if total < least.sum():
        raise InputError(
            f"max_vectors is {total}, but {len(sizes)} cells need at least {least.sum()}. "
            "Raise max_vectors or cell_rows."
        )
    if classes > 2 and 8 * total * math.comb(classes, 2) > memory_bytes(settings.memory_mb):
        raise InputError(
            f"With max_vectors, each pair of classes has a coefficient for every vector, and those of "
            f"{classes} classes do not fit in memory_mb. Raise it, or lower max_vectors."
        )
    ends = np.cumsum(heights - least)
    shares = np.diff(ends * (total - least.sum()) // ends[-1], prepend=0)
    return np.maximum(np.minimum(least + shares, heights - 1), least).tolist()  # so all have one solver
