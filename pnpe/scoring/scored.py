"""A model's outputs for a table's rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pnpe.analysis.schemas import Evaluation
from pnpe.errors import Invalid
from pnpe.features.inputs import Inputs, Remark
from pnpe.scoring.predictor import Outputs, TrainedModel
from pnpe.tables.table import Table


@dataclass(frozen=True)
class Scored:
    """`rows` are positions in `table`. The inputs, the outputs and the remarks' rows follow `rows`."""

    model: TrainedModel
    table: Table
    rows: np.ndarray
    inputs: Inputs
    outputs: Outputs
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
        return cls(model, table, rows, inputs, model.predict(inputs), remarks)


@dataclass(frozen=True)
class Judged:
    """Scored rows, compared with their targets."""

    scored: Scored
    labelled: np.ndarray  # the scored rows that have a target
    truth: np.ndarray  # their targets: numbers, or positions in the classes and beyond for other labels
    metrics: Evaluation
    verdicts: dict[str, np.ndarray]  # columns that say how each scored row fared
    warnings: list[str]


def unlabelled_warnings(labelled: int, rows: int) -> list[str]:
    if not labelled:
        raise Invalid("no_labels", "No row has a label to compare with. Fill in the target column.")
    return [f"Skipped {rows - labelled:,} of {rows:,} scored rows for having no label."] * (labelled < rows)
