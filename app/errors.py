"""Failures that a user can act on. Each becomes an RFC 9457 problem."""

from collections.abc import Sequence
from http import HTTPStatus

from pydantic import BaseModel


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str

    @classmethod
    def of(cls, status: int, code: str, detail: str) -> "Problem":
        return cls(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)


CRASHED = Problem.of(500, "internal_error", "The service failed unexpectedly. Its log has the cause.")
NO_DATABASE = Problem.of(
    503,
    "database_unavailable",
    "The database is unreachable or busy. Try again; the service's log has the cause.",
)
NO_SPACE = Problem.of(
    507, "storage_full", "The service's disk is full, so nothing was stored. Delete something, or add space."
)


class ServiceError(Exception):
    status = 500

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.problem = Problem.of(self.status, code, detail)

    @staticmethod
    def of(problem: Problem) -> "ServiceError":
        error = ServiceError(problem.code, problem.detail)
        error.problem = problem
        return error


class NotFound(ServiceError):
    status = 404


class Conflict(ServiceError):
    status = 409


class TooLarge(ServiceError):
    status = 413


class Invalid(ServiceError):
    status = 422


class TooMany(ServiceError):
    status = 429


class Unavailable(ServiceError):
    status = 503


def quoted(value: object) -> str:
    """A user's value, cut to fit in a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(values: Sequence[object], most: int = 12) -> str:
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most} more"
