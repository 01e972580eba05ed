"""Names for the array types that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]  # float64, or float32 where a docstring says so
Indices: TypeAlias = NDArray[np.int64]
Precision: TypeAlias = type[np.float32] | type[np.float64]
Matrix: TypeAlias = Any  # a 2-D float64 array or a SciPy CSR matrix

TINY = 1e-300  # keeps a divisor above 0
FLOAT32_ROUNDING, FLOAT64_ROUNDING = 2.0**-24, 2.0**-53  # the relative error of one operation


def aligned_matrix(height: int, width: int, precision: Precision) -> Floats:
    """An empty one that begins on a cache line: a vector that straddles two is slow to store and to load."""
    buffer = np.empty(height * width + 16, precision)
    start = -buffer.__array_interface__["data"][0] % 64 // buffer.itemsize
    return buffer[start : start + height * width].reshape(height, width)
