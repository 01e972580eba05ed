"""Shares `max_seconds` among the steps of a job."""

import math
import time

import numpy as np

from pnpe.features.inputs import Inputs
from pnpe.scoring.predictor import TablePredictor

_LEAST_SHARE = 0.02  # a budget that is already spent still has to yield a model
_TRIAL_ROWS = (1, 8, 64, 512)  # the first pays for what a model sets up once
_TRIAL_SHARE = 0.02
_SECONDS_PER_CELL = 2e-6  # to spell a held-out cell, compress it and store it


class Budget:
    """Without `max_seconds` every allowance is infinite, and nothing in a model depends on the clock."""

    def __init__(self, seconds: float | None, started: float) -> None:
        self.total = seconds or math.inf
        self._deadline = started + self.total
        self.kept_for_later = 0.0

    def allowance(self, share: float, least: float = _LEAST_SHARE, most: float = 1.0) -> float:
        """That share of the time that is left, between the shares `least` and `most` of the whole."""
        if math.isinf(self.total):
            return math.inf
        left = self._deadline - time.monotonic()
        return min(max(share * left, least * self.total), most * self.total)

    def seconds_to_score(self, model: TablePredictor, inputs: Inputs) -> float:
        """One row, as a trial on a few shows. 0 without a limit."""
        if math.isinf(self.total):
            return 0.0
        for trial, size in enumerate(_TRIAL_ROWS):
            rows = np.arange(min(size, inputs.rows))
            began = time.monotonic()
            model.predict(inputs[rows])
            seconds = time.monotonic() - began
            if trial and 8 * seconds > _TRIAL_SHARE * self.total:
                break
        return seconds / len(rows)

    def seconds_to_store(self, cells: int) -> float:
        return 0.0 if math.isinf(self.total) else cells * _SECONDS_PER_CELL

    def set_aside(self, seconds: float) -> None:
        """For what follows the job."""
        self._deadline -= seconds
        self.kept_for_later += seconds


def rows_within(seconds: float, seconds_per_row: float) -> float:
    return seconds / seconds_per_row if seconds_per_row else math.inf
