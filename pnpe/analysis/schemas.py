"""The metrics as they are stored and sent."""

from typing import TypeAlias

from pydantic import BaseModel, Field

from pnpe.features.labels import Label


class ClassMetrics(BaseModel):
    label: Label
    precision: float
    recall: float
    f1: float
    support: int


class RocCurve(BaseModel):
    """One class against the rest, thinned."""

    label: Label
    false_positive_rate: list[float]
    true_positive_rate: list[float]


class CalibrationCurve(BaseModel):
    """By bin: the probability of `classes[1]` or, with more classes, of the likeliest one."""

    predicted: list[float]
    observed: list[float]
    rows: list[int]


class ClassificationEvaluation(BaseModel):
    rows: int
    accuracy: float
    balanced_accuracy: float
    roc_auc: float | None
    log_loss: float | None = None
    per_class: list[ClassMetrics]
    confusion_matrix: list[list[int]]
    roc_curves: list[RocCurve] = []
    calibration_curve: CalibrationCurve | None = None


class Points(BaseModel):
    actual: list[float]
    predicted: list[float]


class RegressionEvaluation(BaseModel):
    rows: int
    rmse: float
    mae: float
    r2: float | None = Field(description="Null if the rows all have one target.")
    points: Points = Field(description="A sample of the rows.")


class Histogram(BaseModel):
    edges: list[float]
    counts: list[int]


class NoveltyEvaluation(BaseModel):
    rows: int
    novel_rows: int
    novel_share: float
    score_histogram: Histogram


TaskMetrics: TypeAlias = ClassificationEvaluation | RegressionEvaluation | NoveltyEvaluation


class ClassificationBaseline(BaseModel):
    """Always the commonest class of training, with the classes' shares as its probabilities."""

    prediction: Label
    accuracy: float
    balanced_accuracy: float
    log_loss: float | None


class RegressionBaseline(BaseModel):
    """Always the mean target of training."""

    prediction: float
    rmse: float
    mae: float
    r2: float | None


Baseline: TypeAlias = ClassificationBaseline | RegressionBaseline


class ColumnImportance(BaseModel):
    name: str
    importance: float = Field(description="How far the metric falls when the column is shuffled.")
    spread: float = Field(description="The standard deviation over the shuffles.")


class Importance(BaseModel):
    metric: str
    rows: int
    repeats: int
    complete: bool = Field(description="False if time ran out before the last column.")
    columns: list[ColumnImportance] = Field(description="The most important first.")


class Metrics(BaseModel):
    validation: TaskMetrics | None = None
    baseline: Baseline | None = None
    importance: Importance | None = None
