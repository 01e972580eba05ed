"""Counts the rows that one loaded model is asked about."""

import threading
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

import pnpe
from pnpe.analysis.drift.monitor import Countable, DriftMonitor, countable
from pnpe.errors import Conflict
from pnpe.scoring.answer import Answer

# Counting one row takes longer than predicting it, and counting hundreds hardly longer than one.
_BATCH_ROWS = 256


class Tally:
    """For any thread. Rows wait in memory until there is a batch of them, or the counts are taken."""

    def __init__(self, model: pnpe.Model) -> None:
        self._monitor = None
        with suppress(Conflict):  # an earlier release's model has nothing to count by
            self._monitor = DriftMonitor(model.predictors)
        self._lock = threading.Lock()
        self._waiting: list[Countable] = []
        self._waiting_rows = 0
        self._counts: np.ndarray | None = None

    def add(self, answers: Mapping[str, Answer]) -> None:
        """By the names of `Model.members`."""
        rows = next(iter(answers.values())).inputs.rows
        if rows >= _BATCH_ROWS:
            return self._count([countable(answers)])
        with self._lock:
            self._waiting.append(countable(answers))
            self._waiting_rows += rows
        if self._waiting_rows >= _BATCH_ROWS:
            self._count_waiting()

    def take(self) -> list[int]:
        """The counts since the last call. Empty if there are none."""
        self._count_waiting()
        with self._lock:
            counts, self._counts = self._counts, None
        return [] if counts is None else counts.tolist()

    def _count_waiting(self) -> None:
        with self._lock:
            waiting, self._waiting, self._waiting_rows = self._waiting, [], 0
        self._count(waiting)

    def _count(self, requests: list[Countable]) -> None:
        if requests and self._monitor is not None:
            counts = self._monitor.count(requests)
            with self._lock:
                self._counts = counts if self._counts is None else self._counts + counts
