from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from app.abridging import Listed
from app.db.pages import PageRequest
from app.ids import ModelName
from app.specification import StoredReport


class _ModelIdentity(Listed):
    name: str
    version: int
    live: bool
    created_at: datetime
    feature_count: int


class Model(StoredReport, _ModelIdentity):
    pass


class ModelPageRequest(PageRequest):
    name: ModelName | None = Field(default=None, description="List only the versions of this name.")


class LiveRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, json_schema_extra={"examples": [{"version": 2}]})

    version: int = Field(ge=1, lt=10**9)
    force: bool = Field(
        default=False, description="Go ahead even though the `features`, the task or the classes change."
    )
