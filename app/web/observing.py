"""Gives each request an id, a line in the log and a place in the metrics, however it ends."""

import asyncio
import os
import re
import time
from contextlib import suppress
from http import HTTPMethod

import structlog
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars

from app.errors import STOPPING
from app.ids import is_id
from app.web.access import PROBES
from app.web.problems import problem_response, unforeseen

logger = structlog.get_logger()

_USABLE_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_METHODS = frozenset(HTTPMethod)


class Observe:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 0
        request_id = Headers(scope=scope).get("x-request-id", "")
        if not _USABLE_ID.fullmatch(request_id):
            request_id = os.urandom(8).hex()
        bind_contextvars(request_id=request_id)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except asyncio.CancelledError:  # the server has waited long enough to stop
            if not status:
                await problem_response(scope["path"], STOPPING)(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise  # the answer has begun; a broken connection is all that can say so
            await problem_response(scope["path"], unforeseen(error))(scope, receive, send_with_id)
        finally:
            _record(scope, status, time.perf_counter() - began)


def _record(scope: Scope, status: int, seconds: float) -> None:
    """By the route's pattern, so that nothing a client sent, such as a misplaced key, is kept."""
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in _METHODS else "other"
    scope["app"].state.runtime.metrics.count_request(method, route, status, seconds)
    ids = {name: value for name, value in scope.get("path_params", {}).items() if is_id(value)}
    log = logger.debug if route in PROBES or route == "/metrics" else logger.info
    with suppress(OSError):  # a log on a full disk
        log("request", method=method, route=route, status=status, ms=round(1000 * seconds, 1), **ids)
