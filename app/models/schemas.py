from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from app.training.report import Report


class _Identity(BaseModel):
    id: str
    name: str
    version: int
    live: bool
    created_at: datetime


class Model(Report, _Identity):
    pass


class LiveRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    version: int = Field(ge=1, lt=10**9)
    force: bool = Field(default=False, description="Go ahead even though `features` change.")
