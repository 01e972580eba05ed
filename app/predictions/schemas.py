from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from pnpe.features.labels import Label
from pnpe.scoring.options import PredictionOptions

FileAnswer = Literal["csv", "json"]


class PredictQuery(PredictionOptions):
    model: str
    x: list[str] = Field(min_length=1, description="One CSV row in the order of `features`. May repeat.")


class PredictRequest(PredictionOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "iris", "rows": [[5.1, 3.5, 1.4, 0.2]]}]}
    )

    model: str
    rows: list[Any] = Field(
        min_length=1,
        description="Each an object keyed by column name, or a list in the order of `features`.",
    )


class FileQuery(PredictionOptions):
    answer: FileAnswer = Field(default="csv", description="`json` answers as /predict does.")


class DatasetQuery(FileQuery):
    model: str


class Explanation(BaseModel):
    """The three add up to the row's score or, with many classes, to that of its predicted class."""

    base: float = Field(description="The mean score of the model's background rows.")
    contributions: dict[str, float] = Field(description="The largest Shapley values, by column.")
    rest: float = Field(description="The sum of the others.")


class Predictions(BaseModel):
    model_id: str
    predictions: list[Label] | list[dict[str, Label]] = Field(
        description="With a list of targets, each row's is an object by target, here and in the other lists."
    )
    scores: list[float] | list[list[float]] | list[dict[str, float | list[float]]]
    probabilities: list[list[float]] | list[dict[str, list[float]]] | None
    classes: list[Label] | dict[str, list[Label]] = Field(
        description="The order of a row's scores and probabilities."
    )
    intervals: list[list[Label]] | list[dict[str, list[Label]]] | None = Field(
        default=None, description="With `interval`: `[low, high]`, or the labels that cannot be ruled out."
    )
    explanations: list[Explanation] | list[dict[str, Explanation]] | None = Field(
        default=None, description="With `explain`."
    )
    warnings: list[str]
