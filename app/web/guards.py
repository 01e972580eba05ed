"""Checks on the form and size of every request."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.settings import MEGABYTE
from pnpe.errors import Invalid, listed

_MAX_ROWS_BYTES = 64 * MEGABYTE  # of predictions, which the pool parses
_MAX_JSON_BYTES = 4 * MEGABYTE  # of the rest, which the API parses: room to name each of 50,000 columns
_LARGEST_BODIES_AT_ONCE = 4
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
        # Bodies wait for the pool in the temporary folder, which may be small, or in memory.
        self._held, self._most_held = 0, _LARGEST_BODIES_AT_ONCE * max(max_upload_bytes, _MAX_ROWS_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET":  # whose body nothing reads
            return await self._app(scope, receive, send)
        limit, advice = self._limit(scope["path"])
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared > limit:
                raise HTTPException(413, advice)
            message = await receive()
            size = len(message.get("body", b""))
            received += size
            self._held += size
            if received > limit:
                raise HTTPException(413, advice)
            if size and received > MEGABYTE and self._held > self._most_held:
                raise HTTPException(429, "The service has too many large requests in hand. Try again later.")
            return message

        try:
            await self._app(scope, receive_within_limit, send)
        finally:
            self._held -= received

    def _limit(self, path: str) -> tuple[int, str]:
        if path == "/predict" or path.endswith("/infer"):
            return _MAX_ROWS_BYTES, f"The body is over {_MAX_ROWS_BYTES // MEGABYTE} MB. Send it in parts."
        if path not in ("/datasets", "/models") and not path.endswith("/predictions"):
            return (
                _MAX_JSON_BYTES,
                f"The body is over {_MAX_JSON_BYTES // MEGABYTE} MB, and should hold no rows.",
            )
        megabytes = self._max_upload_bytes / MEGABYTE
        advice = f"The file is over {megabytes:g} MB. Send fewer rows, or raise PNPE_MAX_UPLOAD_MB."
        return self._max_upload_bytes + _FORM_OVERHEAD_BYTES, advice
