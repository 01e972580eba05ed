from datetime import datetime

from pydantic import BaseModel, ConfigDict

from app.training.metrics.schemas import ClassificationEvaluation


class EvaluationRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    dataset_id: str


class EvaluationOrder(EvaluationRequest):
    model: str


class _Identity(BaseModel):
    id: str
    model_id: str
    dataset_id: str
    created_at: datetime


class StoredEvaluation(ClassificationEvaluation, _Identity):
    warnings: list[str]
