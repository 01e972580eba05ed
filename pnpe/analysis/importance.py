"""Permutation importance: how far a metric falls when one of the user's columns is shuffled."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.schemas import ColumnImportance, Importance
from pnpe.errors import Invalid
from pnpe.features.inputs import Inputs
from pnpe.scoring.predictor import Outputs, TablePredictor

_MOST_COLUMNS = 1000
_FEWEST_ROWS, _LEAST_SAMPLE, _LARGEST_SAMPLE = 5, 50, 2000
_FEWEST_REPEATS, _MOST_REPEATS = 2, 5
# The sample is sized by work, in kernel values, so that it is the same on any machine.
_SHARE_OF_FIT, _LEAST_WORK = 0.25, 3e7
_WORK_PER_FEATURE, _WORK_PER_TEXT = 10, 5000  # to encode one row


class Measure(NamedTuple):
    name: str
    score: Callable[[np.ndarray, Outputs], float]  # higher is better
    balanced: bool = False  # it ignores the classes' shares, so the sample may even them out


def permutation_importance(
    evaluation: Evaluation, measure: Measure, seed: int, seconds: float
) -> Importance | None:
    deadline = time.monotonic() + seconds
    model = evaluation.scored.model
    names = model.schema.used
    if len(names) > _MOST_COLUMNS or len(evaluation.truth) < _FEWEST_ROWS:
        return None
    random = np.random.default_rng(seed)
    affordable = _affordable_rows(model) // len(names)
    size = min(max(affordable // _FEWEST_REPEATS, _LEAST_SAMPLE), _LARGEST_SAMPLE, len(evaluation.truth))
    repeats = min(max(affordable // size, _FEWEST_REPEATS), _MOST_REPEATS)
    sample = _sample(evaluation.truth, size, measure.balanced, random)
    truth, rows, inputs = evaluation.truth[sample], evaluation.labelled[sample], evaluation.scored.inputs
    intact = measure.score(truth, evaluation.scored.outputs.take(rows))
    # All the repeats go in one batch, and every column gets the same donors.
    copies = _take(inputs, np.tile(rows, repeats))
    donors = _take(
        inputs, np.concatenate([random.permutation(evaluation.labelled)[:size] for _ in range(repeats)])
    )
    columns = []
    for position, name in enumerate(names):
        try:
            outputs = model.predict(_with_column(copies, donors, name, position))
        except Invalid:  # a mix of two rows overflows the kernel
            return None
        parts = np.arange(copies.rows).reshape(repeats, size)
        falls = intact - np.array([measure.score(truth, outputs.take(part)) for part in parts])
        columns.append(ColumnImportance(name=name, importance=falls.mean(), spread=falls.std()))
        if time.monotonic() > deadline:
            break
    columns.sort(key=lambda column: -column.importance)
    return Importance(
        metric=measure.name, rows=size, repeats=repeats, complete=len(columns) == len(names), columns=columns
    )


def _affordable_rows(model: TablePredictor) -> int:
    work = max(_SHARE_OF_FIT * model.svm.certificate_.kernel_evaluations, _LEAST_WORK)
    texts = sum(field.type == "text" for field in model.schema.fields)
    encoding = _WORK_PER_FEATURE * len(model.schema.used) + _WORK_PER_TEXT * texts
    return int(work / (len(model.svm.support_) + encoding))


def _sample(truth: np.ndarray, size: int, balanced: bool, random: np.random.Generator) -> np.ndarray:
    order = random.permutation(len(truth))
    if balanced:  # of two classes, by turns
        positive = truth[order] == 1
        order = order[np.argsort(np.where(positive, positive.cumsum(), (~positive).cumsum()), kind="stable")]
    return order[:size]


def _take(inputs: Inputs, rows: np.ndarray) -> Inputs:
    """Unlike indexing, in any order."""
    values = {name: column[rows] for name, column in inputs.values.items()}
    return Inputs(len(rows), values, None if inputs.sparse is None else inputs.sparse[rows])


def _with_column(inputs: Inputs, donors: Inputs, name: str, position: int) -> Inputs:
    """`position` counts the dense columns, and then the sparse ones."""
    if name in inputs.values:
        return replace(inputs, values=inputs.values | {name: donors.values[name]})
    assert inputs.sparse is not None
    chosen = 1.0 * (np.arange(inputs.sparse.shape[1]) == position - len(inputs.values))
    mixed = inputs.sparse @ sparse.diags(1 - chosen) + donors.sparse @ sparse.diags(chosen)
    return replace(inputs, sparse=mixed.tocsr())
