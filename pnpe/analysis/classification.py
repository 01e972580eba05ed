"""Metrics of a classifier."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from pnpe.analysis import uncertainty
from pnpe.analysis.ranking import Ranking, ranking, rare_headline
from pnpe.analysis.schemas import (
    CalibrationCurve,
    ClassificationBaseline,
    ClassificationEvaluation,
    ClassMetrics,
    Confusion,
    RocCurve,
    Score,
)
from pnpe.analysis.thresholds import RARE_SHARE, rare_class
from pnpe.features.labels import Label
from pnpe.scoring.predictor import Outputs

_MOST_CURVES = 12
_MOST_IN_MATRIX = 200  # classes; a thousand would make megabytes of zeros
_MOST_CONFUSIONS = 20
_CURVE_POINTS = 60
_CALIBRATION_BINS = 10
_LEAST_PROBABILITY = 1e-15


def evaluate(
    truth: np.ndarray, outputs: Outputs, labels: list[Label], design_effect: float = 1.0
) -> ClassificationEvaluation:
    """`truth` holds positions in `labels`, which starts with the model's classes."""
    predicted, scores, probabilities = outputs
    matrix = np.bincount(truth * len(labels) + predicted, minlength=len(labels) ** 2).reshape(len(labels), -1)
    support = matrix.sum(axis=1)
    columns = {1: scores} if scores.ndim == 1 else dict(enumerate(scores.T))
    columns = {code: column for code, column in columns.items() if 0 < support[code] < len(truth)}
    rare = rare_class(support[:2]) if scores.ndim == 1 else None
    judged = {0: -scores} if rare == 0 else columns
    rankings = [ranking(truth == code, column) for code, column in judged.items()]
    ranked = Ranking(*np.mean(rankings, axis=0)) if rankings else None
    commonest = sorted(sorted(columns, key=lambda code: -support[code])[:_MOST_CURVES])
    return ClassificationEvaluation(
        rows=len(truth),
        rare_class=None if rare is None else labels[rare],
        roc_auc=ranked and ranked.roc_auc,
        average_precision=ranked and ranked.average_precision,
        log_loss=None if probabilities is None else _log_loss(truth, probabilities),
        roc_curves=[_roc_curve(labels[code], truth == code, columns[code]) for code in commonest],
        calibration_curve=None if probabilities is None else _calibration_curve(truth, probabilities),
        **label_metrics(matrix, labels, ranked if scores.ndim == 1 else None, rare, design_effect),
    )


def label_metrics(
    matrix: np.ndarray, labels: list[Label], ranked: Ranking | None, rare: int | None, design_effect: float
) -> dict[str, Any]:
    """The fields that a cut changes, from the confusion matrix. `ranked` and `rare` are for two classes."""
    right, support, answers = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    precision, recall = right / answers.clip(1), right / support.clip(1)
    f1, accuracy = 2 * right / (support + answers).clip(1), float(right.sum() / support.sum())
    return {
        "headline": _headline(accuracy, recall, support / design_effect, ranked, rare),
        "accuracy": accuracy,
        "balanced_accuracy": recall[support > 0].mean(),
        "per_class": [
            ClassMetrics(label=label, precision=precision[i], recall=recall[i], f1=f1[i], support=support[i])
            for i, label in enumerate(labels)
        ],
        "confusion_matrix": matrix.tolist() if len(labels) <= _MOST_IN_MATRIX else [],
        "confusions": _confusions(matrix, labels),
    }


def _headline(
    right: float, recall: np.ndarray, counts: np.ndarray, ranked: Ranking | None, rare: int | None
) -> list[Score]:
    """`counts` are each class's independent rows."""
    rows = counts.sum()
    if ranked and rare is not None:
        return rare_headline(ranked, recall[rare], counts[rare], rows - counts[rare])
    accuracy = uncertainty.of_share("accuracy", right, rows)
    if ranked:
        return [accuracy, uncertainty.of_area(ranked.roc_auc, counts[1], rows - counts[1])]
    recall, counts = recall[counts > 0], counts[counts > 0]
    balanced = uncertainty.of_share("balanced_accuracy", recall.mean(), len(counts) ** 2 / (1 / counts).sum())
    # As with two classes, a rare one has under two fifths of an even share.
    return [balanced, accuracy] if counts.min() < 2 * RARE_SHARE * counts.mean() else [accuracy, balanced]


def _confusions(matrix: np.ndarray, labels: list[Label]) -> list[Confusion]:
    actual, predicted = np.nonzero(matrix)
    rows = np.where(actual == predicted, 0, matrix[actual, predicted])
    return [
        Confusion(actual=labels[actual[place]], predicted=labels[predicted[place]], rows=rows[place])
        for place in np.argsort(-rows, kind="stable")[:_MOST_CONFUSIONS]
        if rows[place]
    ]


def baseline(truth: np.ndarray, shares: np.ndarray, classes: list[Label]) -> ClassificationBaseline:
    """`shares` are those of the classes in training."""
    right = truth == shares.argmax()
    return ClassificationBaseline(
        prediction=classes[shares.argmax()],
        accuracy=right.mean(),
        balanced_accuracy=right.any() / len(np.unique(truth)),
        log_loss=_log_loss(truth, np.broadcast_to(shares, (len(truth), len(shares)))),
    )


def _log_loss(truth: np.ndarray, probabilities: np.ndarray) -> float | None:
    """Over the rows whose label is a class."""
    rows = np.flatnonzero(truth < probabilities.shape[1])
    given = probabilities[rows, truth[rows]]
    return float(-np.log(np.maximum(given, _LEAST_PROBABILITY)).mean()) if len(rows) else None


def _roc_curve(label: Label, positive: np.ndarray, scores: np.ndarray) -> RocCurve:
    """Thinned to points that are evenly spread along it."""
    false, true, _ = roc_curve(positive, scores)
    kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2, _CURVE_POINTS)))
    return RocCurve(
        label=label,
        false_positive_rate=false[kept].round(4).tolist(),
        true_positive_rate=true[kept].round(4).tolist(),
    )


def _calibration_curve(truth: np.ndarray, probabilities: np.ndarray) -> CalibrationCurve:
    named = np.ones_like(truth) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    stated = probabilities[np.arange(len(truth)), named]
    bins = np.minimum(stated * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    _, bins, rows = np.unique(bins, return_inverse=True, return_counts=True)
    return CalibrationCurve(
        predicted=(np.bincount(bins, stated) / rows).tolist(),
        observed=(np.bincount(bins, truth == named) / rows).tolist(),
        rows=rows.tolist(),
    )
