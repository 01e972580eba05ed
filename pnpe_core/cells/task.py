"""The fit of one cell. It is given all that it needs, so it can run on any machine."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.cells.constant import constant_model
from pnpe_core.feedback import checking_input, collect_warnings
from pnpe_core.fitting import Fit, Fitter
from pnpe_core.model import KernelModel
from pnpe_core.pair_layout import pair_numbers
from pnpe_core.problems.formulation import Formulation
from pnpe_core.progress import Callback, Monitor
from pnpe_core.settings import FitSettings, TrainingSet
from pnpe_core.solvers.interface import Resources
from pnpe_core.solvers.memory import ScratchMemory
from pnpe_core.threads import serial_blas


class Holdout(NamedTuple):
    """The folds whose scores calibrate the model."""

    folds: int
    share: float  # of the rows, in each
    takes_all: bool  # of the scores that a solver gives for nothing, since every cell's would


class CellTask(NamedTuple):
    number: int
    kind: type[Formulation]
    rows: TrainingSet  # its classes are numbered among those that it has
    settings: FitSettings
    start: Fit | None  # whose `support` is among these rows
    holdout: Holdout | None
    seconds: float | None


class HeldOut(NamedTuple):
    """Each array has an entry for every held-out row and pair of its class."""

    pairs: Indices
    scores: Floats
    sides: Floats
    frequencies: Floats


class CellResult(NamedTuple):
    number: int
    model: KernelModel  # without its vectors, which the caller has
    held_out: HeldOut | None
    was_cut_short: bool
    warnings: list[str]


def fit_cell(task: CellTask, threads: int, memory: ScratchMemory, callback: Callback | None) -> CellResult:
    resources = Resources(threads, memory, Monitor(callback, task.seconds, time.monotonic()))
    with serial_blas(), collect_warnings() as warnings:
        fit = _fitter(task).fit(resources, None, task.start, task.start and task.start.model.support)
        held_out = _held_out(task, Fit(fit.model, fit.C), resources)  # its trace is of other weights
    left_out = fit.model.left_out if task.rows.classes <= 2 else None
    model = replace(fit.model, vectors=np.empty((0, 0)), left_out=left_out)
    return CellResult(task.number, model, held_out, resources.monitor.reason is not None, warnings)


def leave_cell(task: CellTask, objective: str) -> CellResult:
    """For a cell that a stopped fit has not reached."""
    return CellResult(task.number, constant_model(_fitter(task).formulation(), objective), None, True, [])


def objective_of(results: Iterable[CellResult]) -> str:
    """It depends on the solver: some state the hinge's figures for a smoothed fit."""
    return "huber" if any(each.model.certificate.objective == "huber" for each in results) else "hinge"


def _fitter(task: CellTask) -> Fitter:
    with checking_input():
        return Fitter(task.kind, task.rows, task.settings)


def _held_out(task: CellTask, fit: Fit, resources: Resources) -> HeldOut | None:
    if task.holdout is None:
        return None
    rows, (count, share, takes_all), left_out = task.rows, task.holdout, fit.model.left_out
    folds = np.random.default_rng([task.settings.seed, task.number]).random(len(rows.targets)) // share
    if left_out is not None:
        chosen = np.flatnonzero((folds < count) | takes_all)
        return _by_pair(rows, chosen, left_out.reshape(len(folds), -1)[chosen])
    parts = []
    for fold in range(count):
        chosen, model = np.flatnonzero(folds == fold), fit.model
        if 0 < len(chosen) < len(folds) and not resources.monitor.stopped():
            others = rows._replace(weights=rows.weights * (folds != fold))
            fitter = Fitter(task.kind, others, replace(task.settings, certifies=False))
            without = fitter.fit(resources, None, fit, model.support).model
            model = model if resources.monitor.reason else without  # then the rows keep their own scores
        scores, pairs = model.pair_scores(rows.X[chosen], resources.threads), pair_numbers(rows.classes)
        parts.append(_by_pair(rows, chosen, np.take_along_axis(scores, pairs[rows.targets[chosen]], axis=1)))
    return HeldOut(*map(np.concatenate, zip(*parts, strict=True)))


def _by_pair(rows: TrainingSet, chosen: Indices, scores: Floats) -> HeldOut:
    """`scores` has a column for each pair of the row's class."""
    labels = rows.targets[chosen]
    pairs, sides = pair_numbers(rows.classes)[labels], np.arange(rows.classes - 1) >= labels[:, None]
    frequencies = np.repeat(rows.frequencies[chosen], rows.classes - 1)
    return HeldOut(pairs.ravel(), scores.ravel(), np.where(sides, 1.0, -1.0).ravel(), frequencies)
