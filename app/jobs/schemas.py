from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from app.abridging import Listed
from app.errors import Problem
from app.specification import TrainRequest
from pnpe.training.progress import JobProgress


class Job(Listed):
    model_config = ConfigDict(from_attributes=True)

    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    model_id: str | None
    error: Problem | None
    progress: JobProgress | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    request: TrainRequest


class Wait(BaseModel):
    model_config = ConfigDict(extra="forbid")

    wait: float = Field(default=0, ge=0, le=86400, description="Seconds to wait for the job to end.")
