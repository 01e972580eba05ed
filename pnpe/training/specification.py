"""What to train: the fields of `pnpe.train`, which are also those of the service's request."""

import math
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from pnpe.analysis.aims import Aim
from pnpe.features.labels import Label
from pnpe.features.scaling import Scale
from pnpe.scoring.predictor import TaskName

_STRICT = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def or_else(advice: str) -> WrapValidator:
    """One message, where pydantic would give one for each member of a union, or spell out every zero."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(advice) from None

    return WrapValidator(validate)


def _without_repeats(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1, lt=2**31)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Cost = Annotated[float, Field(ge=1e-30, le=1e30), or_else("give a positive number, from 1e-30 to 1e30")]
Gamma = Annotated[Positive | Literal["scale", "auto"], or_else("give a positive number, 'scale' or 'auto'")]
Degree = Annotated[int, Field(ge=1, le=1000)]
Epsilon = Annotated[float, Field(ge=0, le=1000)]
Threshold = Annotated[
    Annotated[float, Field(gt=0, lt=1)] | Aim,
    or_else(
        'give a probability between 0 and 1, or one aim: {"recall": 0.8}, {"precision": 0.9}, {"top": 0.1} '
        'or {"costs": {"false_positive": 1, "false_negative": 20}}'
    ),
]
ClassLabel = Annotated[Label, or_else("give one of the target's labels")]
KernelName: TypeAlias = Literal["rbf", "linear", "poly", "sigmoid", "laplacian", "tanimoto"]
ParamValue: TypeAlias = int | float | str

MAX_TARGETS = 100  # each is a whole job, and a whole report
Targets = Annotated[
    str | Annotated[list[str], Field(min_length=1, max_length=MAX_TARGETS)],
    or_else(f"give a column's name, or a list of 1 to {MAX_TARGETS} names"),
]
# What one of several targets may have of its own, and the parameters that bound the job as a whole.
TARGET_FIELDS = ("task", "recipe", "scale", "positive_class", "threshold", "search")
JOB_PARAMS = ("max_seconds", "memory_mb", "n_jobs")

_GRID_AXIS = Field(min_length=1), AfterValidator(_without_repeats)


class Params(BaseModel):
    """The estimator's parameters. Those of other tasks stay null."""

    model_config = _STRICT

    C: Cost | None = Field(default=None, description="By default 1. Not for novelty.")
    kernel: KernelName = "rbf"
    degree: Degree = 3
    gamma: Gamma = "scale"
    coef0: float = 0.0
    epsilon: Epsilon | None = Field(
        default=None, description="For regression, in standard deviations of the target. By default 0.1."
    )
    nu: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="For novelty: the share of rows to flag. By default 0.05, or 0.5 if plain. "
        "Otherwise in place of C, or of a regression's epsilon.",
    )
    tol: Positive = 1e-3
    class_weight: dict[str, Positive] | Literal["balanced"] | None = None
    probability: bool = False
    decision: Literal["score", "probability"] = "score"
    pre_extraction: Literal["full", "sample", "none"] = "full"
    huber: Positive | None = None
    max_vectors: Count | None = Field(default=None, description="The most vectors that the model may have.")
    cell_rows: Count | None = Field(
        default=None, description="Split the rows into cells of about this many, each with its own model."
    )
    memory_mb: Positive | None = None
    max_seconds: Positive | None = None
    n_jobs: int | None = Field(default=None, ge=-1, le=1024)
    random_state: Seed | None = None
    positive_class: ClassLabel | None = Field(default=None, exclude=True, description="As in the request.")
    threshold: Threshold | None = Field(default=None, exclude=True, description="As in the request.")
    cache_size: Positive | None = Field(default=None, exclude=True, description="Accepted and ignored.")

    @field_validator("n_jobs")
    @classmethod
    def _some_threads(cls, threads: int | None) -> int | None:
        if threads == 0:
            raise ValueError("give a number of threads, or -1 for all")
        return threads


class Search(BaseModel):
    """The values to try for each parameter. With no list at all, the search picks its own."""

    model_config = _STRICT

    C: Annotated[list[Cost], *_GRID_AXIS] | None = None
    gamma: Annotated[list[Positive], *_GRID_AXIS] | None = None
    epsilon: Annotated[list[Epsilon], *_GRID_AXIS] | None = None
    degree: Annotated[list[Degree], *_GRID_AXIS] | None = None
    coef0: Annotated[list[float], *_GRID_AXIS] | None = None
    folds: int = Field(default=5, ge=2, le=20)
    metric: str | None = Field(default=None, max_length=100, description="A scikit-learn scorer's name.")
    max_seconds: Positive = 300

    @property
    def grid(self) -> dict[str, list[ParamValue]]:
        return self.model_dump(exclude={"folds", "metric", "max_seconds"}, exclude_none=True)

    @property
    def size(self) -> int:
        return math.prod(map(len, self.grid.values()))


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


class Specification(BaseModel):
    model_config = _STRICT

    target: Targets | None = Field(
        default=None, description="The column to predict, or a list of them. ARFF and LIBSVM need none."
    )
    name: str | None = Field(default=None, description="By default, the dataset's name.")
    task: Literal["auto", TaskName] = "auto"
    recipe: Literal["auto", "plain"] | None = Field(
        default=None,
        description="`auto` learns the encoding, the kernel and the penalty. `plain` takes them from the "
        "request. By default `auto`, unless there is `search`, `scale` or a parameter that shapes the fit.",
    )
    ignore: list[str] = Field(default=[], fail_fast=True)
    weight: str | None = Field(default=None, description="A column of row weights.")
    scale: Scale = "auto"
    validation: float = Field(default=0.2, ge=0, lt=1, description="The share of rows to hold out.")
    split: Split | None = None
    refit: bool = Field(default=True, description="After scoring, train the served model on all rows.")
    seed: Seed = 0
    positive_class: ClassLabel | None = Field(default=None, description="Of two classes, `classes[1]`.")
    threshold: Threshold | None = Field(
        default=None,
        description="The probability from which the positive class is predicted, or an aim for it.",
    )
    params: Params = Params()
    search: Search | None = Field(default=None, description="Choose parameters by cross-validation.")
    by_target: dict[str, dict[str, Any]] | None = Field(
        default=None,
        max_length=MAX_TARGETS,
        description=f"With a list of targets, each one's own {', '.join(TARGET_FIELDS)} or params.",
    )

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else self.target or []

    @property
    def sole_target(self) -> str | None:
        """For what plans or trains one target at a time."""
        assert not isinstance(self.target, list)
        return self.target

    @field_validator("by_target")
    @classmethod
    def _only_their_own(cls, by_target: dict[str, dict[str, Any]] | None) -> Any:
        for fields in (by_target or {}).values():
            if not isinstance(params := fields.get("params", {}), dict):
                raise ValueError("give `params` as an object")
            if fields.keys() - {*TARGET_FIELDS, "params"} or params.keys() & set(JOB_PARAMS):
                raise ValueError(
                    f"a target may have its own {', '.join(TARGET_FIELDS)} and params, "
                    f"apart from {', '.join(JOB_PARAMS)}"
                )
        return by_target

    @field_validator("search", mode="before", json_schema_input_type=Search | Literal["auto"] | None)
    @classmethod
    def _auto_is_no_grid(cls, search: Any) -> Any:
        if search != "auto" and not isinstance(search, dict | Search | None):
            raise ValueError('give "auto", or an object such as {"C": [1, 10], "gamma": [0.01, 0.1]}')
        return {} if search == "auto" else search


Spec = TypeVar("Spec", bound=Specification)  # the service adds fields of its own
