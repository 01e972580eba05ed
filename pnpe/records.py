"""JSON, as the Python API hands it out and takes it in."""

import json
from collections.abc import Mapping
from typing import Any

from pnpe.errors import Invalid, quoted


class Record(dict[str, Any]):
    """A JSON object whose keys are also attributes.

    >>> certificate = Record.parse('{"gap": 0.0004, "converged": true}')
    >>> certificate.gap, certificate["converged"]
    (0.0004, True)
    """

    @classmethod
    def parse(cls, text: str | bytes) -> Any:
        return json.loads(text, object_hook=cls)

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __dir__(self) -> list[str]:
        return list(self)


def as_json(fields: dict[str, Any]) -> dict[str, Any]:
    """Keyword arguments as a request would carry them: tuples and arrays become lists, and keys text."""
    from pydantic_core import to_jsonable_python

    def plain(value: Any) -> Any:
        if not hasattr(value, "tolist"):
            raise Invalid("invalid_request", f"{quoted(value)} is not a number, a text, a list or a dict.")
        return value.tolist()

    return to_jsonable_python(fields, fallback=plain)


def request_rows(rows: Any) -> list[Any] | None:
    """A list of rows, one dict or an array, as the rows of a request. None for a table or a file."""
    if not (isinstance(rows, list | tuple | Mapping) or type(rows).__name__ == "ndarray"):
        return None
    listed = as_json({"rows": [rows] if isinstance(rows, Mapping) else rows})["rows"]
    if not listed:
        raise Invalid("invalid_request", "There are no rows to predict.")
    return json.loads(json.dumps(listed), parse_constant=lambda word: None if word == "NaN" else float(word))
