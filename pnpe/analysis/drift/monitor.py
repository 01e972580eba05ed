"""All that it takes to count a model's answers and report on them. It holds no SVM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pnpe.analysis.drift.reference import Reference, summary_of
from pnpe.analysis.drift.report import Drift, report
from pnpe.features.inputs import Inputs
from pnpe.features.labels import Label
from pnpe.scoring.answer import Answer
from pnpe.scoring.predictor import TablePredictor


@dataclass(frozen=True)
class Monitor:
    reference: Reference
    classes: list[Label]
    columns: int

    @classmethod
    def of(cls, model: TablePredictor) -> Self:
        return cls(model.part(Reference), model.manifest.classes, len(model.schema.used))

    @property
    def size(self) -> int:
        return sum(self.reference.sizes)

    def count(self, answers: Sequence[Answer]) -> np.ndarray:
        predicted = np.concatenate([summary_of(each.outputs) for each in answers])
        return self.reference.count(Inputs.joined([each.inputs for each in answers]), predicted)

    def report(self, counts: np.ndarray) -> Drift:
        return report(self.reference, counts, self.classes, self.columns)
