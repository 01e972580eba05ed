"""The library's specification and report, with what only a service has: datasets, names and versions."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, WithJsonSchema

from app.ids import ModelName
from pnpe.analysis.comparison import Comparison
from pnpe.training.report import Report
from pnpe.training.specification import Specification, or_else

MAX_JOINED_DATASETS = 100

_EXAMPLE: JsonValue = {"dataset_id": "ds_...", "target": "species"}

DatasetIds = Annotated[
    str | Annotated[list[str], Field(min_length=1, max_length=MAX_JOINED_DATASETS)],
    or_else(f"give a dataset's id, or a list of 1 to {MAX_JOINED_DATASETS} ids"),
]
Promote = Annotated[
    bool | Literal["if_better"],
    or_else('give true, false or "if_better"'),
    # Generated clients take a constant in a union for the only value.
    WithJsonSchema({"anyOf": [{"type": "boolean"}, {"type": "string", "pattern": "^if_better$"}]}),
]


class TrainRequest(Specification):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    dataset_id: DatasetIds | None = Field(
        default=None, description="A list's rows are joined. Required, unless `from_model` gives it."
    )
    name: ModelName | None = Field(default=None, description="By default, the dataset's name.")
    test_dataset_id: str | None = Field(default=None, description="Score on this dataset instead.")
    promote: Promote = Field(
        default=False,
        description="Make the new version live; `if_better`, if it beats the live one on rows new to both.",
    )
    from_model: str | None = Field(default=None, description="Inherit its request, and start from it.")

    @property
    def training_ids(self) -> list[str]:
        """The datasets whose rows are joined."""
        return [self.dataset_id] if isinstance(self.dataset_id, str) else self.dataset_id or []

    @property
    def scored_ids(self) -> list[str]:
        """The datasets that the held-out rows come from."""
        return self.training_ids if self.test_dataset_id is None else [self.test_dataset_id]

    @property
    def dataset_ids(self) -> list[str]:
        """Every dataset that the job needs."""
        return self.training_ids + ([] if self.test_dataset_id is None else [self.test_dataset_id])


class DatasetUsed(BaseModel):
    """A dataset that the model was trained or tested on."""

    id: str
    name: str
    sha256: str
    rows: int


class LiveComparison(Comparison):
    """With the version that was live when the job ended, on rows that neither was trained on."""

    live_version: int


class StoredReport(Report):
    model_config = ConfigDict(extra="ignore")

    request: TrainRequest  # type: ignore[assignment]
    datasets: list[DatasetUsed] = Field(default=[])
    comparison: LiveComparison | None = Field(default=None, description="Made for `promote: if_better`.")
