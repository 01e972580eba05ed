"""Permutation importance: how far a metric falls when one of the user's columns is shuffled.

Where measuring every column would cost too much, a few rows tell how far each moves the scores. Those that
move them most are measured, and the falls of the others are estimated in proportion.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pnpe.analysis import mixing
from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.schemas import ColumnImportance, Importance
from pnpe.errors import Invalid
from pnpe.features.inputs import Inputs
from pnpe.scoring.predictor import Outputs, TablePredictor
from pnpe.tables.table import Coded

_MOST_COLUMNS = 5000
_FEWEST_ROWS, _LEAST_SAMPLE, _LARGEST_SAMPLE = 5, 50, 2000
_FEWEST_REPEATS, _MOST_REPEATS = 2, 5
_ALWAYS_MEASURED = 20
_FEWEST_SCREENING_ROWS, _MOST_SCREENING_ROWS, _SCREENING_POOL = 4, 50, 500
# The sample is sized by work, in kernel values, so that it is the same on any machine.
_SHARE_OF_FIT, _LEAST_WORK = 0.25, 3e7
_WORK_PER_FEATURE, _WORK_PER_TEXT = 10, 5000  # to encode one row
_BATCH_CELLS = 1_000_000


class Measure(NamedTuple):
    name: str
    score: Callable[[np.ndarray, Outputs], float]  # higher is better
    balanced: bool = False  # it ignores the classes' shares, so the sample may even them out


class _Effort(NamedTuple):
    measured: int  # columns
    rows: int
    repeats: int
    screening_rows: int  # for each column; 0 if all are measured

    def cost(self, columns: int) -> int:
        return self.measured * self.rows * self.repeats + columns * self.screening_rows


def can_rank(evaluation: Evaluation) -> bool:
    return len(evaluation.scored.model.schema.used) <= _MOST_COLUMNS and len(evaluation.truth) >= _FEWEST_ROWS


def permutation_importance(
    evaluation: Evaluation, measure: Measure, seed: int, most_rows: float = np.inf
) -> Importance | None:
    """`most_rows` is how many rows there is time to score. None if they are too few for every column."""
    model, available = evaluation.scored.model, len(evaluation.truth)
    names = model.schema.used
    if not can_rank(evaluation):
        return None
    if (effort := _effort(len(names), available, _affordable_rows(model), most_rows)) is None:
        return None
    random = np.random.default_rng(seed)
    try:
        moves = _screen(evaluation, effort.screening_rows, random)
        measured = np.sort(np.argsort(-moves, kind="stable")[: effort.measured])
        falls = _measure(evaluation, measure, measured, effort, random)
    except Invalid:  # a mix of two rows overflows the kernel
        return None
    rate = max(falls.mean(axis=1).sum(), 0) / (moves[measured].sum() or 1)
    columns = [
        ColumnImportance(name=name, importance=rate * move, spread=0, estimated=True)
        for name, move in zip(names, moves, strict=True)
    ]
    for place, own in zip(measured, falls, strict=True):
        columns[place] = ColumnImportance(name=names[place], importance=own.mean(), spread=own.std())
    ranked = [
        columns[place] for place in np.lexsort((-moves, -np.array([each.importance for each in columns])))
    ]
    return Importance(
        metric=measure.name, rows=effort.rows, repeats=effort.repeats, complete=True, columns=ranked
    )


def _affordable_rows(model: TablePredictor) -> int:
    work = max(_SHARE_OF_FIT * model.svm.certificate_.kernel_evaluations, _LEAST_WORK)
    schema = model.schema
    texts = sum(field.type == "text" for field in schema.fields)
    encoding = _WORK_PER_FEATURE * (len(schema.used) + sum(schema.widths.values())) + _WORK_PER_TEXT * texts
    vectors = len(model.svm.support_) / (model.svm.certificate_.cells or 1)  # that a row is compared with
    return int(work / (vectors + len(model.manifest.classes) ** 2 + encoding))


def _effort(columns: int, available: int, affordable: int, most_rows: float) -> _Effort | None:
    """Work limits the effort down to what gives a fair answer, and time further, to what gives any."""
    affordable = int(min(affordable, most_rows))
    least = min(_LEAST_SAMPLE, available)
    for sample, fewest in ((least, _ALWAYS_MEASURED), (min(least, 20), 3)):
        each = sample * _FEWEST_REPEATS
        if columns <= max(fewest, affordable // each):
            rows = min(max(affordable // columns // _FEWEST_REPEATS, sample), _LARGEST_SAMPLE, available)
            repeats = min(max(affordable // columns // rows, _FEWEST_REPEATS), _MOST_REPEATS)
            effort = _Effort(columns, rows, repeats, 0)
        else:
            screening = min(max(affordable // 2 // columns, _FEWEST_SCREENING_ROWS), _MOST_SCREENING_ROWS)
            effort = _Effort(max(affordable // 2 // each, fewest), sample, _FEWEST_REPEATS, screening)
        if effort.cost(columns) <= most_rows:
            return effort
    return None


def _screen(evaluation: Evaluation, size: int, random: np.random.Generator) -> np.ndarray:
    """The mean square by which shuffling each column moves the scores."""
    scored = evaluation.scored
    count = len(scored.model.schema.used)
    if not size:
        return np.zeros(count)
    pool, donors = random.choice(evaluation.labelled, (2, _SCREENING_POOL))
    differs = _differs(scored.inputs, pool, donors)[:count]
    # Only pairs that differ are scored, so that a column which is mostly 0 is not missed.
    chosen = np.argsort(~differs, axis=1, kind="stable")[:, :size]
    unit = np.abs(scored.outputs.scores[pool]).max() or 1.0
    shuffled = _shuffled(scored.model, scored.inputs, np.arange(count), pool[chosen], donors[chosen])
    squares = [
        (((outputs.scores - scored.outputs.scores[rows]) / unit) ** 2).sum()
        for outputs, rows in zip(shuffled, pool[chosen], strict=True)
    ]
    return differs.mean(axis=1) * squares / differs.sum(axis=1).clip(1, size)


def _differs(inputs: Inputs, rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """A line for each column."""
    lines = []
    for values in inputs.values.values():
        cells = values.codes if isinstance(values, Coded) else values
        own, theirs = cells[rows].reshape(len(rows), -1), cells[donors].reshape(len(rows), -1)
        lines.append(((own != theirs) & ~(np.isnan(own) & np.isnan(theirs))).any(axis=1))
    if inputs.sparse is not None:
        lines += list((inputs.sparse[rows] != inputs.sparse[donors]).toarray().T)
    return np.array(lines)


def _measure(
    evaluation: Evaluation, measure: Measure, places: np.ndarray, effort: _Effort, random: np.random.Generator
) -> np.ndarray:
    """For each of those columns, the fall in each repeat. Every column gets the same donors."""
    scored, size, repeats = evaluation.scored, effort.rows, effort.repeats
    chosen = sample(evaluation.truth, size, measure.balanced, random)
    truth, rows = evaluation.truth[chosen], evaluation.labelled[chosen]
    donors = np.concatenate([random.permutation(evaluation.labelled)[:size] for _ in range(repeats)])
    lines = np.tile(rows, (len(places), repeats)), np.tile(donors, (len(places), 1))
    parts = np.arange(size * repeats).reshape(repeats, size)
    shuffled = [
        [measure.score(truth, outputs.take(part)) for part in parts]
        for outputs in _shuffled(scored.model, scored.inputs, places, *lines)
    ]
    return measure.score(truth, scored.outputs.take(rows)) - np.array(shuffled)


def _shuffled(
    model: TablePredictor, inputs: Inputs, places: np.ndarray, rows: np.ndarray, donors: np.ndarray
) -> Iterator[Outputs]:
    """For each place, the outputs for its line of `rows`, with that column from its line of `donors`."""
    size, width = rows.shape[1], mixing.width(inputs)
    cells = width + sum(model.schema.widths.values()) + len(model.manifest.classes)
    step = _BATCH_CELLS // (size * cells) + 1
    for start in range(0, len(places), step):
        batch = slice(start, start + step)
        swapped = np.repeat(places[batch], size)[:, None] == np.arange(width)
        outputs = model.predict(mixing.mix(inputs, rows[batch].ravel(), donors[batch].ravel(), swapped))
        yield from map(outputs.take, np.arange(len(swapped)).reshape(-1, size))


def sample(truth: np.ndarray, size: int, balanced: bool, random: np.random.Generator) -> np.ndarray:
    """Positions in random order. `balanced` takes two classes by turns."""
    order = random.permutation(len(truth))
    if balanced:
        positive = truth[order] == 1
        order = order[np.argsort(np.where(positive, positive.cumsum(), (~positive).cumsum()), kind="stable")]
    return order[:size]
