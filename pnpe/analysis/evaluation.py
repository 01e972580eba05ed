"""Predictions compared with their targets."""

from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from pnpe.analysis.schemas import TaskMetrics
from pnpe.errors import Invalid
from pnpe.scoring.output import write_outcomes, write_predictions
from pnpe.scoring.scored import Scored
from pnpe.tables.form import Form


@dataclass(frozen=True)
class Evaluation:
    """Scored rows, compared with their targets."""

    scored: Scored
    labelled: np.ndarray  # the scored rows that have a target
    truth: np.ndarray  # their targets: numbers, or positions in the classes and beyond for other labels
    metrics: TaskMetrics
    verdicts: dict[str, np.ndarray]  # columns that say how each scored row fared
    warnings: list[str]

    def write_csv(self, output: BinaryIO) -> None:
        """`row` gives each row's place, so no empty row has to keep it."""
        scored = replace(self.scored, table=replace(self.scored.table, form=Form()))
        write_predictions(output, scored, {**self.verdicts, "row": scored.rows + 1}, standard=True)

    def write_outcomes(self, output: BinaryIO, target: str | None) -> None:
        """As `write_csv`, without what tells of the rows' features: their cells, scores and warnings."""
        write_outcomes(output, self.scored, target, {**self.verdicts, "row": self.scored.rows + 1})


def unlabelled_warnings(labelled: int, rows: int) -> list[str]:
    if not labelled:
        raise Invalid("no_labels", "No row has a label to compare with. Fill in the target column.")
    return [f"Skipped {rows - labelled:,} of {rows:,} scored rows for having no label."] * (labelled < rows)
