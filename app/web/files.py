"""Files in requests and in answers."""

import csv
import json
from collections.abc import AsyncIterator
from typing import Any

from fastapi import Depends, Request, UploadFile
from pydantic import field_validator

from app.settings import MEGABYTE
from pnpe.errors import Invalid
from pnpe.tables.options import ReadOptions

CSV = "text/csv"
CSV_ANSWER: dict[int | str, dict[str, Any]] = {200: {"content": {CSV: {"schema": {"type": "string"}}}}}

_LONGEST_HEADER = 3000  # proxies refuse much more


class OptionsForm(ReadOptions):
    @field_validator("types", mode="before")
    @classmethod
    def _from_json(cls, value: Any) -> Any:
        """A form has only text, so a structure comes as JSON."""
        try:
            return json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            raise ValueError("not valid JSON") from None

    @field_validator("names", "missing", mode="before")
    @classmethod
    def _as_list(cls, values: Any) -> Any:
        """A repeated field, a JSON array or one CSV row."""
        if not (values and len(values) == 1 and isinstance(text := values[0], str)):
            return values
        if text.startswith("["):
            return cls._from_json(text)
        return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))

    def options(self) -> ReadOptions:
        return ReadOptions.model_construct(**{name: getattr(self, name) for name in ReadOptions.model_fields})


async def _check_one_file(request: Request) -> None:
    form = await request.form()
    files = form.getlist("file")
    if form.get("from_dataset"):
        if any(files):
            raise Invalid("invalid_request", "Send either `file` or `from_dataset`, not both.")
    elif len(files) != 1 or isinstance(files[0], str):
        raise Invalid(
            "invalid_request", "`file` must be one file in a multipart form, as in: curl -F file=@data.csv"
        )


ONE_FILE = Depends(_check_one_file)  # a form's model would take the last of several


async def chunks_of(file: UploadFile) -> AsyncIterator[bytes]:
    while chunk := await file.read(MEGABYTE):
        yield chunk
    await file.close()  # or its copy would take room for as long as the request lasts


def download_headers(filename: str, warnings: list[str] | None = None) -> dict[str, str]:
    headers = {
        "Content-Disposition": f'attachment; filename="{filename}"',
        "X-Content-Type-Options": "nosniff",
    }
    shown = list(warnings or ())
    while len(encoded := json.dumps(shown)) > _LONGEST_HEADER:
        shown.pop()
    return headers | {"Pnpe-Warnings": encoded} if shown else headers
