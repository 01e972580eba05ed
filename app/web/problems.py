"""Turns every failure into application/problem+json."""

import json
import logging
from collections.abc import Mapping
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from app.db import outages
from app.errors import CRASHED, NO_SPACE, Problem, problem_of
from pnpe.errors import Error, explain_field

logger = logging.getLogger(__name__)

Fields = TypeVar("Fields", bound=BaseModel)

MEDIA_TYPE = "application/problem+json"
_HTTP_CODES = {404: "route_not_found", 405: "method_not_allowed", 413: "too_large"}
_STATUS_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}, 503: {"Retry-After": "2"}}
_MOST_FAULTS = 5


def problem_response(path: str, problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    headers = {**_STATUS_HEADERS.get(problem.status, {}), **(headers or {})}
    if path == "/v2" or path.startswith("/v2/"):
        # The Open Inference Protocol's clients look for `error`, and KServe's only in plain JSON.
        body = problem.model_dump() | {"error": problem.detail}
        return Response(json.dumps(body), problem.status, headers, "application/json")
    return Response(json.dumps(problem.model_dump()), problem.status, headers, MEDIA_TYPE)


def install_handlers(app: FastAPI) -> None:
    @app.exception_handler(Error)
    async def refused(request: Request, error: Error) -> Response:
        return problem_response(request.scope["path"], problem_of(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        detail = " ".join(_explain(fault) for fault in error.errors()[:_MOST_FAULTS])
        return problem_response(request.scope["path"], Problem.of(422, "invalid_request", detail))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> Response:
        if outages.is_disk_full(error.__cause__):  # while an upload was being received
            return problem_response(request.scope["path"], NO_SPACE)
        code = _HTTP_CODES.get(error.status_code, "bad_request")
        detail = error.detail
        if error.status_code in (404, 405):
            detail = f"There is no route {request.method} {request.url.path[:200]}. See /openapi.json."
        return problem_response(
            request.scope["path"], Problem.of(error.status_code, code, detail), error.headers
        )


def validated(model: type[Fields], values: object, place: str) -> Fields:
    """For a route that reads its own body or query, and must refuse it as FastAPI would."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = [{**fault, "loc": (place, *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None


def unforeseen(error: Exception) -> Problem:
    """Logs an exception that no handler took."""
    if problem := outages.as_problem(error):
        logger.error("Storage failed: %s", outages.cause(error))
        return problem
    logger.error("The request failed", exc_info=error)
    return CRASHED


def _explain(fault: dict[str, Any]) -> str:
    place, *path = fault["loc"]
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']} at character {path[0]}."
    if not path and place == "body":
        return "The body must be a JSON object, sent with Content-Type: application/json."
    return explain_field(path or [place], fault)
