"""No target: the model learns what ordinary rows look like."""

from types import MappingProxyType

import numpy as np

from pnpe.analysis.evaluation import Evaluation
from pnpe.analysis.schemas import Histogram, NoveltyEvaluation
from pnpe.errors import quoted
from pnpe.features.inputs import Values
from pnpe.features.schema import Schema
from pnpe.scoring.predictor import TablePredictor
from pnpe.scoring.scored import Scored
from pnpe.tables.profile import ColumnProfile
from pnpe.tables.table import Table
from pnpe.training.data.examples import Examples, Targets
from pnpe.training.specification import Spec, Specification
from pnpe.training.tasks.base import Formulation, Task
from pnpe_core import OneClassSVM

_CLASSES = [-1, 1]  # novel, ordinary
_BINS = 30
_LINEAR_WARNING = (
    "A linear kernel can only flag rows on the origin's side of the others, and after standardising there is "
    "no such side. The rbf kernel flags rows in any direction."
)


class Novelty(Task):
    name = "novelty"
    estimator = OneClassSVM
    own_params = MappingProxyType({"nu": 0.5})

    def resolve(self, spec: Spec, target: ColumnProfile | None) -> Spec:
        return spec

    def read_targets(self, schema: Schema, table: Table, spec: Specification, warnings: list[str]) -> Targets:
        if spec.target is not None:
            warnings.append(f"Novelty detection has no target, so column {quoted(spec.target)} was left out.")
        return Targets(np.zeros(table.rows), np.zeros(table.rows, dtype=np.intp), [])

    def pose(self, examples: Examples, spec: Specification) -> Formulation:
        manifest = {"classes": _CLASSES, "spellings": list(map(str, _CLASSES))}
        return Formulation(None, {}, manifest, [_LINEAR_WARNING] * (spec.params.kernel == "linear"))

    def read_truth(self, model: TablePredictor, table: Table, where: str, warnings: list[str]) -> Values:
        return np.zeros(table.rows)

    def evaluate(self, scored: Scored, truth: Values) -> Evaluation:
        """Without labels there is no right or wrong, only how many rows are flagged."""
        predicted = scored.outputs.predicted
        novel = int((predicted == 0).sum())
        # Rounded, because NumPy cannot make bins in a range of a few ulps.
        counts, edges = np.histogram(scored.outputs.scores.astype(np.float32).astype(float), _BINS)
        measured = NoveltyEvaluation(
            rows=len(predicted),
            novel_rows=novel,
            novel_share=novel / len(predicted),
            score_histogram=Histogram(edges=edges.tolist(), counts=counts.tolist()),
        )
        return Evaluation(scored, np.arange(0), np.arange(0), measured, {}, [])
