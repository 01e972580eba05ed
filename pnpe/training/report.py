"""What is known about a model, apart from its weights."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pnpe.analysis.schemas import Cut, Metrics
from pnpe.features.labels import Label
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

    task: TaskName
    task_reason: str | None = Field(default=None, description="Why `auto` chooses this task, if it does.")
    features: list[str]
    columns: dict[str, ColumnType] = Field(description="The features in use, apart from sparse ones.")
    feature_summaries: list[FeatureSummary] = []
    classes: list[Label]
    params: ReportedParams
    choices: list[str] = Field(default=[], description="What the auto recipe chose, in plain words.")
    search: SearchReport | None = None
    cut: Cut | None = None
    split: Split | None = Field(default=None, description="By which rows were held out. Null is at random.")
    training_rows: int
    support_vectors: int
    inherited_vectors: int = Field(default=0, description="Support vectors of `from_model` among the rows.")
    metrics: Metrics
    certificate: dict[str, Any]
    warnings: list[str]
    request: RecordedSpecification
    release: str | None = Field(default=None, description="The version of pnpe that trained it.")

    @model_validator(mode="after")
    def _plain_unless_said(self) -> Self:
        """Earlier releases had only that recipe."""
        self.request.recipe = self.request.recipe or "plain"
        return self

    def prediction_warnings(self) -> list[str]:
        """What every answer from this model has to say."""
        unconverged = "This model did not reach its tolerance. Its `warnings` say what to change."
        return [] if self.certificate["converged"] else [unconverged]
