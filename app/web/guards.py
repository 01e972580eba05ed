"""Checks on the form and size of every request."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.settings import MEGABYTE
from pnpe.errors import Invalid, listed

MAX_JSON_BYTES = 64 * MEGABYTE
_FORM_OVERHEAD_BYTES = 1 << 16


async def refuse_stray_query(request: Request) -> None:
    """Routes that take a query check it themselves. The others would silently ignore one."""
    if request.query_params and not request.scope["route"].dependant.query_params:
        raise Invalid(
            "invalid_request",
            f"This route takes no query, but got {listed(list(request.query_params))}. "
            "Send its fields in the body.",
        )


class LimitBody:
    """Starlette's own limit answers in plain text and cannot name the setting."""

    def __init__(self, app: ASGIApp, max_upload_bytes: int) -> None:
        self._app, self._max_upload_bytes = app, max_upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET":  # whose body nothing reads
            return await self._app(scope, receive, send)
        limit, advice = self._limit(scope["path"])
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, advice)

        await self._app(scope, receive_within_limit, send)

    def _limit(self, path: str) -> tuple[int, str]:
        if path not in ("/datasets", "/models") and not path.endswith("/predictions"):
            return MAX_JSON_BYTES, f"The body is over {MAX_JSON_BYTES // MEGABYTE} MB. Send it in parts."
        megabytes = self._max_upload_bytes / MEGABYTE
        advice = f"The file is over {megabytes:g} MB. Send fewer rows, or raise PNPE_MAX_UPLOAD_MB."
        return self._max_upload_bytes + _FORM_OVERHEAD_BYTES, advice
