"""Who may ask what: keys, and the checks that keep other sites' pages from driving the service."""

import re
from contextlib import suppress
from ipaddress import ip_address
from secrets import compare_digest

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.errors import Problem
from app.settings import Settings, host_name, is_loopback
from app.web.problems import problem_response
from pnpe.errors import quoted

PROBES = ("/health", "/ready", "/v2/health/live", "/v2/health/ready")
_PAGES = re.compile(r"/|/docs|/openapi\.json|/favicon\.ico|/console(/.*)?")  # these hold no data
_PREDICTING = re.compile(r"/predict|/models/[^/]+/predictions|/v2(/.*)?")


def is_public(path: str) -> bool:
    return path in PROBES or _PAGES.fullmatch(path) is not None


class CheckAccess:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        # A page can point its own name at this machine. It cannot learn a key that way.
        self._checks_host = bool(settings.allowed_hosts) or not (settings.api_key or settings.allow_no_key)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            headers, path = Headers(scope=scope), scope["path"]
            if (
                problem := self._foreign_host(headers, path)
                or _foreign_origin(headers)
                or self._no_key(headers, path)
            ):
                app = problem_response(path, problem)
        await app(scope, receive, send)

    def _foreign_host(self, headers: Headers, path: str) -> Problem | None:
        # Orchestrators and Prometheus know a process by its address. Probes tell nothing; metrics do.
        if not self._checks_host or path in PROBES:
            return None
        host = host_name(headers.get("host", "localhost"))
        if (
            is_loopback(host)
            or host in self._settings.allowed_hosts
            or (path == "/metrics" and _is_address(host))
        ):
            return None
        detail = f"The service does not answer to the `Host` {quoted(host)}. Add it to PNPE_ALLOWED_HOSTS."
        return Problem.of(403, "foreign_host", detail)

    def _no_key(self, headers: Headers, path: str) -> Problem | None:
        if self._settings.api_key is None or _bears(headers, self._settings.api_key) or is_public(path):
            return None
        if not _bears(headers, self._settings.predict_key):
            detail = "Send the service's PNPE_API_KEY in the header `Authorization: Bearer KEY`."
            return Problem.of(401, "unauthorized", detail)
        if _PREDICTING.fullmatch(path):
            return None
        return Problem.of(403, "predict_only", "This key may only predict. This route needs PNPE_API_KEY.")


def _is_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(host.strip("[]")))
    return False


def _foreign_origin(headers: Headers) -> Problem | None:
    origin = headers.get("origin")
    if origin is None or origin.partition("://")[2].lower() == headers.get("host", "").lower():
        return None
    if headers.get("sec-fetch-site") == "same-origin":  # the browser's word, behind a proxy that changes Host
        return None
    detail = (
        f"Pages from the `Origin` {quoted(origin)} may not use the service. Call it from a server instead."
    )
    return Problem.of(403, "foreign_origin", detail)


def _bears(headers: Headers, key: SecretStr | None) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return (
        key is not None
        and scheme.lower() == "bearer"
        and compare_digest(given.strip().encode("latin-1"), key.get_secret_value().encode())
    )
