"""How this package compiles its loops."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, cache on disk and release the GIL. Sums keep their written order."""
    return njit(nogil=True, cache=True, error_model="numpy")(function)


def inlined(function: Function) -> Function:
    """Compile into the callers, for helpers that Python never calls and that allocate nothing.

    They count no references, which would cost more than their work.
    """
    return njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, error_model="numpy")(function)
