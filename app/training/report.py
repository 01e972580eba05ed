"""What is known about a model, apart from its weights."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from app.features.labels import Label
from app.tabular.options import ColumnType
from app.training.metrics import Metrics
from app.training.request import Params, TrainRequest


class Report(BaseModel):
    task: Literal["classification"]
    features: list[str]
    columns: dict[str, ColumnType] = Field(description="The features in use, apart from sparse ones.")
    classes: list[Label]
    params: Params
    training_rows: int
    support_vectors: int
    metrics: Metrics
    certificate: dict[str, Any]
    warnings: list[str]
    request: TrainRequest

    def cautions(self) -> list[str]:
        """What every answer from this model has to say."""
        unconverged = "This model did not reach its tolerance. Its `warnings` say what to change."
        return [] if self.certificate["converged"] else [unconverged]
