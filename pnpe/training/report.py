"""What is known about a model, apart from its weights."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pnpe.analysis.schemas import Cut, CutCurve, Metrics
from pnpe.features.labels import Label
from pnpe.multi_target import merged_warnings
from pnpe.scoring.predictor import TaskName
from pnpe.tables.options import ColumnType
from pnpe.training.specification import KernelName, Params, ParamValue, Specification, Split


class FeatureSummary(BaseModel):
    """Enough to make a form's field."""

    name: str
    type: ColumnType
    used: bool = Field(description="False if the pipeline leaves it out. No value is then given.")
    typical: float | str | None = Field(description="The median, or the commonest value.")
    levels: list[str] = Field(default=[], description="The commonest categories.")
    width: int | None = Field(default=None, description="How many numbers a vector has.")
    min: float | str | None = None
    max: float | str | None = None

    @model_validator(mode="after")
    def _unused_tells_no_value(self) -> Self:
        """Such a column may hold ids or addresses. Earlier releases' reports lose them here too."""
        if not self.used:
            self.typical, self.levels, self.min, self.max = None, [], None, None
        return self


class Candidate(BaseModel):
    params: dict[str, ParamValue]
    score: float | None = Field(description="The mean over the folds. Higher is better.")
    spread: float | None = Field(description="The standard deviation over the folds.")
    rows: int = Field(description="The size of the sample that it was last judged on.")
    folds: int = Field(default=0, description="How many folds gave a score.")


class SearchReport(BaseModel):
    best: dict[str, ParamValue]
    candidates: list[Candidate]
    metric: str
    folds: int
    seconds: float
    complete: bool = Field(description="False if time ran out.")


class ReportedParams(Params):
    kernel: KernelName | Literal["composite"] = "rbf"  # type: ignore[assignment]


class RecordedSpecification(Specification):
    model_config = ConfigDict(extra="allow")


class Report(BaseModel):
    # What a service adds here and to the request, such as its datasets, is kept through `load` and `save`.
    model_config = ConfigDict(extra="allow")

    task: TaskName | Literal["mixed"]  # only of several targets
    task_reason: str | None = Field(default=None, description="Why `auto` chooses this task, if it does.")
    features: list[str]
    columns: dict[str, ColumnType] = Field(description="The features in use, apart from sparse ones.")
    feature_summaries: list[FeatureSummary] = []
    classes: list[Label]
    params: ReportedParams
    choices: list[str] = Field(default=[], description="What the auto recipe chose, in plain words.")
    search: SearchReport | None = None
    cut: Cut | None = None
    cut_curve: CutCurve | None = Field(default=None, description="For two classes with probabilities.")
    max_interval: float | None = Field(default=None, description="The highest `interval` that it can give.")
    split: Split | None = Field(default=None, description="By which rows were held out. Null is at random.")
    training_rows: int
    support_vectors: int
    inherited_vectors: int = Field(default=0, description="Support vectors of `from_model` among the rows.")
    metrics: Metrics
    certificate: dict[str, Any]
    warnings: list[str]
    request: RecordedSpecification
    release: str | None = Field(default=None, description="The version of pnpe that trained it.")
    targets: "dict[str, Report] | None" = Field(
        default=None, description="With a list of targets, the report of each one's own model."
    )

    @classmethod
    def of_targets(cls, targets: "dict[str, Report]", request: Specification) -> Self:
        first = next(iter(targets.values()))
        return cls(
            **_summed(targets),
            params=ReportedParams(**request.params.model_dump()),
            warnings=merged_warnings({name: each.warnings for name, each in targets.items()}),
            request=RecordedSpecification(**request.model_dump()),
            release=first.release,
        )

    def with_targets(self, targets: "dict[str, Report]") -> Self:
        return self.model_copy(update=_summed(targets))

    @model_validator(mode="after")
    def _plain_unless_said(self) -> Self:
        """Earlier releases had only that recipe."""
        if not isinstance(self.request.target, list):
            self.request.recipe = self.request.recipe or "plain"
        return self

    def prediction_warnings(self) -> list[str]:
        """What every answer from this model has to say."""
        unconverged = "This model did not reach its tolerance. Its `warnings` say what to change."
        return [] if self.certificate["converged"] else [unconverged]


def _summed(targets: dict[str, Report]) -> dict[str, Any]:
    """The fields of the whole that follow from its targets' reports."""
    reports = list(targets.values())
    verdicts = {each.metrics.beats_baseline for each in reports}
    weakest = max(
        targets, key=lambda name: (not (each := targets[name].certificate)["converged"], each["gap"])
    )
    # A column that only some targets use has its values in their summaries.
    summaries = {each.name: each for each in reports[0].feature_summaries}
    summaries |= {each.name: each for report in reports for each in report.feature_summaries if each.used}
    columns = {name: kind for report in reports for name, kind in report.columns.items()}
    return {
        "task": reports[0].task if len({each.task for each in reports}) == 1 else "mixed",
        "features": reports[0].features,
        "columns": {name: columns[name] for name in reports[0].features if name in columns},
        "feature_summaries": list(summaries.values()),
        "classes": [],
        "max_interval": min(each.max_interval or 0 for each in reports) or None,
        "training_rows": max(each.training_rows for each in reports),
        "support_vectors": sum(each.support_vectors for each in reports),
        "inherited_vectors": sum(each.inherited_vectors for each in reports),
        "metrics": Metrics(
            beats_baseline=False if False in verdicts else None if None in verdicts else True,
            targets={name: each.metrics for name, each in targets.items()},
        ),
        "certificate": targets[weakest].certificate
        | {"proved": all(each.certificate["proved"] for each in reports), "target": weakest},
        "targets": targets,
    }
