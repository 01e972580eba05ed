"""Failures that are the database's or the disk's, and not those of the work in hand."""

import errno
import logging
import sqlite3

from sqlalchemy import exc
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_random

from app.errors import NO_DATABASE, NO_SPACE, Problem

logger = logging.getLogger(__name__)

OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)

_POSTGRESQL_DISK_FULL = "53100"
_SQLITE_NO_SPACE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


def cause(error: BaseException | None) -> str:
    """The driver's own words, without the statement."""
    return " ".join(str(getattr(error, "orig", error)).split())


def is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    original = getattr(error, "orig", None)
    return (
        getattr(original, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        or getattr(original, "sqlite_errorcode", None) in _SQLITE_NO_SPACE
    )


def may_pass(error: BaseException) -> bool:
    """A server may be starting. A file that cannot be opened stays so, unless it is only busy."""
    original = getattr(error, "orig", error)
    if isinstance(original, sqlite3.Error):
        return getattr(original, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    return isinstance(error, OUTAGES)


def as_problem(error: BaseException | None) -> Problem | None:
    if is_disk_full(error):
        return NO_SPACE
    return NO_DATABASE if isinstance(error, OUTAGES) else None


def _log_wait(state: RetryCallState) -> None:
    if state.outcome is not None and state.attempt_number % 10 == 1:
        logger.warning("Waiting for the database: %s", cause(state.outcome.exception()))


# patiently(function, *arguments) calls the function again until the database is back.
patiently = Retrying(
    retry=retry_if_exception_type(OUTAGES), wait=wait_random(0.5, 1.5), before_sleep=_log_wait, reraise=True
)
