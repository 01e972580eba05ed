"""The parent's handle on one training process."""

import threading

from app.children import Child
from app.settings import Settings


class Slot:
    """Keeps a child warm between jobs, because importing the engine costs more than most fits."""

    def __init__(self, settings: Settings, database_url: str) -> None:
        self._settings = settings.for_child(database_url)
        self.warmed = threading.Event()
        self._spawn()

    @property
    def alive(self) -> bool:
        return self._child.alive

    def begin(self, job_id: str) -> None:
        if not self.alive:
            self.restart()
        self._child.send(job_id)

    def restart(self) -> None:
        self.stop()
        self._spawn()

    def stop(self) -> None:
        self._child.stop()

    def _spawn(self) -> None:
        self._child = Child("app.worker.trainer", self._settings)
        threading.Thread(target=self._await_warm, args=[self._child], daemon=True).start()

    def _await_warm(self, child: Child) -> None:
        if child.receive():
            self.warmed.set()
