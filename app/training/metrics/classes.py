"""How well a model does on rows that it was not trained on."""

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support, roc_auc_score

from app.features.labels import Label
from app.training.metrics.schemas import ClassificationEvaluation, ClassMetrics

MAX_CLASSES = 1000


def evaluate(
    truth: np.ndarray, predicted: np.ndarray, scores: np.ndarray, labels: list[Label]
) -> ClassificationEvaluation:
    """`truth` and `predicted` are positions in `labels`, which starts with the model's classes."""
    codes = np.arange(len(labels))
    precision, recall, f1, support = precision_recall_fscore_support(
        truth, predicted, labels=codes, zero_division=0
    )
    return ClassificationEvaluation(
        rows=len(truth),
        accuracy=np.mean(truth == predicted),
        balanced_accuracy=recall[support > 0].mean(),
        roc_auc=_roc_auc(truth, scores),
        per_class=[
            ClassMetrics(label=label, precision=precision[i], recall=recall[i], f1=f1[i], support=support[i])
            for i, label in enumerate(labels)
        ],
        confusion_matrix=confusion_matrix(truth, predicted, labels=codes).tolist(),
    )


def _roc_auc(truth: np.ndarray, scores: np.ndarray) -> float | None:
    """With many classes, the mean over the classes of each against the rest."""
    by_class = {1: scores} if scores.ndim == 1 else dict(enumerate(scores.T))
    areas = [
        roc_auc_score(truth == code, column)
        for code, column in by_class.items()
        if 0 < np.count_nonzero(truth == code) < len(truth)
    ]
    return float(np.mean(areas)) if areas else None
