"""NumPy arrays as fields of the JSON in a model file."""

import base64
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import GetPydanticSchema, PlainSerializer, PlainValidator
from pydantic_core import core_schema
from scipy import sparse

Matrix: TypeAlias = np.ndarray | sparse.csr_matrix


def _from_base64(value: Any) -> np.ndarray:
    return (
        np.frombuffer(base64.b64decode(value), "<f8") if isinstance(value, str) else np.asarray(value, float)
    )


def _to_base64(values: np.ndarray) -> str:
    return base64.b64encode(values.astype("<f8").tobytes()).decode()


Floats = Annotated[
    np.ndarray,
    GetPydanticSchema(lambda _source, _handler: core_schema.any_schema()),
    PlainValidator(_from_base64),
    PlainSerializer(_to_base64, return_type=str),
]


def dense(values: Matrix) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.toarray()
