"""What a training job asks of a recipe."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from pnpe.analysis.curves import Curve
from pnpe.analysis.schemas import Cut
from pnpe.scoring.predictor import TablePredictor
from pnpe.training.data.examples import Examples
from pnpe.training.progress import Phase, Reporter
from pnpe.training.specification import Specification
from pnpe.training.tasks import Task


class LeftOut(NamedTuple):
    """The pair score that each row would get from a model that had not been trained on it."""

    examples: Examples
    scores: np.ndarray
    by_group: bool = False  # nor on its group


class Fitted(NamedTuple):
    predictor: TablePredictor
    warnings: list[str]
    left_out: LeftOut | None = None  # if the recipe can tell, at no cost
    sampled: int | None = None  # how many rows it used, if it took a sample
    cut: Cut | None = None  # the job sets it,
    curve: Curve | None = None  # and what it was chosen on


class Recipe(ABC):
    """Chooses the features, the kernel and the penalty, and fits the SVM. Each job has its own.

    A budget in `seconds` is infinite unless `max_seconds` was given.
    """

    def __init__(self, task: Task, spec: Specification, reporter: Reporter) -> None:
        self.task, self.spec, self.reporter = task, spec, reporter

    @abstractmethod
    def tune(self, training: Examples, seconds: float) -> list[str]:
        """Makes its choices, once, without the held-out rows. Returns warnings."""

    @abstractmethod
    def fit(self, examples: Examples, phase: Phase, start: TablePredictor | None, seconds: float) -> Fitted:
        """`start` is an earlier model whose support vectors the solver may begin with."""

    @abstractmethod
    def describe(self, predictor: TablePredictor) -> dict[str, Any]:
        """The fields of the report that say what was chosen: `params`, and any others."""
