"""What training and scoring ask of a task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from pnpe.analysis.importance import Measure
from pnpe.analysis.schemas import Baseline
from pnpe.features.digests import row_digests
from pnpe.features.inputs import Values, as_warnings
from pnpe.features.schema import Schema
from pnpe.scoring.predictor import TrainedModel
from pnpe.scoring.scored import Judged, Scored
from pnpe.tables.profile import ColumnProfile
from pnpe.tables.table import Table
from pnpe.training.data.examples import Examples, Targets
from pnpe.training.specification import Search, TaskName, TrainRequest


@dataclass(frozen=True)
class Problem:
    """Some examples, as the engine is to see them."""

    y: np.ndarray | None
    arguments: dict[str, Any]  # of the estimator, besides or in place of the request's params
    manifest: dict[str, Any]  # what turns the estimator's outputs into the user's terms
    remarks: list[str] = field(default_factory=list)


class Task(ABC):
    name: ClassVar[TaskName]
    estimator: ClassVar[Any]
    searcher: ClassVar[Any] = None
    own_fields: ClassVar[tuple[str, ...]] = ()  # of the request, which some other task lacks
    own_params: ClassVar[Mapping[str, object]]  # likewise, with their defaults

    @abstractmethod
    def resolve(self, request: TrainRequest, target: ColumnProfile | None) -> TrainRequest:
        """Checks what the target's profile can show, and fills in what follows from the task."""

    @abstractmethod
    def read_targets(self, schema: Schema, table: Table, request: TrainRequest, notes: list[str]) -> Targets:
        """For every row of the training table."""

    @abstractmethod
    def pose(self, examples: Examples, request: TrainRequest) -> Problem: ...

    @abstractmethod
    def read_truth(self, model: TrainedModel, table: Table, where: str, notes: list[str]) -> Values:
        """The targets of a dataset other than the model's own."""

    @abstractmethod
    def judge(self, scored: Scored, truth: Values) -> Judged:
        """`truth` follows the scored rows."""

    def baseline(self, training: Examples, judged: Judged) -> Baseline | None:
        return None

    def importance_measure(self, judged: Judged) -> Measure | None:
        return None

    def search_metric(self, search: Search, target: ColumnProfile) -> str:
        """The scorer's name, checked. Only a task whose `own_fields` has `search` is asked."""
        raise NotImplementedError

    def score_unit(self, metric: str, problem: Problem) -> float:
        """What a search's scores are multiplied by to be in the user's units."""
        return 1.0

    def judge_table(self, model: TrainedModel, table: Table, where: str) -> Judged:
        """Compares a model with a dataset other than its own."""
        notes: list[str] = []
        truth = self.read_truth(model, table, where, notes)
        scored = Scored.of(model, table, where)
        judged = self.judge(scored, truth)
        if seen := np.isin(row_digests(scored.inputs), model.trained_on).sum():
            notes.append(
                f"{seen:,} of {table.rows:,} scored rows are identical to rows that the model was trained "
                "on, which may flatter the metrics."
            )
        judged.warnings.extend(notes + as_warnings(scored.remarks))
        return judged
