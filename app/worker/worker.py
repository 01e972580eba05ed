"""Keeps trainers running: vouches for them, replaces those that die, and stops fits that nobody wants."""

import logging
import math
import threading
import time
from contextlib import suppress
from typing import Self

from app.db import blobs, outages
from app.db.engine import Database
from app.jobs import lifecycle
from app.settings import Settings
from app.worker import heartbeats
from app.worker.slot import Slot

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 0.5  # for a fit to stop at its next report, which spares a new trainer its imports
_SWEEP_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 60


class Worker:
    def __init__(self, settings: Settings, database: Database, slots: int) -> None:
        self._database = database
        self._settings = settings.for_child(database.url)
        self._slots = [Slot(self._settings, slots) for _ in range(slots)]
        self._stopping = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)

    def __enter__(self) -> Self:
        self._supervisor.start()
        threading.Thread(target=self._keep_sweeping, daemon=True).start()  # it must not delay a heartbeat
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._supervisor.join()
        for slot in self._slots:
            slot.child.stop()
        for slot in self._slots:
            self._release(slot, on_purpose=True)

    def await_warm(self) -> None:
        while not all(slot.started.wait(_POLL_SECONDS) for slot in self._slots):
            pass  # a slot may have been replaced meanwhile

    @property
    def is_failing(self) -> bool:
        """Whether a slot is empty because its trainers die as they start."""
        return any(slot.failed_starts for slot in self._slots)

    def _keep_sweeping(self) -> None:
        while not self._stopping.wait(_SWEEP_SECONDS):
            with suppress(*outages.OUTAGES, OSError):
                blobs.remove_abandoned(self._database)

    def _supervise(self) -> None:
        pulse = heartbeats.Pulse(self._database)
        beaten = -math.inf
        failing = False
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                for number in range(len(self._slots)):
                    self._check(number)
                if time.monotonic() - beaten >= heartbeats.BEAT_SECONDS:
                    pulse.beat([slot.id for slot in self._slots if not slot.failed_starts])
                    beaten, failing = time.monotonic(), False
            except outages.OUTAGES as error:
                if not failing:
                    logger.warning("Training goes on without the database: %s", outages.cause(error))
                failing = True
            except Exception:
                logger.exception("Could not look after the trainers; trying again")
                self._stopping.wait(heartbeats.BEAT_SECONDS)

    def _check(self, number: int) -> None:
        slot = self._slots[number]
        job_id = slot.job_id
        if not slot.child.alive:
            # Each start costs seconds of a core, so one that keeps failing is tried less and less often.
            if time.monotonic() - slot.began < min(2**slot.failed_starts - 1, _LONGEST_PAUSE_SECONDS):
                return
            logger.warning("A trainer died, with status %s.", slot.child.status, extra={"job_id": job_id})
            self._replace(number, on_purpose=False)
        elif job_id is not None:
            standing = lifecycle.standing(self._database, job_id, slot.id)
            if standing == "taken_over" or (
                standing == "ended" and slot.ask_to_drop(job_id) > _GRACE_SECONDS
            ):
                self._replace(number, on_purpose=True)

    def _replace(self, number: int, on_purpose: bool) -> None:
        slot = self._slots[number]
        slot.child.stop()
        failed_starts = 0 if slot.started.is_set() else slot.failed_starts + 1
        self._slots[number] = Slot(self._settings, len(self._slots), failed_starts)
        self._release(slot, on_purpose)

    def _release(self, slot: Slot, on_purpose: bool) -> None:
        """Lets others take a stopped trainer's job at once. Failing that, they wait for its silence."""
        with suppress(*outages.OUTAGES), self._database.transaction() as session:
            if on_purpose:
                lifecycle.hand_back(session, slot.id)
            heartbeats.leave(session, slot.id)
