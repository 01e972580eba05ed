"""A trained model with another cut, and the report that goes with it."""

import copy
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, Field

from pnpe.analysis.curves import Curve
from pnpe.analysis.remeasuring import HeldOutChances
from pnpe.analysis.schemas import ClassificationEvaluation
from pnpe.analysis.thresholds import check_can_cut, choose_cut, cut_warnings, has_cuts
from pnpe.analysis.verdict import judge
from pnpe.multi_target import merged_warnings
from pnpe.scoring.predictor import TablePredictor
from pnpe.training.report import Report
from pnpe.training.retraining import KEPT_THRESHOLD
from pnpe.training.specification import Threshold


class NewCut(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    threshold: Threshold = Field(
        description="A probability of `classes[1]`, or an aim for the class of `cut_curve`."
    )
    target: str | None = Field(
        default=None, description="Of several, the one. By default, all of two classes."
    )


def recut(model: TablePredictor, report: Report, asked: NewCut) -> tuple[TablePredictor, Report]:
    check_can_cut(model.manifest, has_cuts(model))
    classes, chances, metrics = model.manifest.classes, model.part(HeldOutChances), report.metrics
    curve = None if report.cut_curve is None else Curve.from_stored(report.cut_curve, classes)
    cut = choose_cut(asked.threshold, curve, classes)
    outdated = cut_warnings(report.cut, classes)
    verdict: list[str] = []
    if isinstance(metrics.validation, ClassificationEvaluation):
        outdated += judge(metrics.validation, metrics.baseline).warnings
        validation = chances.remeasured(metrics.validation, cut.threshold)
        beats_baseline, verdict = judge(validation, metrics.baseline)
        metrics = metrics.model_copy(update={"validation": validation, "beats_baseline": beats_baseline})
    kept = [text for text in report.warnings if text not in outdated and not text.startswith(KEPT_THRESHOLD)]
    # Retraining takes an aim to be for `classes[1]`, so one for the other class is recorded as its cut.
    threshold = asked.threshold if cut.label == classes[1] else cut.threshold
    changes = {
        "cut": cut,
        "metrics": metrics,
        "warnings": verdict + kept + cut_warnings(cut, classes),
        "request": report.request.model_copy(update={"threshold": threshold, "positive_class": classes[1]}),
    }
    svm = copy.copy(model.svm).set_params(threshold=cut.threshold)
    return replace(model, svm=svm), report.model_copy(update=changes)


def with_recut_targets(report: Report, changed: dict[str, Report]) -> Report:
    """The report of several targets, some of which have a new cut."""
    earlier, by_target = report.targets or {}, dict(report.request.by_target or {})
    for name, each in changed.items():
        own = each.request.model_dump(include={"threshold", "positive_class"})
        by_target[name] = by_target.get(name, {}) | own
    outdated, warnings = (
        merged_warnings({name: each.warnings for name, each in targets.items()})
        for targets in (earlier, earlier | changed)
    )
    changes = {
        "warnings": warnings + [text for text in report.warnings if text not in outdated],
        "request": report.request.model_copy(update={"by_target": by_target}),
    }
    return report.with_targets(earlier | changed).model_copy(update=changes)
