"""Moves an API process's counts to the database, so that no prediction waits for it."""

import logging
import threading
from datetime import datetime

import numpy as np

from app.db import outages
from app.db.engine import Database
from app.drift import traffic
from app.drift.tally import Tally
from app.processes.orders import Receipt

logger = logging.getLogger(__name__)

_SECONDS = 1.0  # of traffic, which a process that is killed takes with it
_CLOSING_SECONDS = 2.0


class Recorder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock, self._flushing, self._closed = threading.Lock(), threading.Lock(), threading.Event()
        self._tallies: dict[Tally, str] = {}
        self._unwritten: dict[tuple[str, datetime], np.ndarray] = {}
        self._swept: datetime | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def note(self, model_id: str, tally: Tally) -> None:
        """After each use of the tally."""
        with self._lock:
            self._tallies[tally] = model_id

    def receive(self, receipt: Receipt) -> None:
        """What a process of the pool has counted."""
        self._keep((receipt.id, traffic.hour_of()), receipt.counts)

    def flush(self) -> None:
        """What an outage keeps from being written waits for the next time."""
        with self._flushing:
            with self._lock:
                tallies, self._tallies = self._tallies, {}
            hour = traffic.hour_of()
            for tally, model_id in tallies.items():
                self._keep((model_id, hour), tally.take())
            with self._lock:
                unwritten, self._unwritten = self._unwritten, {}
            try:
                for key in list(unwritten):
                    traffic.add(self._database, *key, unwritten[key])
                    del unwritten[key]
                if self._swept != hour:
                    traffic.forget_old(self._database)
                    self._swept = hour
            except outages.OUTAGES:
                for key, counts in unwritten.items():
                    self._keep(key, counts)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(_CLOSING_SECONDS)

    def _keep(self, key: tuple[str, datetime], counts: list[int] | np.ndarray) -> None:
        if len(counts):
            with self._lock:
                self._unwritten[key] = self._unwritten.get(key, 0) + np.asarray(counts)

    def _run(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closed.wait(_SECONDS)
            try:
                self.flush()
            except Exception:
                logger.exception("Traffic could not be counted")
