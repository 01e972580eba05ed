"""The one door through which files are read."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pnpe.tables.form import Form
from pnpe.tables.formats.arff import read_arff
from pnpe.tables.formats.delimited import read_delimited
from pnpe.tables.formats.foreign import is_binary, no_table, refuse_foreign
from pnpe.tables.formats.libsvm import looks_like_libsvm, read_libsvm
from pnpe.tables.formats.packing import is_zip, unpack
from pnpe.tables.formats.parquet import read_parquet
from pnpe.tables.formats.records import looks_like_json, read_json
from pnpe.tables.formats.source import Source
from pnpe.tables.formats.workbook import read_workbook
from pnpe.tables.options import READER_VERSION, Expected, Format, Limits, ReadAs, ReadOptions, unreadable
from pnpe.tables.table import Table

_READERS: dict[Format, Callable[[Source], Table]] = {
    "csv": read_delimited,
    "xlsx": read_workbook,
    "xls": read_workbook,
    "parquet": read_parquet,
    "json": read_json,
    "jsonl": read_json,
    "arff": read_arff,
    "libsvm": read_libsvm,
}
GRIDS = ("csv", "xlsx", "xls")
_APPLIES_TO = {
    "delimiter": ("csv",),
    "quote": ("csv",),
    "sheet": ("xlsx", "xls"),
    **dict.fromkeys(("skip_rows", "header", "units_row", "skip_footer", "names"), GRIDS),
}


def read_table(data: bytes, options: ReadOptions, limits: Limits, expected: Expected | None = None) -> Table:
    """Reads a file, deciding whatever `options` leaves open about its layout.

    Give `expected` if a model is to score the rows.
    """
    limits.check_bytes(len(data), "The file")
    data, compression = unpack(data, limits)
    if options.format is None:
        refuse_foreign(data)
    binary, has_bom = _binary_format(data), False
    if (options.format or binary) not in ("xlsx", "xls", "parquet"):
        data, has_bom = _as_utf8(data, options.encoding)
    if not data or data.isspace():
        raise unreadable("The file is empty.")
    decided: dict[str, Any] = {
        "format": options.format or binary or _text_format(data),
        "compression": compression,
    }
    if expected and isinstance(options, ReadAs):
        decided |= dict.fromkeys(options.guessed) | {"guessed": []}
    read_as = decide(options, **decided)
    table = _READERS[read_as.format](Source(data, read_as, limits, expected or Expected()))
    if table.rows == 0:
        raise unreadable("The file has no rows of data. If its only row is data, set `header` to false.")
    if read_as.format != "csv":
        return table
    form = Form(
        # Spaces could not show an empty cell.
        delimiter=str(read_as.delimiter).strip(" ") or ",",
        encoding=read_as.encoding,
        bom=has_bom,
        newline="\n" if re.match(rb"[^\r\n]*+\n", data) else "\r\n",
        gaps=table.form.gaps,
    )
    return replace(table, form=form)


def read_file(path: Path, options: ReadOptions, limits: Limits, expected: Expected | None = None) -> Table:
    """As `read_table`, but the bytes of a Parquet file are never all in memory."""
    with path.open("rb") as file:
        is_parquet = path.is_file() and _binary_format(file.peek(8)) == "parquet"
        if not is_parquet or options.format not in (None, "parquet"):
            return read_table(file.read(), options, limits, expected)
    limits.check_bytes(path.stat().st_size, "The file")
    return read_parquet(Source(b"", decide(options, format="parquet"), limits, expected or Expected()), path)


def decide(options: ReadOptions, **decided: Any) -> ReadAs:
    """Refuses the options that do not apply to the format."""
    read_as = ReadAs.model_validate({"reader_version": READER_VERSION} | dict(options) | decided)
    for option, formats in _APPLIES_TO.items():
        if getattr(read_as, option) is not None and read_as.format not in formats:
            raise unreadable(
                f"`{option}` does not apply to a {read_as.format} file. Leave it out, or set `format`."
            )
    return read_as


def _as_utf8(data: bytes, encoding: str) -> tuple[bytes, bool]:
    """Also says whether the text starts with a byte order mark."""
    if encoding == "utf-8" and data.isascii():
        return data, False  # spares two copies of the file
    try:
        text = data.decode(encoding)
        # Files that were joined have a byte order mark at the start of each part.
        return text.replace("\ufeff", "").encode(), text.startswith("\ufeff")
    except UnicodeError as error:
        if is_binary(data):
            raise no_table("binary data") from None
        raise unreadable(
            f"The file is not {encoding} text ({error}). Save it as UTF-8, or set `encoding`, for example to "
            "cp1252 or utf-16."
        ) from None


def _binary_format(data: bytes) -> Format | None:
    if is_zip(data):
        return "xlsx"
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return "xls"
    return "parquet" if data.startswith(b"PAR1\x15") else None


def _text_format(data: bytes) -> Format:
    if looks_like_json(data):
        return "json"
    if re.match(rb"(?i)(?:\s|%[^\r\n]*+)*+@relation\s", data):
        return "arff"
    return "libsvm" if looks_like_libsvm(data) else "csv"
