"""Turns every failure into application/problem+json."""

import json
import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from app.errors import CRASHED, NO_DATABASE, Problem, ServiceError

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_HTTP_CODES = {404: "route_not_found", 405: "method_not_allowed", 413: "too_large"}
_STATUS_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}, 503: {"Retry-After": "2"}}
_MOST_FAULTS = 5


def problem_response(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    headers = {**_STATUS_HEADERS.get(problem.status, {}), **(headers or {})}
    return Response(json.dumps(problem.model_dump()), problem.status, headers, MEDIA_TYPE)


def install_handlers(app: FastAPI) -> None:
    @app.exception_handler(ServiceError)
    async def refused(request: Request, error: ServiceError) -> Response:
        return problem_response(error.problem)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        detail = " ".join(_explain(fault) for fault in error.errors()[:_MOST_FAULTS])
        return problem_response(Problem.of(422, "invalid_request", detail))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> Response:
        code = _HTTP_CODES.get(error.status_code, "bad_request")
        detail = error.detail
        if error.status_code in (404, 405):
            detail = f"There is no route {request.method} {request.url.path[:200]}. See /openapi.json."
        return problem_response(Problem.of(error.status_code, code, detail), error.headers)

    @app.exception_handler(OperationalError)
    async def no_database(request: Request, error: OperationalError) -> Response:
        logger.error("The database failed: %s", error.orig)
        return problem_response(NO_DATABASE)

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> Response:
        return problem_response(CRASHED)


def _explain(fault: dict[str, Any]) -> str:
    place, *path = fault["loc"]
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']} at character {path[0]}."
    if not path and place == "body":
        return "The body must be a JSON object, sent with Content-Type: application/json."
    # pydantic appends the name of each alternative of a union.
    names = [
        str(part)[:60] for part in path if not str(part).startswith(("literal[", "constrained-", "dict["))
    ]
    field = ".".join(names) or place
    if fault["type"] == "extra_forbidden":
        return f"`{field}` is not a field that this release knows. Check its spelling, or leave it out."
    if fault["type"] == "missing":
        return f"`{field}` is required."
    return f"`{field}`: {fault['msg'].removeprefix('Value error, ')}."
