"""Looks after SQLite's files: who may read them, and the room that they take."""

import errno
import logging
import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

logger = logging.getLogger(__name__)

_BUSY_SECONDS = 30
_PAGE_BYTES = 4096
# Every write goes to the log first. Kept this short, it fits in the reserve.
_LOG_BYTES = 1 << 20
_RESERVE_BYTES = 2 * _LOG_BYTES
_INCREMENTAL = 2
# Pages that one transaction gives back. It holds up other writers, and may copy as many to the log.
_FEWEST_PAGES, _MOST_PAGES = 16, 4096
_READER_SECONDS = 1.0  # the service's own readers are done by then; a backup is not


def configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute(f"PRAGMA busy_timeout={1000 * _BUSY_SECONDS}")
    connection.execute(f"PRAGMA journal_size_limit={_LOG_BYTES}")
    connection.execute(f"PRAGMA wal_autocheckpoint={_LOG_BYTES // _PAGE_BYTES}")
    connection.execute("PRAGMA foreign_keys=ON")
    # Deleted rows are zeroed. ON would also write out every freed page, which a full disk has no room for.
    connection.execute("PRAGMA secure_delete=FAST")


def prepare(file: Path, folder: Path | None) -> None:
    """Creates the file, and its data folder if it has one, or brings those that exist up to date."""
    if folder is not None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        file.touch(0o600, exist_ok=False)
    with closing(sqlite3.connect(file, _BUSY_SECONDS)) as connection:
        _set_modes(connection)  # first, to refuse what is no database
    for suffix in ("", "-wal", "-shm"):  # SQLite gives new ones the mode of the first
        _close_to_others(file.with_name(file.name + suffix))
    if folder is not None and all(name.startswith(file.name) for name in os.listdir(folder)):
        _close_to_others(folder)  # one that holds other files is not ours to close


def _close_to_others(path: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # a volume may belong to another user
        path.chmod(path.stat().st_mode & 0o700)


def _set_modes(connection: sqlite3.Connection) -> None:
    """Both are kept in the file: readers need not wait, and it can shrink."""
    connection.execute("PRAGMA journal_mode=WAL")
    [mode] = connection.execute("PRAGMA auto_vacuum").fetchone()
    if mode != _INCREMENTAL:
        connection.execute(f"PRAGMA auto_vacuum={_INCREMENTAL}")
    if not mode:
        try:
            connection.execute("VACUUM")
        except sqlite3.OperationalError as error:  # it needs room for a copy; the next start tries again
            logger.warning("The database will not shrink when you delete: %s", error)


def check_room(file: Path, size: int) -> None:
    """A log that the file has no room to take in would fail every later write, even a deletion."""
    if shutil.disk_usage(file).free < size + max(_log_size(file) - _LOG_BYTES, 0) + _RESERVE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(file))


def _log_size(file: Path) -> int:
    return file.with_name(f"{file.name}-wal").stat().st_size


def has_slack(file: Path) -> bool:
    """A log of the usual size is none: it takes a deletion once others have filled the disk."""
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(file, _BUSY_SECONDS)) as connection:
        pages = connection.execute("PRAGMA page_count").fetchone()[0]
        has_shrunk_in_log = file.stat().st_size > pages * _PAGE_BYTES
        return _free_pages(connection) > 0 or has_shrunk_in_log or _log_size(file) > _RESERVE_BYTES
    return False


def shrink(file: Path) -> None:
    """Gives free pages back in steps, and empties the log. A long reader leaves the rest to a later call."""
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(file, _BUSY_SECONDS)) as connection:
        configure(connection, None)
        while True:
            before = _free_pages(connection)
            if before:
                affordable = shutil.disk_usage(file).free // _PAGE_BYTES // 4
                pages = min(max(affordable, _FEWEST_PAGES), _MOST_PAGES)
                connection.executescript(f"PRAGMA incremental_vacuum({pages})")
            if _has_long_reader(connection) or not 0 < _free_pages(connection) < before:
                return


def _free_pages(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA freelist_count").fetchone()[0]


def _has_long_reader(connection: sqlite3.Connection) -> bool:
    """Tries to empty the log. SQLite's own wait for readers would hold the write lock meanwhile."""
    connection.execute("PRAGMA busy_timeout=0")
    deadline = time.monotonic() + _READER_SECONDS
    try:
        while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                return True
            time.sleep(0.02)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_FULL:  # with fewer pages, the log may yet fit
            raise
    finally:
        connection.execute(f"PRAGMA busy_timeout={1000 * _BUSY_SECONDS}")
    return False
