"""What training and scoring ask of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.importance import Measure
from pnpe.analysis.schemas import Baseline
from pnpe.errors import Invalid, quoted
from pnpe.features.digests import row_digests
from pnpe.features.inputs import Inputs, Values, as_warnings
from pnpe.features.schema import Schema
from pnpe.scoring.predictor import TablePredictor, TaskName
from pnpe.scoring.scored import Scored
from pnpe.tables.cells.words import match_names
from pnpe.tables.profile import ColumnProfile
from pnpe.tables.table import Table
from pnpe.training.data.examples import Examples, Targets
from pnpe.training.specification import Search, Spec, Specification


@dataclass(frozen=True)
class PosedProblem:
    """Some examples, as the engine is to see them."""

    y: np.ndarray | None
    arguments: dict[str, Any]  # of the estimator, besides or in place of the request's params
    manifest: dict[str, Any]  # what turns the estimator's outputs into the user's terms
    warnings: list[str] = field(default_factory=list)


class Task(ABC):
    name: ClassVar[TaskName]
    estimator: ClassVar[Any]
    searcher: ClassVar[Any] = None
    own_fields: ClassVar[tuple[str, ...]] = ()  # of the spec, which some other task lacks
    own_params: ClassVar[Mapping[str, object]]  # likewise, with their defaults

    @abstractmethod
    def resolve(self, spec: Spec, target: ColumnProfile | None) -> Spec:
        """Checks what the target's profile can show, and fills in what follows from the task."""

    @abstractmethod
    def read_targets(self, schema: Schema, table: Table, spec: Specification, warnings: list[str]) -> Targets:
        """For every row of the training table."""

    @abstractmethod
    def pose(self, examples: Examples, spec: Specification) -> PosedProblem: ...

    @abstractmethod
    def read_truth(self, model: TablePredictor, table: Table, where: str, warnings: list[str]) -> Values:
        """The targets of a dataset other than the model's own."""

    @abstractmethod
    def evaluate(self, scored: Scored, truth: Values, groups: np.ndarray | None = None) -> Evaluation:
        """`truth` follows the scored rows, and so do the `groups` within which they are alike."""

    def judged_by(self, model: TablePredictor, table: Table, target: str, where: str) -> TablePredictor:
        """The model, with that column of the table as its labels."""
        assert model.schema.target is not None
        if not match_names([target], [name := model.schema.target.name]):
            raise Invalid("invalid_request", f"`target`: this model's is {quoted(name)}. Leave it out.")
        return model

    def baseline(self, training: Examples, evaluation: Evaluation) -> Baseline | None:
        return None

    def importance_measure(self, evaluation: Evaluation) -> Measure | None:
        return None

    def search_metric(self, search: Search, target: ColumnProfile) -> str:
        """The scorer's name, checked. Only a task whose `own_fields` has `search` is asked."""
        raise NotImplementedError

    def score_unit(self, metric: str, problem: PosedProblem) -> float:
        """What a search's scores are multiplied by to be in the user's units."""
        return 1.0

    def evaluate_table(
        self,
        model: TablePredictor,
        table: Table,
        where: str,
        choose_rows: Callable[[Inputs], np.ndarray] = lambda inputs: np.arange(inputs.rows),
    ) -> Evaluation:
        """Compares a model with a dataset other than its own."""
        warnings: list[str] = []
        truth = self.read_truth(model, table, where, warnings)
        inputs, remarks = model.schema.read(table, where)
        rows = choose_rows(inputs)
        is_whole = len(rows) == table.rows  # else the remarks' rows would not be the file's
        scored = Scored.of_inputs(model, table, rows, inputs[rows], remarks if is_whole else [])
        evaluation = self.evaluate(scored, truth[rows])
        if seen := np.isin(row_digests(scored.inputs), model.trained_on).sum():
            warnings.append(
                f"{seen:,} of {len(rows):,} scored rows are identical to rows that the model was trained "
                "on, which may flatter the metrics."
            )
        evaluation.warnings.extend(warnings + as_warnings(scored.remarks if is_whole else remarks))
        return evaluation
