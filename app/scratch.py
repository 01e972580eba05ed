"""Temporary folders that do not outlast a killed process for long."""

import fcntl
import logging
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

logger = logging.getLogger(__name__)

_PREFIX = "pnpe-scratch-"
_NEW_SECONDS = 60


class ScratchFolder(TemporaryDirectory[str]):
    """Locked while it is in use. The system drops the lock however the process ends."""

    def __init__(self) -> None:
        super().__init__(prefix=_PREFIX)
        self._lock: int | None = os.open(self.name, os.O_RDONLY)
        with suppress(OSError):  # a file system without locks, where `sweep` gets none either
            fcntl.flock(self._lock, fcntl.LOCK_EX)

    def cleanup(self) -> None:
        super().cleanup()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None


def sweep() -> None:
    """Removes the folders of processes that have died, and leaves those of other running services."""
    try:
        root = Path(gettempdir())
    except FileNotFoundError:
        logger.warning("No temporary folder is writable, so files cannot be received. Set TMPDIR.")
        return
    for folder in root.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # in use, gone meanwhile, or another user's
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                status = os.fstat(lock)
                # One that is new and empty may be about to be locked.
                is_new = time.time() - status.st_mtime < _NEW_SECONDS and not os.listdir(lock)
                if status.st_uid == os.geteuid() and not is_new:
                    shutil.rmtree(folder)
            finally:
                os.close(lock)
