"""Opens gzip files, and zip archives that hold one file."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Literal

from pnpe.errors import Error, listed
from pnpe.tables.formats.foreign import no_table
from pnpe.tables.options import MEGABYTE, Limits, unreadable

_FOREIGN_MEMBERS = {
    "an OpenDocument file": re.compile("mimetype"),
    "a Word or PowerPoint document": re.compile(r"word/document\.xml|ppt/presentation\.xml"),
    "an Apple iWork document": re.compile(r"Index/Document\.iwa"),
    "an archive of NumPy arrays": re.compile(r"[^/]+\.npy"),
}


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def unpack(data: bytes, limits: Limits) -> tuple[bytes, Literal["gzip", "zip"] | None]:
    """A workbook, though a zip, is left as it is."""
    if data.startswith(b"\x1f\x8b"):
        with _damage_reported("gzip"), gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            return read_within(stream, limits), "gzip"
    if is_zip(data):
        with open_zip(data, limits) as archive:
            _refuse_foreign(archive.namelist())
            if "[Content_Types].xml" not in archive.namelist():
                with archive.open(_only_file(archive)) as member:
                    return read_within(member, limits), "zip"
    return data, None


@contextmanager
def open_zip(data: bytes, limits: Limits) -> Iterator[zipfile.ZipFile]:
    with _damage_reported("zip"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        if any(member.compress_type > zipfile.ZIP_DEFLATED for member in archive.infolist()):
            # zipfile cannot bound what the other methods unpack to.
            raise unreadable("The zip file uses an unusual compression. Pack it with the usual one, deflate.")
        yield archive


def read_within(stream: IO[bytes] | gzip.GzipFile, limits: Limits) -> bytes:
    unpacked = io.BytesIO()
    while chunk := stream.read(MEGABYTE):
        unpacked.write(chunk)
        limits.check_bytes(unpacked.tell())
    return unpacked.getvalue()


def _refuse_foreign(members: list[str]) -> None:
    for kind, pattern in _FOREIGN_MEMBERS.items():
        if any(map(pattern.fullmatch, members)):
            raise no_table(kind)


def _only_file(archive: zipfile.ZipFile) -> str:
    names = [
        member.filename
        for member in archive.infolist()
        # macOS adds hidden files of its own.
        if member.filename and not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(names) != 1:
        raise unreadable(f"A zip must hold one file, but this holds {listed(names) or 'none'}. Give one.")
    return names[0]


@contextmanager
def _damage_reported(kind: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise unreadable(f"The {kind} file is damaged or has a password ({error}). Save it again.") from None
