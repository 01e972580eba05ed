"""No target: the model learns what ordinary rows look like. Labels, if there are any, only judge it."""

from dataclasses import replace
from types import MappingProxyType

import numpy as np

from pnpe.analysis import novelty as metrics
from pnpe.analysis.evaluation import Evaluation
from pnpe.errors import Invalid, quoted
from pnpe.features.inputs import Values
from pnpe.features.labels import ordinary_label
from pnpe.features.schema import NoveltyLabels, Schema
from pnpe.scoring.predictor import TablePredictor
from pnpe.scoring.scored import Scored
from pnpe.tables.cells.missing import is_mark
from pnpe.tables.cells.words import Lookup, match_names
from pnpe.tables.profile import MAX_LISTED_VALUES, ColumnProfile
from pnpe.tables.table import Coded, Table
from pnpe.tables.values import words_of
from pnpe.training.data.examples import Examples, Targets
from pnpe.training.specification import Spec, Specification
from pnpe.training.tasks.base import PosedProblem, Task
from pnpe_core import OneClassSVM
from pnpe_core.kernels.functions import kernel_class

_CLASSES = [-1, 1]  # novel, ordinary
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
            warning = f"Novelty detection has no target, so column {quoted(spec.target)} was left out."
            if schema.labels is not None:
                warning += (
                    f" The metrics take its labels other than {quoted(schema.labels.ordinary)} as novel."
                )
            warnings.append(warning)
        return Targets(np.zeros(table.rows), np.zeros(table.rows, dtype=np.intp), [])

    def pose(self, examples: Examples, spec: Specification) -> PosedProblem:
        manifest = {"classes": _CLASSES, "spellings": list(map(str, _CLASSES))}
        return PosedProblem(
            None, {}, manifest, [_LINEAR_WARNING] * kernel_class(spec.params.kernel).is_linear
        )

    def judged_by(self, model: TablePredictor, table: Table, target: str, where: str) -> TablePredictor:
        if (labels := _read_labels(table, target)) is None:
            raise Invalid("unknown_column", f"`target`: {where.lower()} has no column {quoted(target)}.")
        counts = labels.counts()
        if not 0 < len(counts) <= MAX_LISTED_VALUES:
            raise Invalid(
                "invalid_request",
                f"`target`: column {quoted(target)} has {len(counts):,} different values. "
                "Name one that labels each row as ordinary or not.",
            )
        own = model.schema.labels
        is_own = own is not None and Lookup(list(counts))(own.ordinary) >= 0
        ordinary = own.ordinary if own and is_own else ordinary_label(counts, mostly_ordinary=False)
        schema = model.schema.model_copy(update={"labels": NoveltyLabels(column=target, ordinary=ordinary)})
        return replace(model, manifest=model.manifest.model_copy(update={"inputs": schema}))

    def read_truth(self, model: TablePredictor, table: Table, where: str, warnings: list[str]) -> Values:
        return np.zeros(table.rows)

    def evaluate(self, scored: Scored, truth: Values, groups: np.ndarray | None = None) -> Evaluation:
        """Labels are no target, so they are read here. Without any, it counts the flagged rows."""
        own, codes = scored.model.schema.labels, np.full(len(scored.rows), -1)
        labels = _read_labels(scored.table, own.column) if own else None
        verdicts, warnings = {}, []
        if own is not None and labels is not None:
            find = Lookup([own.ordinary])
            codes = labels[scored.rows].map(lambda text: find(text) >= 0, -1, np.intp)
            verdicts["correct"] = np.select(
                [codes < 0, codes == scored.outputs.predicted], ["", "true"], "false"
            )
            if (codes == 0).any() and not (codes == 1).any():
                warnings.append(f"No row has the label {quoted(own.ordinary)}, so all were taken as novel.")
        known = np.flatnonzero(codes >= 0)
        measured = metrics.evaluate(scored.outputs, codes, own.ordinary if own else None)
        return Evaluation(scored, known, codes[known], measured, verdicts, warnings)


def _read_labels(table: Table, column: str) -> Coded | None:
    name = table.names[0] if table.indices else match_names([column], table.names).get(column)
    return (
        None if name is None else words_of(table.column(name), table.read_as.missing or ()).without(is_mark)
    )
