"""The command line's connection to a running service."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from pnpe.cli.terminal import NO_SERVICE, REFUSED, USAGE, Failure, Json

DEFAULT_URL = "http://127.0.0.1:8000"
UNFINISHED = ("queued", "running")

_LONGEST_PAGE = 1000
_POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 30


def segment(name: str) -> str:
    """A name as one part of a path."""
    return quote(name, safe="@", errors="surrogateescape")


class Service:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http
        self.url = str(http.base_url.copy_with(userinfo=b"")).rstrip("/")

    def call(self, method: str, path: str, **options: Any) -> Json:
        with self._answer(method, path, **options) as response:
            response.read()
            try:
                return response.json() if response.content else {}
            except ValueError:
                raise self._stranger(response) from None

    @contextmanager
    def sending(self, path: str, file: Path, fields: dict[str, str]) -> Iterator[httpx.Response]:
        """Posts a file, and yields the answer before its body is read."""
        with file.open("rb") as stream:
            # A pipe has no length to declare, so it is read first.
            files = {"file": (file.name, stream if stream.seekable() else stream.read())}
            with self._answer("POST", path, files=files, data=fields) as response:
                yield response

    def upload(self, file: Path, fields: dict[str, str]) -> Json:
        with self.sending("/datasets", file, fields) as response:
            response.read()
            return response.json()

    def newest(self, path: str, count: int) -> list[Json]:
        items: list[Json] = []
        cursor = ""
        while cursor is not None and len(items) < count:
            limit = min(count - len(items), _LONGEST_PAGE)
            page = self.call("GET", path, params={"limit": limit, "cursor": cursor})
            items, cursor = items + page["items"], page["next_cursor"]
        return items

    def follow(self, job: Json) -> Iterator[Json]:
        """The job's states until it ends. A job outlives a restart of the service, so this does too."""
        heard = time.monotonic()
        while job["status"] in UNFINISHED:
            try:
                job = self.call("GET", f"/jobs/{job['id']}", params={"wait": _POLL_SECONDS})
                heard = time.monotonic()
            except Failure as failure:
                if failure.exit_code != NO_SERVICE or time.monotonic() - heard > _OUTAGE_SECONDS:
                    raise
                time.sleep(1)
            yield job

    @contextmanager
    def _answer(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.TransportError as error:
            detail = (
                f"No pnpe service answers at {self.url} ({error}). "
                "Start one with `pnpe serve`, or set PNPE_URL to where it runs."
            )
            raise Failure({"code": "no_service", "detail": detail}, NO_SERVICE) from None

    def _refusal(self, response: httpx.Response) -> Failure:
        if response.headers.get("content-type") != "application/problem+json":
            return self._stranger(response)
        response.read()
        problem = response.json()
        if response.status_code == 401:
            problem["detail"] = "The API key is missing or wrong. Set PNPE_API_KEY to the service's key."
        return Failure(problem, NO_SERVICE if response.status_code == 503 else REFUSED)

    def _stranger(self, response: httpx.Response) -> Failure:
        detail = f"What answers at {self.url} is not pnpe (status {response.status_code}). Check PNPE_URL."
        return Failure({"code": "no_service", "detail": detail}, NO_SERVICE)


@contextmanager
def connect(as_json: bool) -> Iterator[Service]:
    """The service at PNPE_URL. A failure inside the block is reported, and ends the command."""
    try:
        with _http_client() as http:
            yield Service(http)
    except Failure as failure:
        failure.exit(as_json)


def _http_client() -> httpx.Client:
    url, key = os.environ.get("PNPE_URL") or DEFAULT_URL, os.environ.get("PNPE_API_KEY", "").strip()
    headers = {b"Authorization": b"Bearer " + os.fsencode(key)} if key else {}
    if not key.isprintable():  # httpx's own error would show the key
        raise Failure({"code": "usage", "detail": "PNPE_API_KEY must be one line of text."}, USAGE)
    try:
        if httpx.URL(url).scheme not in ("http", "https"):
            raise httpx.InvalidURL(url)
    except httpx.InvalidURL:
        detail = f"PNPE_URL must be an address such as {DEFAULT_URL}."
        raise Failure({"code": "usage", "detail": detail}, USAGE) from None
    # Reading a large file may take minutes, so only connecting has a time limit.
    return httpx.Client(base_url=url, headers=headers, timeout=httpx.Timeout(None, connect=10))
