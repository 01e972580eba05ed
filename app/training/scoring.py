"""Runs a model over a table's rows, and compares it with their labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.errors import Invalid, listed, quoted
from app.features.digests import row_digests
from app.features.inputs import Inputs, Remark, as_warnings
from app.tabular.cells.missing import is_mark
from app.tabular.cells.words import Lookup
from app.tabular.table import Coded, Table
from app.training.metrics.classes import MAX_CLASSES, evaluate
from app.training.metrics.schemas import Evaluation
from app.training.model import TrainedModel


@dataclass(frozen=True)
class Scored:
    """`rows` are positions in `table`. The other arrays, and the remarks' rows, follow `rows`."""

    model: TrainedModel
    table: Table
    rows: np.ndarray
    inputs: Inputs
    predicted: np.ndarray
    scores: np.ndarray
    remarks: list[Remark]

    @classmethod
    def of(cls, model: TrainedModel, table: Table, where: str = "The file") -> Self:
        inputs, remarks = model.schema.read(table, where)
        return cls.of_inputs(model, table, np.arange(table.rows), inputs, remarks)

    @classmethod
    def of_inputs(
        cls, model: TrainedModel, table: Table, rows: np.ndarray, inputs: Inputs, remarks: list[Remark]
    ) -> Self:
        remarks = remarks + model.manifest.pipeline.remarks(inputs)
        return cls(model, table, rows, inputs, *model.predict(inputs)[:2], remarks)


@dataclass(frozen=True)
class Judged:
    scored: Scored
    truth: np.ndarray  # positions in the classes, beyond them for other labels, and -1 for none
    metrics: Evaluation
    warnings: list[str]


def judge(scored: Scored, labels: Coded) -> Judged:
    """`labels` follow the scored rows."""
    manifest = scored.model.manifest
    find = Lookup(manifest.spellings)
    labels = labels.without(lambda text: find(text) < 0 and is_mark(text))
    spelled = list(labels.counts())
    unknown = sorted(text for text in spelled if find(text) < 0)
    if len(unknown) > MAX_CLASSES:
        raise Invalid(
            "too_many_classes", f"Over {MAX_CLASSES:,} labels are not classes. Check the target column."
        )
    position = {text: len(manifest.spellings) + offset for offset, text in enumerate(unknown)}
    truth = labels.map(lambda text: position.get(text, find(text)), -1, np.intp)
    known = truth >= 0
    if not known.any():
        raise Invalid("no_labels", "No row has a label to compare with. Fill in the target column.")
    warnings = [
        f"The label {quoted(text)} was taken as {quoted(manifest.spellings[find(text)])}."
        for text in spelled
        if text not in position and text not in manifest.spellings
    ][:10]
    if unknown:
        warnings.append(
            f"The labels {listed(unknown)} are not among the classes, so their rows count as wrong."
        )
    if not known.all():
        warnings.append(
            f"Skipped {np.count_nonzero(~known):,} of {len(truth):,} scored rows for having no label."
        )
    metrics = evaluate(
        truth[known], scored.predicted[known], scored.scores[known], [*manifest.classes, *unknown]
    )
    return Judged(scored, truth, metrics, warnings)


def judge_table(model: TrainedModel, table: Table, where: str) -> Judged:
    """Compares a model with a dataset other than its own."""
    labels = model.schema.read_labels(table, where)
    spellings = model.manifest.spellings
    find = Lookup(spellings)
    if (spelled := list(labels.counts())) and all(find(text) < 0 for text in spelled):
        raise Invalid(
            "unknown_class",
            f"{where} has the labels {listed(spelled)}, but the classes are {listed(spellings)}. "
            "Spell them alike.",
        )
    scored = Scored.of(model, table, where)
    judged = judge(scored, labels)
    if seen := np.isin(row_digests(scored.inputs), model.trained_on).sum():
        judged.warnings.append(
            f"{seen:,} of {table.rows:,} scored rows are identical to rows that the model was trained on, "
            "which may flatter the metrics."
        )
    judged.warnings.extend(as_warnings(scored.remarks))
    return judged
