"""The parent's handle on one training process."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from typing import TextIO

from app.settings import Settings

READY = "ready"


class Slot:
    """Keeps a child warm between jobs, because importing the engine costs more than most fits."""

    def __init__(self, settings: Settings, database_url: str) -> None:
        limits = {"memory_mb": settings.memory_mb, "threads": settings.threads}
        self._greeting = json.dumps({"database_url": database_url, **limits})
        self.warmed = threading.Event()
        self._spawn()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def begin(self, job_id: str) -> None:
        if not self.alive:
            self.restart()
        self._send(job_id)

    def restart(self) -> None:
        self.stop()
        self._spawn()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._orders.close()

    def _spawn(self) -> None:
        # -P: a folder called app in the working directory is not ours. The new session keeps
        # Ctrl-C from the child, so that the parent can hand its job back.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "app.worker.trainer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        assert self._process.stdin is not None
        self._orders = self._process.stdin
        threading.Thread(target=self._listen, args=[self._process.stdout], daemon=True).start()
        self._send(self._greeting)

    def _send(self, line: str) -> None:
        with suppress(BrokenPipeError):  # the caller finds out through `alive`
            print(line, file=self._orders, flush=True)

    def _listen(self, output: TextIO) -> None:
        with output:
            for line in output:
                if line.strip() == READY:
                    self.warmed.set()
