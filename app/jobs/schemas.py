from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from app.errors import Problem
from app.training.request import TrainRequest


class JobProgress(BaseModel):
    phase: Literal["validation", "final"]
    stage: str
    problem: int
    problems: int
    primal: float | None
    dual: float | None
    gap: float | None
    support_vectors: int
    elapsed: float


class Job(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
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
