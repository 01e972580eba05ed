from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from app.drift.traffic import KEPT_HOURS, USUAL_HOURS
from pnpe.analysis.drift.report import Drift


class DriftRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"dataset_id": "ds_..."}]})

    dataset_id: str = Field(description="It needs the model's columns, and no labels.")


class TrafficQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    hours: int = Field(
        default=USUAL_HOURS, ge=0, le=KEPT_HOURS, description="Whole hours to count, besides the current one."
    )


class ModelDrift(Drift):
    model_id: str


class TrafficDrift(ModelDrift):
    since: datetime = Field(description="The rows are those that the model was asked about from then on.")
