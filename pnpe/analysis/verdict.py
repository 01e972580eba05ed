"""Whether a model beats its baseline by more than luck."""

from typing import NamedTuple

from pnpe.analysis.schemas import (
    Baseline,
    ClassificationBaseline,
    ClassificationEvaluation,
    Score,
    TaskMetrics,
)
from pnpe.errors import quoted
from pnpe.summary import metric_name, metric_value

_FEWEST_TO_DOUBT = 30  # with fewer rows, even a good model's interval takes in the baseline
_ROUNDING = 1e-9
_LUCKY_MEAN = 0.1  # of R squared
_HIGHER_IS_BETTER = {"accuracy", "balanced_accuracy", "r2"}


class Verdict(NamedTuple):
    beats_baseline: bool | None
    warnings: list[str]


def judge(metrics: TaskMetrics, baseline: Baseline | None) -> Verdict:
    if baseline is None or not (bars := _bars(metrics, baseline)):
        return Verdict(None, [])
    guess = quoted(baseline.prediction) if isinstance(baseline, ClassificationBaseline) else "the mean"
    opening = f"This model does not beat its baseline of always answering {guess}"
    if any(score.low is not None and score.low > _with_margin(bar) for score, bar in bars):
        if _labels_are_no_better(metrics, baseline):
            advice = "It ranks the rows better than chance, so choose a `threshold` or a `class_weight`."
            return Verdict(False, [f"{opening}: its labels are right no more often. {advice}"])
        return Verdict(True, [])
    if metrics.rows < _FEWEST_TO_DOUBT and any(score.value > bar + _ROUNDING for score, bar in bars):
        return Verdict(None, [])
    score, bar = bars[0]
    value, other = metric_value(score.metric, score.value), metric_value(score.metric, bar)
    luck = f", which on {metrics.rows:,} rows could be luck" if score.value > bar + _ROUNDING else ""
    return Verdict(
        False,
        [
            f"{opening}: its {metric_name(score.metric)} is {value} against {other}{luck}. "
            "Check the target, or add columns or rows that bear on it."
        ],
    )


def _bars(metrics: TaskMetrics, baseline: Baseline) -> list[tuple[Score, float]]:
    """The scores that can show learning, each with the baseline's."""
    scores = {score.metric: score for score in metrics.headline}
    bars = {"roc_auc": 0.5} if "roc_auc" in scores else baseline.model_dump(include=_HIGHER_IS_BETTER)
    return [(score, bars[name]) for name, score in scores.items() if name in bars]


def _with_margin(bar: float) -> float:
    """Training's mean has an R squared below 0, some of which a luckier constant would gain."""
    return (min(bar + _LUCKY_MEAN, 0) if bar < 0 else bar) + _ROUNDING


def _labels_are_no_better(metrics: TaskMetrics, baseline: Baseline) -> bool:
    return (
        isinstance(metrics, ClassificationEvaluation)
        and isinstance(baseline, ClassificationBaseline)
        and metrics.accuracy <= baseline.accuracy + _ROUNDING
        and metrics.balanced_accuracy <= baseline.balanced_accuracy + _ROUNDING
    )
