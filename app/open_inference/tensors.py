"""Reads the tensors of a request as the rows that the predictor takes."""

import io
import math
from typing import Any

import numpy as np

from app.models.schemas import Model
from app.open_inference.schemas import InputTensor
from pnpe.errors import Error, Invalid, quoted

_LENGTH_BYTES = 4


def count_rows(tensors: list[InputTensor], model: Model) -> int:
    shape = tensors[0].shape
    # A flat tensor of rows is one row, unless a row is one value. So is a flat vector.
    is_flat_row = _is_matrix(tensors, model) and (
        len(model.features) > 1 or "vector" in model.columns.values()
    )
    if len(shape) == 1 and (is_flat_row or model.columns.get(tensors[0].name) == "vector"):
        return min(shape[0], 1)
    return shape[0] if shape else 1


def as_rows(tensors: list[InputTensor], binary: bytes, model: Model) -> list[Any]:
    stream = io.BytesIO(binary)
    cells = [_cells(tensor, stream) for tensor in tensors]
    if stream.read(1):
        raise Invalid("invalid_request", "The body goes on past the `binary_data_size` of its `inputs`.")
    count = count_rows(tensors, model)
    if _is_matrix(tensors, model):
        return _split(cells[0], count)
    columns = {
        tensor.name: _column(tensor, values, count, model.columns.get(tensor.name) == "vector")
        for tensor, values in zip(tensors, cells, strict=True)
    }
    if len(columns) < len(tensors):
        raise Invalid("invalid_request", "Two `inputs` have the same name. Send each column once.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _is_matrix(tensors: list[InputTensor], model: Model) -> bool:
    return len(tensors) == 1 and tensors[0].name not in model.features


def _split(cells: list[Any], count: int) -> list[list[Any]]:
    width = len(cells) // max(count, 1)
    return [cells[row * width : (row + 1) * width] for row in range(count)]


def _vector(values: list[Any]) -> list[Any] | None:
    return None if all(value is None for value in values) else values


def _column(tensor: InputTensor, cells: list[Any], count: int, is_vector: bool) -> list[Any]:
    if is_vector:
        if (tensor.shape[0] if len(tensor.shape) > 1 else min(len(cells), 1)) != count:
            raise _invalid(tensor, f"as a vector, it needs the `shape` [{count}, its length]")
        return list(map(_vector, _split(cells, count)))
    if len(cells) != count or tensor.shape[:1] not in ([], [count]):
        raise _invalid(tensor, f"as a column, it needs the `shape` [{count}] or [{count}, 1]")
    return cells


def _cells(tensor: InputTensor, stream: io.BytesIO) -> list[Any]:
    size = tensor.parameters.binary_data_size if tensor.parameters else None
    cells = tensor.data or []
    if size is not None:
        if cells:
            raise _invalid(tensor, "it has both `data` and a `binary_data_size`")
        try:
            cells = _decoded(tensor, stream.read(size))
        except Error:
            raise
        except (ValueError, OverflowError):
            raise _invalid(tensor, f"its binary data are not {tensor.datatype}") from None
    else:
        for length in tensor.shape[1:] or [1]:  # nested data lose one level at a time
            if all(isinstance(part, list) and len(part) == length for part in cells):
                cells = [cell for part in cells for cell in part]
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
