"""The one door through which files are read."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from app.errors import TooLarge
from app.settings import MEGABYTE
from app.tabular.delimited import read_delimited
from app.tabular.layout import find_layout
from app.tabular.libsvm import looks_like_libsvm, read_libsvm
from app.tabular.options import ReadAs, ReadOptions, Source, unreadable
from app.tabular.table import Table

_OTHER_FORMATS = {
    "a zip archive or an xlsx workbook": rb"\APK\x03\x04",
    "an xls workbook": rb"\A\xd0\xcf\x11\xe0",
    "Parquet": rb"\APAR1\x15",
    "JSON": rb'\A(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\{\s*")',
    "ARFF": rb"(?im)^@relation\s",
}


def read_upload(data: bytes, options: ReadOptions, max_bytes: int) -> tuple[Table, ReadAs]:
    """Reads a new file, deciding whatever `options` leaves open."""
    packed = data.startswith(b"\x1f\x8b")
    source = Source(_unpack(data, max_bytes) if packed else data, options.encoding)
    if max(len(data), len(source.data)) > max_bytes:
        raise TooLarge(
            "too_large",
            f"The file{', unpacked,' if packed else ''} is over {max_bytes / MEGABYTE:g} MB. "
            "Send fewer rows, or raise PNPE_MAX_UPLOAD_MB.",
        )
    with _decoding(source):
        read_as = _decide(source, options)
        read_as.compression = "gzip" if packed else None
        return _parse(source, read_as), read_as


def read_stored(data: bytes, read_as: ReadAs) -> Table:
    """Reads a file again, as `read_upload` did."""
    return _parse(Source(gzip.decompress(data) if read_as.compression else data, read_as.encoding), read_as)


def _unpack(data: bytes, max_bytes: int) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            return stream.read(max_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(f"The gzip file is damaged ({error}). Pack it again.") from None


@contextmanager
def _decoding(source: Source) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise unreadable(
            f"The file is not {source.encoding} text. Save it as UTF-8, or set the field `encoding`, "
            "for example to cp1252 or utf-16."
        ) from None


def _decide(source: Source, options: ReadOptions) -> ReadAs:
    if options.format is None:
        for name, signature in _OTHER_FORMATS.items():
            if re.search(signature, source.data[:65536]):
                raise unreadable(f"The file looks like {name}. Save it as CSV or LIBSVM text.")
    if options.format == "csv" or (options.format is None and not looks_like_libsvm(source)):
        return find_layout(source, options)
    for field in ("delimiter", "decimal", "header", "skip_rows"):
        if getattr(options, field) is not None:
            raise unreadable(
                f"`{field}` does not apply to LIBSVM text. Leave it out, or set `format` to csv."
            )
    return ReadAs(format="libsvm", encoding=source.encoding)


def _parse(source: Source, read_as: ReadAs) -> Table:
    table = read_libsvm(source) if read_as.format == "libsvm" else read_delimited(source, read_as)
    if table.rows == 0:
        raise unreadable("The file has no rows of data.")
    return table
