"""Ids of resources, and the names that must not be mistaken for them."""

import re
import uuid
from typing import Annotated, Literal

from pydantic import AfterValidator

from pnpe.training.planning.names import MAX_NAME_LENGTH

_ID = re.compile(r"(ds|job|mdl|evl|blob|wrk)_[0-9a-f]{32}")


def new_id(kind: Literal["ds", "job", "mdl", "evl", "blob", "wrk"]) -> str:
    return f"{kind}_{uuid.uuid4().hex}"


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def is_model_name(text: str) -> bool:
    return (
        0 < len(text) <= MAX_NAME_LENGTH
        and text.isprintable()
        and text == text.strip()
        and text not in (".", "..")
        and not ("@" in text or "/" in text or is_id(text))
    )


def _checked_model_name(text: str) -> str:
    if not is_model_name(text):
        raise ValueError(
            f"a name has 1 to {MAX_NAME_LENGTH} printable characters, holds no '@' or '/', "
            "has no space at either end and does not look like an id"
        )
    return text


ModelName = Annotated[str, AfterValidator(_checked_model_name)]
