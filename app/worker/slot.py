"""The worker's handle on one trainer."""

import threading
import time

from app.ids import new_id
from app.processes.children import Child

STARTED, IDLE = "started", "idle"


class Slot:
    """The trainer answers STARTED once it has joined the queue, then each job's id, and IDLE after it."""

    def __init__(self, settings: dict[str, object], slots: int, failed_starts: int = 0) -> None:
        self.id = new_id("wrk")
        self.job_id: str | None = None
        self.began = time.monotonic()
        self.started = threading.Event()
        self.failed_starts = failed_starts  # in a row, by the trainers that this one replaces
        self.child = Child("app.worker.trainer", settings)
        self.child.send(f"{self.id} {slots}")
        self._dropped: tuple[str, float] = ("", 0.0)
        threading.Thread(target=self._listen, daemon=True).start()

    def ask_to_drop(self, job_id: str) -> float:
        """The seconds since the trainer was first asked."""
        if self._dropped[0] != job_id:
            self._dropped = job_id, time.monotonic()
            self.child.send(job_id)
        return time.monotonic() - self._dropped[1]

    def _listen(self) -> None:
        while answer := self.child.receive():
            if answer != STARTED:  # which the first job may overtake
                self.job_id = None if answer == IDLE else answer
            self.failed_starts = 0
            self.started.set()
