"""The body of POST /train."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from app.features.scaling import Scale
from app.ids import ModelName

Positive = Annotated[float, Field(gt=0)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]

_STRICT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Params(BaseModel):
    """The parameters of `pnpe_core.SVC`."""

    model_config = _STRICT

    C: float = 1.0
    kernel: Literal["rbf", "linear", "poly", "sigmoid"] = "rbf"
    degree: int = Field(default=3, ge=1, le=1000)
    gamma: Positive | Literal["scale", "auto"] = "scale"
    coef0: float = 0.0
    tol: Positive = 1e-3
    class_weight: dict[str, Positive] | Literal["balanced"] | None = None
    probability: bool = False
    pre_extraction: Literal["full", "sample", "none"] = "full"
    huber: Positive | None = None
    memory_mb: Positive | None = None
    max_seconds: Positive | None = None
    n_jobs: int | None = Field(default=None, ge=-1, le=1024)
    random_state: Seed | None = None

    @field_validator("C")
    @classmethod
    def _usable_cost(cls, cost: float) -> float:
        if not 1e-30 <= cost <= 1e30:  # pydantic's own message would spell out every zero
            raise ValueError("give a positive number, from 1e-30 to 1e30")
        return cost

    @field_validator("probability")
    @classmethod
    def _no_probabilities(cls, wanted: bool) -> bool:
        if wanted:
            raise ValueError("this release gives scores, not probabilities; leave it out")
        return wanted

    @field_validator("n_jobs")
    @classmethod
    def _some_threads(cls, threads: int | None) -> int | None:
        if threads == 0:
            raise ValueError("give a number of threads, or -1 for all")
        return threads


class Split(BaseModel):
    model_config = _STRICT

    time: str | None = Field(default=None, description="Hold out the latest rows by this column.")
    group: str | None = Field(default=None, description="Keep rows with one value of this column together.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.time is None) == (self.group is None):
            raise ValueError("give either `time` or `group`")
        return self

    @property
    def column(self) -> str:
        return str(self.group if self.time is None else self.time)


class TrainRequest(BaseModel):
    model_config = _STRICT

    dataset_id: str
    target: str | None = Field(default=None, description="The column to predict. ARFF and LIBSVM need none.")
    name: ModelName | None = Field(default=None, description="By default, the dataset's name.")
    task: Literal["auto", "classification"] = "auto"
    ignore: list[str] = []
    scale: Scale = "auto"
    validation: float = Field(default=0.2, ge=0, lt=1, description="The share of rows to hold out.")
    split: Split | None = None
    test_dataset_id: str | None = Field(default=None, description="Score on this dataset instead.")
    refit: bool = Field(default=True, description="After scoring, train the served model on all rows.")
    promote: bool = Field(default=False, description="Make the new version live.")
    seed: Seed = 0
    params: Params = Params()
