"""How a file is read: what the user may decide, what was decided, and the limits."""

import codecs
import sys
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from pnpe.errors import Invalid, TooLarge

MEGABYTE = 1 << 20
READER_VERSION = 2

Format = Literal["csv", "xlsx", "xls", "parquet", "json", "jsonl", "arff", "libsvm"]
ColumnType = Literal["numeric", "categorical", "datetime", "text", "vector"]
Decimal = Literal[".", ","]
Quote = Literal['"', "'", "none"]
DateOrder = Literal["day_first", "month_first"]


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError("not a known text encoding; try cp1252 or utf-16") from None
    return codecs.lookup(name).name


def _delimiter(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(text) != 1 or not text.isascii() or text in "\"'\r\n\0":
        raise ValueError("give one ASCII character, or the word tab or space")
    return text


Name = Annotated[str, Field(max_length=1000)]


class ReadOptions(BaseModel):
    """What a user may decide instead of the reader."""

    model_config = ConfigDict(extra="forbid")

    format: Format | None = None
    encoding: Annotated[str, AfterValidator(_text_encoding)] = "utf-8"
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    quote: Quote | None = Field(default=None, description="What wraps a cell that holds the delimiter.")
    sheet: str | None = Field(default=None, description="A sheet's name, or its number from 1.")
    skip_rows: int | None = Field(default=None, ge=0, le=1_000_000, description="Lines above the table.")
    header: bool | None = None
    units_row: bool | None = Field(default=None, description="The row below the header is not data.")
    skip_footer: int | None = Field(default=None, ge=0, le=1000, description="Last rows that are not data.")
    names: list[Name] | None = Field(default=None, description="Column names, in file order.")
    decimal: Decimal | None = None
    date_order: DateOrder | None = None
    missing: list[Name] | None = Field(default=None, description="The cells that mean no value.")
    types: dict[Name, ColumnType] = Field(default={}, description="By column name.")


class ReadAs(ReadOptions):
    """The options with the file's layout filled in. A stored file is always read again by these."""

    format: Format
    compression: Literal["gzip", "zip"] | None = None
    guessed: list[Literal["units_row", "skip_footer"]] = Field(
        default=[], description="The options by which the reader left out rows on a guess."
    )
    reader_version: int = Field(
        default=1, description="Keeps a stored file's cells the same where a later reader would differ."
    )


@dataclass(frozen=True)
class Expected:
    """The columns of a model that is to score the file. They find its header, and no row is guessed away."""

    features: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    labelled: bool = False  # for an evaluation, which a row that adds up the others would spoil

    def names_for(self, width: int) -> tuple[str, ...] | None:
        """A file without a header holds either the features or all the training file's columns."""
        return next((names for names in (self.features, self.columns) if len(names) == width), None)


@dataclass(frozen=True)
class Limits:
    """The defaults are for files that were accepted before, perhaps under other settings."""

    max_upload_bytes: int = sys.maxsize - 1
    max_rows: int = sys.maxsize
    max_columns: int = sys.maxsize
    max_cells: int = sys.maxsize
    max_cell_bytes: int = sys.maxsize
    advice: str = "Use less data."  # may name the limit that was passed, as {limit}

    def check_bytes(self, size: int, what: str = "The file, unpacked,") -> None:
        if size > self.max_upload_bytes:
            megabytes = self.max_upload_bytes / MEGABYTE
            raise self._over(f"{what} is over {megabytes:.3g} MB", "MAX_UPLOAD_MB")

    def check_shape(self, rows: int, columns: int) -> None:
        if columns > self.max_columns:
            raise self._over(f"The file has over {self.max_columns:,} columns", "MAX_COLUMNS")
        if rows > self.max_rows:
            raise self._over(f"The file has over {self.max_rows:,} rows", "MAX_ROWS")
        self.check_cells(rows * columns)

    def check_cells(self, count: int) -> None:
        """Each number of a vector counts as a cell."""
        if count > self.max_cells:
            raise self._over(f"The file has over {self.max_cells:,} cells", "MAX_CELLS")

    def check_cell(self, size: int, place: str) -> None:
        if size > self.max_cell_bytes:
            raise self._over(f"{place} holds over {self.max_cell_bytes:,} bytes", "MAX_CELL_BYTES")

    def _over(self, fact: str, limit: str) -> TooLarge:
        return TooLarge("too_large", f"{fact}. {self.advice.format(limit=limit)}")


def unreadable(detail: str) -> Invalid:
    return Invalid("unreadable_file", detail)


def ambiguous(detail: str) -> Invalid:
    return Invalid("ambiguous_file", detail)
