"""No target: the model learns what ordinary rows look like."""

from types import MappingProxyType

import numpy as np

from pnpe.analysis.schemas import Histogram, NoveltyEvaluation
from pnpe.errors import quoted
from pnpe.features.inputs import Values
from pnpe.features.schema import Schema
from pnpe.scoring.predictor import TrainedModel
from pnpe.scoring.scored import Judged, Scored
from pnpe.tables.profile import ColumnProfile
from pnpe.tables.table import Table
from pnpe.training.data.examples import Examples, Targets
from pnpe.training.specification import TrainRequest
from pnpe.training.tasks.base import Problem, Task
from pnpe_core import OneClassSVM

_CLASSES = [-1, 1]  # novel, ordinary
_BINS = 30
_LINEAR_REMARK = (
    "A linear kernel can only flag rows on the origin's side of the others, and after standardising there is "
    "no such side. The rbf kernel flags rows in any direction."
)


class Novelty(Task):
    name = "novelty"
    estimator = OneClassSVM
    own_params = MappingProxyType({"nu": 0.5})

    def resolve(self, request: TrainRequest, target: ColumnProfile | None) -> TrainRequest:
        return request

    def read_targets(self, schema: Schema, table: Table, request: TrainRequest, notes: list[str]) -> Targets:
        if request.target is not None:
            notes.append(f"Novelty detection has no target, so column {quoted(request.target)} was left out.")
        return Targets(np.zeros(table.rows), np.zeros(table.rows, dtype=np.intp), [])

    def pose(self, examples: Examples, request: TrainRequest) -> Problem:
        manifest = {"classes": _CLASSES, "spellings": list(map(str, _CLASSES))}
        return Problem(None, {}, manifest, [_LINEAR_REMARK] * (request.params.kernel == "linear"))

    def read_truth(self, model: TrainedModel, table: Table, where: str, notes: list[str]) -> Values:
        return np.zeros(table.rows)

    def judge(self, scored: Scored, truth: Values) -> Judged:
        """Without labels there is no right or wrong, only how many rows are flagged."""
        predicted = scored.outputs.predicted
        novel = int((predicted == 0).sum())
        # Rounded, because NumPy cannot make bins in a range of a few ulps.
        counts, edges = np.histogram(scored.outputs.scores.astype(np.float32).astype(float), _BINS)
        evaluation = NoveltyEvaluation(
            rows=len(predicted),
            novel_rows=novel,
            novel_share=novel / len(predicted),
            score_histogram=Histogram(edges=edges.tolist(), counts=counts.tolist()),
        )
        return Judged(scored, np.arange(0), np.arange(0), evaluation, {}, [])
