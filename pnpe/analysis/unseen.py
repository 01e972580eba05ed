"""What cuts and intervals are set by: outputs for rows that their model was not trained on."""

from typing import NamedTuple

import numpy as np

from pnpe.features.inputs import Inputs
from pnpe.scoring.predictor import Outputs


class Unseen(NamedTuple):
    truth: np.ndarray  # numbers, or positions in the classes and beyond for other labels
    outputs: Outputs
    weights: np.ndarray
    inputs: Inputs

    def take(self, rows: np.ndarray) -> "Unseen":
        """`rows` are positions in rising order."""
        return Unseen(self.truth[rows], self.outputs.take(rows), self.weights[rows], self.inputs[rows])


def effective_rows(weights: np.ndarray) -> float:
    """How many rows of equal weight would tell as much (Kish, 1965)."""
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / (relative @ relative))
