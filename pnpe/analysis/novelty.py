"""Metrics of a novelty detector, with or without labels."""

from typing import Any

import numpy as np

from pnpe.analysis import uncertainty
from pnpe.analysis.ranking import ranking, rare_headline
from pnpe.analysis.schemas import Histogram, NoveltyEvaluation
from pnpe.scoring.predictor import Outputs

_BINS = 30


def evaluate(outputs: Outputs, truth: np.ndarray, ordinary_label: str | None) -> NoveltyEvaluation:
    """`truth` is as the predictions are: 0 for a novel row and 1 for an ordinary one. -1 is no label."""
    flagged, known = outputs.predicted == 0, truth >= 0
    fields: dict[str, Any] = {"headline": [uncertainty.of_share("novel_share", flagged.mean(), len(flagged))]}
    if known.any():
        fields["ordinary_label"] = ordinary_label
        fields |= _against_labels(truth[known] == 0, flagged[known], outputs.scores[known])
    return NoveltyEvaluation(
        rows=len(flagged),
        novel_rows=flagged.sum(),
        novel_share=flagged.mean(),
        score_histogram=_histogram(outputs.scores),
        **fields,
    )


def _against_labels(novel: np.ndarray, flagged: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if not novel.all():
        fields["false_alarm_share"] = flagged[~novel].mean()
    if novel.any():
        fields |= {
            "recall": flagged[novel].mean(),
            "precision": novel[flagged].mean() if flagged.any() else 0,
        }
    if novel.any() and not novel.all():
        ranked = ranking(novel, -scores)
        headline = rare_headline(ranked, fields["recall"], novel.sum(), (~novel).sum())
        fields |= ranked._asdict() | {"headline": headline}
    return fields


def _histogram(scores: np.ndarray) -> Histogram:
    """No bin spans 0, so those below it hold just the flagged rows."""
    largest = np.abs(scores).max()
    step = max(np.ptp(scores), 1e-6 * largest) / (_BINS - 1) or 1.0
    places = np.floor_divide(scores, step).astype(np.intp)
    counts = np.bincount(places - places.min())
    return Histogram(
        edges=(step * (places.min() + np.arange(len(counts) + 1))).tolist(), counts=counts.tolist()
    )
