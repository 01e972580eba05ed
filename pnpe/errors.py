"""Failures that a user can act on."""

from collections.abc import Mapping, Sequence
from typing import Any

_UNION_MEMBERS = ("literal[", "constrained-", "dict[")


class Error(ValueError):
    """A refusal. Match on `code`, which is the same as over HTTP; `detail` is for people.

    >>> error = Invalid("unknown_column", "There is no column 'agee'.")
    >>> error.code, str(error)
    ('unknown_column', "There is no column 'agee'.")
    """

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return self.detail


class Invalid(Error):
    """The data, or what was asked of it, will not do."""


class TooLarge(Error):
    """A limit of size was passed."""


class NotFound(Error):
    """What was named does not exist."""


class Conflict(Error):
    """It cannot be done as things stand."""


class TooMany(Error):
    """The service has too much waiting. Try again later."""


class Unavailable(Error):
    """The service, or its database, does not answer."""


class ModelWarning(UserWarning):
    """Makes a prediction less sure: an unusual cell, or a model that missed its tolerance."""


def quoted(value: object) -> str:
    """A user's value, cut to fit in a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(values: Sequence[object], most: int = 12) -> str:
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most} more"


def explain_field(path: Sequence[object], fault: Mapping[str, Any]) -> str:
    """One of pydantic's faults as a sentence."""
    # pydantic appends the name of each alternative of a union.
    field = ".".join(str(part)[:60] for part in path if not str(part).startswith(_UNION_MEMBERS))
    if fault["type"] == "extra_forbidden":
        return f"`{field}` is not a field that this release knows. Check its spelling, or leave it out."
    if fault["type"] == "missing":
        return f"`{field}` is required."
    return f"`{field}`: {fault['msg'].removeprefix('Value error, ')}."
