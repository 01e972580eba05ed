"""Names a file that is no table, for which advice on separators or encodings would mislead."""

import re

from pnpe.errors import Invalid
from pnpe.tables.options import unreadable

_SIGNATURES = {
    "a PDF document": rb"%PDF-[0-9]",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an Arrow or Feather file": rb"ARROW1\0",
    "an HDF5 file": rb"\x89HDF",
    "an SQLite database": rb"SQLite format 3\0",
    "a web page or XML": rb"(?:\xef\xbb\xbf)?\s*(?i:<!doctype html|<html[\s>]|<table[\s>]|<\?xml\s|<svg\s)",
    "a Rich Text document": rb"\{\\rtf",
    "packed with something other than gzip or zip": (
        rb"BZh[1-9]1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ][0 ][0\0]"
    ),
}
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
_WIDE_BOMS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")


def refuse_foreign(data: bytes) -> None:
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            raise no_table(kind)


def is_binary(data: bytes) -> bool:
    """Whether no choice of `encoding` is likely to make this text."""
    return not data.startswith(_WIDE_BOMS) and len(set(_CONTROL.findall(data, 0, 4096))) > 3


def no_table(kind: str) -> Invalid:
    return unreadable(
        f"The file is {kind}, not a table in a format that pnpe reads. "
        "Save the table as CSV, Excel, Parquet, JSON, ARFF or LIBSVM text."
    )
