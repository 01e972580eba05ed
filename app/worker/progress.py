"""Thins the solver's many reports, and stores them without ever making the fit wait."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any, Self

from sqlalchemy.exc import SQLAlchemyError

from pnpe.training.progress import JobProgress

logger = logging.getLogger(__name__)

_WRITE_SECONDS = 0.25
# The first reports are all kept, so that a short fit has a curve. Later ones are spaced by the job's age.
_FIRST_REPORTS = 100
_SPACING_SHARE = 0.02
_LONGEST_SPACING_SECONDS = 1.0


class ProgressWriter:
    def __init__(self, store: Callable[[list[dict[str, Any]]], None]) -> None:
        self._store = store
        self._began = self._due = time.monotonic()
        self._count = 0
        self._kept: list[JobProgress] = []
        self._skipped: JobProgress | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        self._thread.join()
        self._due = 0
        self._write()

    def __call__(self, progress: JobProgress) -> None:
        with self._lock:
            self._count += 1
            self._skipped = progress
            self._keep_if_due()

    def _keep_if_due(self) -> None:
        now = time.monotonic()
        if self._skipped is not None and (self._count <= _FIRST_REPORTS or now >= self._due):
            self._kept.append(self._skipped)
            self._skipped = None
            self._due = now + min((now - self._began) * _SPACING_SHARE, _LONGEST_SPACING_SECONDS)

    def _keep_writing(self) -> None:
        while not self._closed.wait(_WRITE_SECONDS):
            self._write()

    def _write(self) -> None:
        with self._lock:
            self._keep_if_due()
            reports, self._kept = self._kept, []
        try:
            if reports:
                self._store([report.model_dump(mode="json") for report in reports])
        except SQLAlchemyError:
            logger.debug("Could not record progress", exc_info=True)
            with self._lock:
                self._kept[:0] = reports
