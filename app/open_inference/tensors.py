"""Reads the tensors of a request as the rows that the predictor takes."""

import io
import math
from typing import Any

import numpy as np

from app.open_inference.schemas import InputTensor
from pnpe.errors import Error, Invalid, quoted

_LENGTH_BYTES = 4


def as_rows(tensors: list[InputTensor], binary: bytes, features: list[str]) -> list[Any]:
    stream = io.BytesIO(binary)
    cells = [_cells(tensor, stream) for tensor in tensors]
    if stream.read(1):
        raise Invalid("invalid_request", "The body goes on past the `binary_data_size` of its `inputs`.")
    first = tensors[0]
    if len(tensors) == 1 and first.name not in features:
        # A flat tensor is one row, unless a row is one value.
        width = 1 if len(first.shape) == len(features) == 1 else first.shape[-1]
        return [cells[0][start : start + width] for start in range(0, len(cells[0]), width)]
    names = [tensor.name for tensor in tensors]
    for tensor in tensors:
        if tensor.shape not in ([first.shape[0]], [first.shape[0], 1]):
            raise _invalid(
                tensor, f"as a column, it needs the `shape` [{first.shape[0]}] or [{first.shape[0]}, 1]"
            )
    if len(set(names)) < len(names):
        raise Invalid("invalid_request", "Two `inputs` have the same name. Send each column once.")
    return [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)]


def _cells(tensor: InputTensor, stream: io.BytesIO) -> list[Any]:
    size = tensor.parameters.binary_data_size if tensor.parameters else None
    cells = tensor.data
    if size is not None:
        try:
            cells = _decoded(tensor, stream.read(size))
        except Error:
            raise
        except (ValueError, OverflowError):
            raise _invalid(tensor, f"its binary data are not {tensor.datatype}") from None
    elif all(isinstance(row, list) and len(row) == math.prod(tensor.shape[1:]) for row in cells):
        cells = [cell for row in cells for cell in row]
    if len(cells) != math.prod(tensor.shape):
        raise _invalid(tensor, f"its `data` do not have the `shape` {tensor.shape}")
    return [None if cell != cell else cell for cell in cells]  # a tensor has only NaN for no value


def _decoded(tensor: InputTensor, data: bytes) -> list[Any]:
    """Triton's binary form, which its client sends by default: little-endian, each text after its length."""
    if tensor.datatype != "BYTES":
        element = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
        return np.frombuffer(data, element).tolist()
    texts, end = [], 0
    while end < len(data):
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(data[end:start], "little")
        texts.append(data[start:end].decode())
    if end > len(data):
        raise ValueError("cut short")
    return texts


def _invalid(tensor: InputTensor, fault: str) -> Invalid:
    return Invalid("invalid_request", f"In `inputs`, {quoted(tensor.name)}: {fault}.")
