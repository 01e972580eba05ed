"""Counts a model's answers and reports on the counts. It holds no SVM."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from pnpe.analysis.drift.batches import batches
from pnpe.analysis.drift.reference import ALL_SPARSE, Reference, summary_of
from pnpe.analysis.drift.report import FEWEST_ROWS, Drift, Shift, of_columns, of_predictions
from pnpe.features.inputs import Inputs, Stacked
from pnpe.scoring.answer import Answer
from pnpe.scoring.predictor import TablePredictor

_NOT_HELD_OUT = (
    "No rows were held out, so the predictions have nothing to be compared with. "
    "Retrain with `validation` above 0."
)

Countable: TypeAlias = dict[str, tuple[Inputs | Stacked, np.ndarray]]


def countable(answers: Mapping[str, Answer]) -> Countable:
    """The least of them that counting needs. To hold an object for each column slows the next requests."""
    return {
        name: (each.inputs.stacked or each.inputs, summary_of(each.outputs)) for name, each in answers.items()
    }


class DriftMonitor:
    """Models and answers are by target, with "" for the only one. The first target to use a column counts it.

    Counts are one array, which adds up over requests: the bins of each column, and then of each target.
    """

    def __init__(self, models: Mapping[str, TablePredictor]) -> None:
        self._classes = {name: model.manifest.classes for name, model in models.items()}
        self._references: dict[str, Reference] = {}
        watched: set[str] = set()
        for name, model in models.items():
            self._references[name] = reference = model.part(Reference).without(watched)
            watched.update(each.column for each in reference.histograms)
        self._watched = len(watched - {ALL_SPARSE})
        self._used = len({column for model in models.values() for column in model.schema.used})
        self._histograms = [each for own in self._references.values() for each in own.histograms]
        self._predictions = {
            name: own.predictions for name, own in self._references.items() if own.predictions
        }
        self._ends = np.cumsum(
            [each.bins.size for each in self._histograms]
            + [each.bins.size for each in self._predictions.values()]
        )
        self.size = int(self._ends[-1])

    def count(self, requests: Sequence[Countable]) -> np.ndarray:
        parts = [
            reduce(np.add, map(reference.count, batches([each[name][0] for each in requests])))
            for name, reference in self._references.items()
            if reference.histograms
        ]
        parts += [
            histogram.bins.count(np.concatenate([each[name][1] for each in requests]))
            for name, histogram in self._predictions.items()
        ]
        return np.concatenate(parts)

    def report(self, counts: np.ndarray) -> Drift:
        parts, first = np.split(counts, self._ends[:-1]), len(self._histograms)
        rows = int(parts[0].sum())
        targets = dict.fromkeys(self._classes, Shift(distance=None))
        for (name, histogram), part in zip(self._predictions.items(), parts[first:], strict=True):
            targets[name] = of_predictions(histogram, part, self._classes[name])
        warnings = {
            f"It takes {FEWEST_ROWS} rows to measure drift, and there are {rows}.": rows < FEWEST_ROWS,
            f"Of {self._used:,} columns, only {self._watched:,} are measured.": self._watched < self._used,
            _NOT_HELD_OUT: len(self._predictions) < len(targets),
        }
        return Drift(
            rows=rows,
            columns=of_columns(self._histograms, parts[:first]),
            predictions=max(targets.values(), key=Shift.rank),
            targets=None if "" in targets else targets,
            warnings=[text for text, holds in warnings.items() if holds],
        )
