"""Tells the caller how a fit is going, and the fit when to stop."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.solver.certificate import relative_gap


@dataclass(frozen=True)
class Progress:
    """The objectives are estimates, unlike the certificate's. During pre-extraction they are a sample's."""

    stage: str  # "pre-extraction", "newton" or "calibration"
    problem: int  # counted from 0
    problems: int
    primal: float
    dual: float
    gap: float
    support_vectors: int
    elapsed: float


Callback = Callable[[Progress], object]


class Monitor:
    """Shared by the threads of one fit. The callback is never called by two at once."""

    def __init__(self, callback: Callback | None, max_seconds: float | None, began: float) -> None:
        self.problems, self._callback, self._began = 1, callback, began
        self._deadline = math.inf if max_seconds is None else began + max_seconds
        self._lock = threading.Lock()
        self.reason: str | None = None

    def stop(self, reason: str) -> None:
        self.reason = self.reason or reason

    def stopped(self) -> bool:
        if time.monotonic() > self._deadline:
            self.stop("max_seconds")
        return self.reason is not None

    def report(self, stage: str, problem: int, dual: float, gap: float, beta: Floats) -> None:
        if self._callback is None:
            return
        with self._lock:
            if self.reason == "callback":
                return
            elapsed = time.monotonic() - self._began
            vectors = int(np.count_nonzero(beta))
            progress = Progress(
                stage, problem, self.problems, dual + gap, dual, relative_gap(dual, gap), vectors, elapsed
            )
            try:
                if self._callback(progress):
                    self.stop("callback")
            except StopIteration:
                self.stop("callback")
