from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field, RootModel

from pnpe.analysis.schemas import (
    ClassificationEvaluation,
    EvaluationByTarget,
    NoveltyEvaluation,
    RegressionEvaluation,
)


class EvaluationRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    dataset_id: str
    target: str | None = Field(
        default=None,
        description="For novelty, a column of labels to judge it by. Or one of several targets.",
    )


class _EvaluationIdentity(BaseModel):
    id: str
    model_id: str
    dataset_id: str
    created_at: datetime


class StoredClassification(ClassificationEvaluation, _EvaluationIdentity):
    warnings: list[str]


class StoredRegression(RegressionEvaluation, _EvaluationIdentity):
    warnings: list[str]


class StoredNovelty(NoveltyEvaluation, _EvaluationIdentity):
    warnings: list[str]


class StoredByTarget(EvaluationByTarget, _EvaluationIdentity):
    warnings: list[str]


class StoredEvaluation(RootModel[StoredClassification | StoredRegression | StoredNovelty | StoredByTarget]):
    """The metrics of the model's task, or of each of its targets."""
