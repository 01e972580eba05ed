"""Failures as RFC 9457 problems, and the words for a request of the wrong form."""

import json
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pnpe.errors import Conflict, Error, Invalid, NotFound, TooLarge, TooMany, Unavailable, explain_field

Fields = TypeVar("Fields", bound=BaseModel)

_MOST_FAULTS = 5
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
STOPPING = Problem.of(503, "shutting_down", "The service is stopping. Try again.")
NOT_AN_OBJECT = "The body must be a JSON object, sent with Content-Type: application/json."


class Relayed(Error):
    """A problem that is already worded, as by another process."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.code, problem.detail)
        self.problem = problem


def problem_of(error: Error) -> Problem:
    if isinstance(error, Relayed):
        return error.problem
    return Problem.of(_STATUSES.get(type(error), 500), error.code, error.detail)


def invalid_request(faults: Iterable[Mapping[str, Any]]) -> Invalid:
    """From pydantic's faults, whose `loc` begins with the part of the request."""
    return Invalid("invalid_request", " ".join(map(_explain, islice(faults, _MOST_FAULTS))))


def validated(model: type[Fields], values: object, place: str) -> Fields:
    """For a body or a query that FastAPI does not read, which must be refused as FastAPI would."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise invalid_request({**fault, "loc": (place, *fault["loc"])} for fault in error.errors()) from None


def parsed(model: type[Fields], body: bytes) -> Fields:
    try:
        values = json.loads(body)
    except json.JSONDecodeError as error:
        fault = {"type": "json_invalid", "loc": ("body", error.pos), "ctx": {"error": error.msg}}
        raise invalid_request([fault]) from None
    except (ValueError, RecursionError):
        raise Relayed(Problem.of(400, "bad_request", "The body cannot be read as JSON in UTF-8.")) from None
    return validated(model, values, "body")


def _explain(fault: Mapping[str, Any]) -> str:
    place, *path = fault["loc"]
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']} at character {path[0]}."
    return NOT_AN_OBJECT if not path and place == "body" else explain_field(path or [place], fault)
