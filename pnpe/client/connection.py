"""HTTP requests to the service, with its problems as pnpe's errors."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

import httpx

from pnpe.errors import Conflict, Error, Invalid, NotFound, TooLarge, TooMany, Unavailable
from pnpe.records import Record, as_json

DEFAULT_URL = "http://127.0.0.1:8000"

_LONGEST_PAGE = 1000
_ERRORS = {404: NotFound, 409: Conflict, 413: TooLarge, 422: Invalid, 429: TooMany, 503: Unavailable}


def segment(name: str) -> str:
    """A name as one part of a path."""
    if name in ("", ".", ".."):  # a URL would resolve these to another route
        raise Invalid("invalid_request", f"{name!r} is not a name or an id.")
    return quote(name, safe="@", errors="surrogateescape")


def error_of(problem: Mapping[str, Any]) -> Error:
    return _ERRORS.get(problem["status"], Error)(problem["code"], problem["detail"])


class Connection:
    def __init__(self, url: str, api_key: str | None) -> None:
        key = (api_key or "").strip()
        if not key.isprintable():  # httpx's own error would show the key
            raise Invalid("usage", "The API key (PNPE_API_KEY) must be one line of text.")
        try:
            if httpx.URL(url).scheme not in ("http", "https"):
                raise httpx.InvalidURL(url)
        except httpx.InvalidURL:
            raise Invalid("usage", f"The URL (PNPE_URL) must be an address such as {DEFAULT_URL}.") from None
        headers = {b"Authorization": b"Bearer " + os.fsencode(key)} if key else {}
        # Reading a large file may take minutes, so only connecting has a time limit.
        self._http = httpx.Client(base_url=url, headers=headers, timeout=httpx.Timeout(None, connect=10))
        self.url = str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: dict[str, Any] | None = None, **options: Any) -> Record:
        if body is not None:
            # With any NaN left in, which the service refuses by its place and httpx by none.
            options |= {"content": json.dumps(as_json(body)), "headers": {"Content-Type": "application/json"}}
        with self.answer(method, path, **options) as response:
            return self.parsed(response)

    def parsed(self, response: httpx.Response) -> Record:
        try:
            return Record.parse(response.read() or "{}")
        except ValueError:
            raise self._stranger(response) from None

    def newest(self, path: str, count: int | None, **filters: str) -> list[Record]:
        items: list[Record] = []
        cursor = ""
        while cursor is not None and (count is None or len(items) < count):
            limit = _LONGEST_PAGE if count is None else min(count - len(items), _LONGEST_PAGE)
            page = self.call("GET", path, params={"limit": limit, "cursor": cursor, **filters})
            items, cursor = items + page["items"], page["next_cursor"]
        return items

    @contextmanager
    def sending(
        self, path: str, data: Any, fields: dict[str, Any], **options: Any
    ) -> Iterator[httpx.Response]:
        """Posts a path, an open binary file, bytes or a data frame. Yields the answer before it is read."""
        with _opened(data) as (name, stream):
            # A pipe has no length to declare, so it is read first.
            files = {"file": (name, stream if stream.seekable() else stream.read())}
            with self.answer("POST", path, files=files, data=_form(fields), **options) as response:
                yield response

    def send(self, path: str, data: Any, fields: dict[str, Any], **options: Any) -> Record:
        with self.sending(path, data, fields, **options) as response:
            return self.parsed(response)

    def submit(self, path: str, fields: dict[str, Any]) -> Record:
        """Posts a form that has no file."""
        return self.call("POST", path, files={name: (None, text) for name, text in _form(fields).items()})

    @contextmanager
    def answer(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.TransportError as error:
            raise Unavailable(
                "no_service",
                f"No pnpe service answers at {self.url} ({error}). "
                "Start one with `pnpe serve`, or check the URL (PNPE_URL).",
            ) from None

    def _refusal(self, response: httpx.Response) -> Error:
        if response.headers.get("content-type") != "application/problem+json":
            return self._stranger(response)
        problem = self.parsed(response)
        if response.status_code == 401:
            problem["detail"] = "The API key (PNPE_API_KEY) is missing or wrong. Give the service's key."
        return error_of(problem)

    def _stranger(self, response: httpx.Response) -> Error:
        return Unavailable(
            "no_service",
            f"What answers at {self.url} is not pnpe (status {response.status_code}). "
            "Check the URL (PNPE_URL).",
        )


def _form(fields: dict[str, Any]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in as_json(fields).items()
        if value is not None
    }


@contextmanager
def _opened(data: Any) -> Iterator[tuple[str, BinaryIO]]:
    if isinstance(data, str | os.PathLike):
        with Path(data).expanduser().open("rb") as stream:
            yield Path(data).name, stream
    elif isinstance(data, io.BufferedIOBase):
        yield Path(str(getattr(data, "name", "data"))).name.strip("<>"), data  # type: ignore[misc]
    elif isinstance(data, bytes):
        yield "data", io.BytesIO(data)
    else:
        from pnpe.data import as_parquet

        yield "data", io.BytesIO(as_parquet(data))
