"""Model files on disk."""

import os
from pathlib import Path
from typing import Literal, TypeAlias, cast, get_args

from pnpe.errors import Invalid, listed, quoted

FilePath: TypeAlias = str | os.PathLike[str]
ExportFormat: TypeAlias = Literal["pnpe", "onnx", "libsvm"]


def export_format(path: FilePath | None, named: str | None) -> ExportFormat:
    """The format that was named, or else the path's suffix."""
    chosen = named or ("pnpe" if path is None else Path(path).suffix[1:].lower())
    if chosen not in get_args(ExportFormat):
        fault = f"There is no format {quoted(named)}" if named else f"{quoted(str(path))} names no format"
        raise Invalid("invalid_request", f"{fault}. Set `format` to one of {listed(get_args(ExportFormat))}.")
    return cast(ExportFormat, chosen)


def write_whole(path: FilePath, data: bytes) -> None:
    """A write that fails leaves the earlier file as it was."""
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # a pipe or a device
        target.write_bytes(data)
        return
    target = target.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.touch(target.stat().st_mode if target.exists() else 0o666)
        draft.write_bytes(data)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
