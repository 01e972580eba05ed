"""How a file is read."""

import codecs
import io
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from app.errors import Invalid

Format = Literal["csv", "libsvm"]
Decimal = Literal[".", ","]


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError("not a known text encoding; try cp1252 or utf-16") from None
    return codecs.lookup(name).name


class ReadOptions(BaseModel):
    """What a user may decide instead of the reader."""

    model_config = ConfigDict(extra="forbid")

    format: Format | None = None
    encoding: Annotated[str, AfterValidator(_text_encoding)] = "utf-8"
    delimiter: Literal[",", ";", "\t", "|", " "] | None = None
    decimal: Decimal | None = None
    header: bool | None = None
    skip_rows: int | None = Field(default=None, ge=0, le=1_000_000)


class ReadAs(BaseModel):
    """Every decision that was taken. It is stored with the file, which is then always read this way."""

    format: Format
    compression: Literal["gzip"] | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: Decimal = "."
    header: bool = False
    skip_rows: int = 0


@dataclass(frozen=True)
class Source:
    data: bytes
    encoding: str

    def open(self) -> io.TextIOWrapper:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(io.BytesIO(self.data), encoding)


def unreadable(detail: str) -> Invalid:
    return Invalid("unreadable_file", detail)
