"""A model's held-out metrics at another cut, without the rows."""

from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from pnpe.analysis.classification import label_metrics
from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.ranking import Ranking
from pnpe.analysis.schemas import ClassificationEvaluation
from pnpe.features.arrays import Floats
from pnpe.scoring.predictor import ModelPart, TablePredictor

_MOST_KEPT = 2000  # of a label; with more rows, its counts are right to one in this many


class HeldOutChances(ModelPart):
    """For each label, its held-out rows' rising probabilities of `classes[1]`."""

    member: ClassVar = "held_out_chances.json"
    purpose: ClassVar = "take another cut"

    by_label: list[Floats] = Field(default=[])
    design_effect: float = Field(default=1.0, ge=1, le=1e12)

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        assert isinstance(evaluation.metrics, ClassificationEvaluation)
        truth, outputs = evaluation.truth, evaluation.scored.outputs.take(evaluation.labelled)
        assert outputs.probabilities is not None
        by_label = []
        for code in range(len(evaluation.metrics.per_class)):
            own = np.sort(outputs.probabilities[truth == code, 1])
            middles = (np.arange(_MOST_KEPT) + 0.5) * len(own) / _MOST_KEPT
            by_label.append(own if len(own) <= _MOST_KEPT else own[middles.astype(np.intp)])
        return cls(by_label=by_label, design_effect=evaluation.design_effect)

    def fits(self, model: TablePredictor) -> bool:
        return all(each.ndim == 1 and ((each >= 0) & (each <= 1)).all() for each in self.by_label)

    def remeasured(self, metrics: ClassificationEvaluation, threshold: float) -> ClassificationEvaluation:
        """The ranking and the probabilities do not depend on the cut."""
        labels = [each.label for each in metrics.per_class]
        matrix = np.zeros((len(labels), len(labels)), int)
        for row, own, chances in zip(matrix, metrics.per_class, self.by_label, strict=False):
            row[1] = round(own.support * np.count_nonzero(chances >= threshold) / max(len(chances), 1))
            row[0] = own.support - row[1]
        ranked = None if metrics.roc_auc is None else Ranking(metrics.roc_auc, metrics.average_precision or 0)
        rare = None if metrics.rare_class is None else labels.index(metrics.rare_class)
        fields = label_metrics(matrix, labels, ranked, rare, self.design_effect)
        return ClassificationEvaluation(**dict(metrics) | fields)
