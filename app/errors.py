"""Failures as RFC 9457 problems."""

from http import HTTPStatus

from pydantic import BaseModel

from pnpe.errors import Conflict, Error, Invalid, NotFound, TooLarge, TooMany, Unavailable

_STATUSES = {NotFound: 404, Conflict: 409, TooLarge: 413, Invalid: 422, TooMany: 429, Unavailable: 503}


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


class Relayed(Error):
    """A problem that another process reported."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.code, problem.detail)
        self.problem = problem


def problem_of(error: Error) -> Problem:
    if isinstance(error, Relayed):
        return error.problem
    return Problem.of(_STATUSES.get(type(error), 500), error.code, error.detail)
