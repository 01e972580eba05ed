"""Metrics of a classifier."""

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support, roc_curve

from pnpe.analysis.schemas import (
    CalibrationCurve,
    ClassificationBaseline,
    ClassificationEvaluation,
    ClassMetrics,
    RocCurve,
)
from pnpe.features.labels import Label
from pnpe.scoring.predictor import Outputs

_MOST_CURVES = 12
_CURVE_POINTS = 60
_CALIBRATION_BINS = 10
_LEAST_PROBABILITY = 1e-15


def evaluate(truth: np.ndarray, outputs: Outputs, labels: list[Label]) -> ClassificationEvaluation:
    """`truth` holds positions in `labels`, which starts with the model's classes."""
    predicted, scores, probabilities = outputs
    codes = np.arange(len(labels))
    precision, recall, f1, support = precision_recall_fscore_support(
        truth, predicted, labels=codes, zero_division=0
    )
    columns = {1: scores} if scores.ndim == 1 else dict(enumerate(scores.T))
    columns = {code: column for code, column in columns.items() if 0 < support[code] < len(truth)}
    areas = [area(truth == code, column) for code, column in columns.items()]
    commonest = sorted(sorted(columns, key=lambda code: -support[code])[:_MOST_CURVES])
    return ClassificationEvaluation(
        rows=len(truth),
        accuracy=np.mean(truth == predicted),
        balanced_accuracy=recall[support > 0].mean(),
        roc_auc=float(np.mean(areas)) if areas else None,
        log_loss=None if probabilities is None else _log_loss(truth, probabilities),
        per_class=[
            ClassMetrics(label=label, precision=precision[i], recall=recall[i], f1=f1[i], support=support[i])
            for i, label in enumerate(labels)
        ],
        confusion_matrix=confusion_matrix(truth, predicted, labels=codes).tolist(),
        roc_curves=[_roc_curve(labels[code], truth == code, columns[code]) for code in commonest],
        calibration_curve=None if probabilities is None else _calibration_curve(truth, probabilities),
    )


def baseline(truth: np.ndarray, shares: np.ndarray, classes: list[Label]) -> ClassificationBaseline:
    """`shares` are those of the classes in training."""
    right = truth == shares.argmax()
    return ClassificationBaseline(
        prediction=classes[shares.argmax()],
        accuracy=right.mean(),
        balanced_accuracy=right.any() / len(np.unique(truth)),
        log_loss=_log_loss(truth, np.broadcast_to(shares, (len(truth), len(shares)))),
    )


def area(positive: np.ndarray, scores: np.ndarray) -> float:
    """Under the ROC curve. Importance takes hundreds, and scikit-learn's checks cost more than the sum."""
    count = np.count_nonzero(positive)
    return float((rankdata(scores)[positive].mean() - (count + 1) / 2) / (len(scores) - count))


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
