"""Turns every failure into application/problem+json."""

import json
import logging
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.db import outages
from app.errors import CRASHED, NO_SPACE, Problem, invalid_request, problem_of
from pnpe.errors import Error

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_HTTP_CODES = {404: "route_not_found", 405: "method_not_allowed", 413: "too_large", 429: "too_busy"}
_STATUS_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}, 503: {"Retry-After": "2"}}
_HUNG_UP = 499  # for the log and the metrics, as in nginx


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
        return problem_response(request.scope["path"], problem_of(invalid_request(error.errors())))

    @app.exception_handler(ClientDisconnect)
    async def abandoned(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=_HUNG_UP)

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


def unforeseen(error: Exception) -> Problem:
    """Logs an exception that no handler took."""
    if problem := outages.as_problem(error):
        logger.error("Storage failed: %s", outages.cause(error))
        return problem
    logger.error("The request failed", exc_info=error)
    return CRASHED
