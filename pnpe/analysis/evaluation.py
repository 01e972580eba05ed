"""Predictions compared with their targets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from pnpe.analysis.schemas import TaskMetrics
from pnpe.errors import Invalid
from pnpe.scoring.output import Columns, output_columns, write_columns, write_outcomes
from pnpe.scoring.scored import Scored
from pnpe.tables.form import Form


class ComparedRows(ABC):
    """What can be written as a file of held-out rows."""

    @abstractmethod
    def columns(self, with_scores: bool) -> tuple[Scored, Columns]:
        """The rows, and the columns that say what was predicted for each and how it fared."""

    def write_csv(self, output: BinaryIO) -> None:
        """`row` gives each row's place, so no empty row has to keep it."""
        scored, added = self.columns(with_scores=True)
        scored = replace(scored, table=replace(scored.table, form=Form()))
        write_columns(output, scored, added | {"row": scored.rows + 1}, standard=True)

    def write_outcomes(self, output: BinaryIO, targets: list[str]) -> None:
        """As `write_csv`, without what tells of the rows' features: their cells, scores and warnings."""
        scored, added = self.columns(with_scores=False)
        write_outcomes(output, scored, targets, added | {"row": scored.rows + 1})


@dataclass(frozen=True)
class Evaluation(ComparedRows):
    """Scored rows, compared with their targets."""

    scored: Scored
    labelled: np.ndarray  # the scored rows that have a target
    truth: np.ndarray  # their targets: numbers, or positions in the classes and beyond for other labels
    metrics: TaskMetrics
    verdicts: dict[str, np.ndarray]  # columns that say how each scored row fared
    warnings: list[str]
    design_effect: float = 1.0  # of a classifier's right answers, if the rows come in groups

    def columns(self, with_scores: bool) -> tuple[Scored, Columns]:
        outputs = output_columns(self.scored)
        return self.scored, (
            outputs if with_scores else {"prediction": outputs["prediction"]}
        ) | self.verdicts


def unlabelled_warnings(labelled: int, rows: int) -> list[str]:
    if not labelled:
        raise Invalid("no_labels", "No row has a label to compare with. Fill in the target column.")
    return [f"Skipped {rows - labelled:,} of {rows:,} scored rows for having no label."] * (labelled < rows)
