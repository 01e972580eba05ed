"""A model's outputs for a table's rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pnpe.features.inputs import Inputs, Remark
from pnpe.scoring.predictor import Outputs, TablePredictor
from pnpe.tables.table import Table


@dataclass(frozen=True)
class Scored:
    """`rows` are positions in `table`. The inputs, the outputs and the remarks' rows follow `rows`."""

    model: TablePredictor
    table: Table
    rows: np.ndarray
    inputs: Inputs
    outputs: Outputs
    remarks: list[Remark]

    @classmethod
    def of(cls, model: TablePredictor, table: Table, where: str = "The file") -> Self:
        inputs, remarks = model.schema.read(table, where)
        return cls.of_inputs(model, table, np.arange(table.rows), inputs, remarks)

    @classmethod
    def of_inputs(
        cls, model: TablePredictor, table: Table, rows: np.ndarray, inputs: Inputs, remarks: list[Remark]
    ) -> Self:
        remarks = remarks + model.manifest.pipeline.remarks(inputs)
        return cls(model, table, rows, inputs, model.predict(inputs), remarks)
