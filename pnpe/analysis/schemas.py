"""The metrics as they are stored and sent."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, Field, model_validator

from pnpe.features.labels import Label


class Score(BaseModel):
    """A metric, and the range in which it would lie on many more such rows, with 95% confidence."""

    metric: str
    value: float
    low: float | None = Field(description="Null, like `high`, if the rows are too few to tell.")
    high: float | None


Share = Annotated[float, Field(ge=0, le=1)]
Headline = Annotated[list[Score], Field(description="The scores to judge by, the most telling first.")]


class Cut(BaseModel):
    """Of two classes, `classes[1]` is predicted from this probability on."""

    threshold: float
    aim: Literal["given", "f1", "recall", "precision", "top", "costs"] = Field(
        description="`given` is the request's own probability, and `f1` the recipe's choice for a rare class."
    )
    met: bool = Field(default=True, description="False if no cut meets the aim, and this one comes nearest.")
    label: Label = Field(description="The class that the aim, the precision and the recall are for.")
    precision: float | None = Field(default=None, description="On out-of-fold probabilities, like `recall`.")
    recall: float | None = None
    flagged: float | None = Field(default=None, description="The share of the rows that get `label`.")


class CutCurve(BaseModel):
    """The precision-recall and lift curves on out-of-fold probabilities, from few rows flagged to all."""

    label: Label = Field(description="The class that is flagged.")
    rows: int = Field(ge=1, le=10**15, description="With weights, as many as would tell the same.")
    thresholds: list[Annotated[float, Field(gt=0, lt=1)]] = Field(
        min_length=1, description="Probabilities of `classes[1]`, as `threshold` takes them."
    )
    precision: list[Share]
    recall: list[Share]
    flagged: list[Share] = Field(description="The share of all the rows.")
    lift: list[float] = Field(description="The precision over the class's share of the rows.")

    @model_validator(mode="after")
    def _whole(self) -> Self:
        lists = self.thresholds, self.precision, self.recall, self.flagged, self.lift
        if len(set(map(len, lists))) > 1 or not self.precision[-1] or self.flagged[-1] != 1:
            raise ValueError("the lists must be equally long, and end with every row flagged")
        return self


class Confusion(BaseModel):
    actual: Label
    predicted: Label
    rows: int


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
    headline: Headline = []
    rare_class: Label | None = Field(default=None, description="Of two, one with under a fifth of the rows.")
    accuracy: float
    balanced_accuracy: float
    roc_auc: float | None
    average_precision: float | None = Field(default=None, description="Of the rare class, if there is one.")
    log_loss: float | None = None
    per_class: list[ClassMetrics]
    confusion_matrix: list[list[int]] = Field(description="Empty beyond 200 classes.")
    confusions: list[Confusion] = Field(default=[], description="The commonest mistakes.")
    roc_curves: list[RocCurve] = []
    calibration_curve: CalibrationCurve | None = None


class Points(BaseModel):
    actual: list[float]
    predicted: list[float]


class RegressionEvaluation(BaseModel):
    rows: int
    headline: Headline = []
    rmse: float
    mae: float
    r2: float | None = Field(description="Null if the rows all have one target.")
    points: Points = Field(description="A sample of the rows.")


class Histogram(BaseModel):
    edges: list[float]
    counts: list[int]


class NoveltyEvaluation(BaseModel):
    rows: int
    headline: Headline = []
    novel_rows: int
    novel_share: float
    score_histogram: Histogram
    ordinary_label: str | None = Field(default=None, description="Other labels are novel. Null without any.")
    roc_auc: float | None = None
    average_precision: float | None = None
    precision: float | None = None
    recall: float | None = None
    false_alarm_share: float | None = Field(default=None, description="Of the ordinary rows, those flagged.")


TaskMetrics: TypeAlias = ClassificationEvaluation | RegressionEvaluation | NoveltyEvaluation


class EvaluationByTarget(BaseModel):
    targets: dict[str, TaskMetrics]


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
    estimated: bool = Field(default=False, description="From how far it moves the scores of a few rows.")


class Importance(BaseModel):
    metric: str
    rows: int
    repeats: int
    complete: bool = Field(description="Every column is listed. Earlier releases could stop short.")
    columns: list[ColumnImportance] = Field(description="The most important first.")


class Metrics(BaseModel):
    validation: TaskMetrics | None = None
    baseline: Baseline | None = None
    beats_baseline: bool | None = Field(default=None, description="Null if there is too little to tell by.")
    importance: Importance | None = None
    targets: "dict[str, Metrics] | None" = Field(
        default=None, description="Each one's, of a list of targets."
    )
