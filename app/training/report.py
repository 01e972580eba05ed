"""What is known about a model, apart from its weights."""

from typing import Any, Literal

from pydantic import BaseModel

from app.tabular.labels import Label
from app.training.metrics import Metrics
from app.training.request import Params, TrainRequest


class Report(BaseModel):
    task: Literal["classification"]
    features: list[str]
    classes: list[Label]
    params: Params
    training_rows: int
    support_vectors: int
    metrics: Metrics
    certificate: dict[str, Any]
    warnings: list[str]
    request: TrainRequest
