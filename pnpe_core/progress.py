"""Tells the caller how a fit is going, and the fit when to stop."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.certificate import relative_gap

SILENCE_SECONDS = 0.2  # a stop then seems immediate to a person
# How long a fit may go on past its time limit, to certify what it has: a share of the limit, and seconds.
_GRACE_SHARE, _GRACE_SECONDS = 0.12, 0.8


@dataclass(frozen=True)
class Progress:
    """The objectives are estimates, unlike the certificate's. During pre-extraction they are a sample's.

    >>> from pnpe_core import SVC
    >>> reports = []
    >>> _ = SVC().fit([[0.0], [1.0]], [0, 1], callback=reports.append)
    >>> reports[-1].stage, reports[-1].support_vectors
    ('newton', 2)
    """

    stage: str  # "pre-extraction", "newton" or "calibration"; or "cells", whose problems are cells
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
        self._grace = _GRACE_SHARE * (max_seconds or 0.0) + _GRACE_SECONDS
        self._lock = threading.Lock()
        self._latest: Progress | None = None
        self._repeat_at = math.inf
        self.reason: str | None = None

    def stop(self, reason: str) -> None:
        self.reason = self.reason or reason

    def stopped(self) -> bool:
        self.keep_in_touch()
        if time.monotonic() > self._deadline:
            self.stop("max_seconds")
        return self.reason is not None

    def is_overdue(self) -> bool:
        """Whether a pass that is under way has used up its quarter of the grace."""
        return self.stopped() and time.monotonic() > self._deadline + self._grace / 4

    def seconds_left(self) -> float:
        return 0.0 if self.reason else self._deadline - time.monotonic()

    def seconds_to_finish(self) -> float:
        return self._deadline + self._grace - time.monotonic()

    def report(self, stage: str, problem: int, dual: float, gap: float, beta: Floats) -> None:
        if self._callback is not None:
            self.tell(stage, problem, dual, gap, int(np.count_nonzero(beta)))

    def tell(self, stage: str, problem: int, dual: float, gap: float, vectors: int) -> None:
        with self._lock:
            self._latest = Progress(
                stage, problem, self.problems, dual + gap, dual, relative_gap(dual, gap), vectors, 0.0
            )
            self._tell()

    def keep_in_touch(self) -> None:
        """Repeats the latest report during long work, because the callback is the caller's way to stop it."""
        if time.monotonic() > self._repeat_at:
            with self._lock:
                self._tell()

    def _tell(self) -> None:
        if self._callback is None or self._latest is None or self.reason == "callback":
            return
        try:
            if self._callback(replace(self._latest, elapsed=time.monotonic() - self._began)):
                self.stop("callback")
        except StopIteration:
            self.stop("callback")
        self._repeat_at = time.monotonic() + SILENCE_SECONDS
