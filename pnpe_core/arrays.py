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
