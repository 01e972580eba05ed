"""Cholesky factors and their triangular solves on the fit's own threads.

BLAS's threads would go on spinning after each call, and take the cores from ours. So each thread calls BLAS
on a tile. SciPy's wrappers would copy the tiles, which are no whole arrays, so its C functions are called.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from pnpe_core.arrays import Floats
from pnpe_core.threads import for_each

_TILE = (
    192  # a product of this depth runs at the full rate, and the serial factor of a diagonal tile is short
)
_LEAST_SHARED = 640  # rows: a smaller factor takes about as long as waking the threads for each tile
_LEAST_SIDES = 16  # for a thread: with fewer, it mostly waits for the factor to come from memory


def factorise(matrix: Floats, threads: int) -> bool:
    """Overwrite the lower triangle of a Fortran-ordered matrix with its factor. False if it is indefinite.

    One thread also takes float32.
    """
    size, step = len(matrix), _TILE if threads > 1 and len(matrix) >= _LEAST_SHARED else max(len(matrix), 1)
    for begin in range(0, size, step):
        corner, failure = matrix[begin : begin + step, begin : begin + step], ctypes.c_int(0)
        _call("lapack", _typed("potrf", matrix), b"L", len(corner), corner, failure)
        if failure.value:
            return False
        _eliminate(
            corner,
            matrix[begin + step :, begin : begin + step],
            matrix[begin + step :, begin + step :],
            threads,
        )
    return True


def _eliminate(corner: Floats, panel: Floats, rest: Floats, threads: int) -> None:
    def solve(top: int) -> None:
        part = panel[top : top + _TILE]
        _call("blas", "dtrsm", b"R", b"L", b"T", b"N", *part.shape, 1.0, corner, part)

    def update(left: int) -> None:
        own, below, right = panel[left : left + _TILE], panel[left + _TILE :], left + _TILE
        _call("blas", "dsyrk", b"L", b"N", *own.shape, -1.0, own, 1.0, rest[left:right, left:right])
        if len(below):
            _call(
                "blas",
                "dgemm",
                b"N",
                b"T",
                len(below),
                *own.shape,
                -1.0,
                below,
                own,
                1.0,
                rest[right:, left:right],
            )

    for task in (solve, update) if len(rest) else ():
        for_each(task, range(0, len(rest), _TILE), threads)


def solve_lower(factor: Floats, sides: Floats, threads: int) -> None:
    """Overwrite each line of the C-ordered `sides` with the inverse of the factor times it."""

    def solve(part: Floats) -> None:
        _call("blas", "dtrsm", b"L", b"L", b"N", b"N", *part.T.shape, 1.0, factor, part.T)

    parts = min(threads, len(sides) // _LEAST_SIDES) if len(factor) >= _LEAST_SHARED else 1
    for_each(solve, np.array_split(sides, max(parts, 1)), threads)


def invert_lower(factor: Floats) -> None:
    """In place. The upper triangle is not touched."""
    _call("lapack", _typed("trtri", factor), b"L", b"N", len(factor), factor, ctypes.c_int(0))


def solve_vector(factor: Floats, vector: Floats) -> Floats:
    """The inverse of the matrix whose factor this is, times the vector."""
    solution, name = vector.astype(factor.dtype), _typed("trsv", factor)
    for transposed in (b"N", b"T"):
        first = np.ctypeslib.as_ctypes(solution)
        _call("blas", name, b"L", transposed, b"N", len(factor), factor, first, 1)
    return solution


def _typed(name: str, matrix: Floats) -> str:
    return ("s" if matrix.dtype == np.float32 else "d") + name


def _call(library: str, name: str, *given: Any) -> None:
    """Fortran takes everything by reference, and after each matrix the distance between its columns."""
    arguments: list[Any] = []
    for value in given:
        if isinstance(value, np.ndarray):
            stride = max(value.strides[1] // value.itemsize, len(value), 1)
            arguments += ctypes.c_void_p(value.ctypes.data), ctypes.byref(ctypes.c_int(stride))
        else:
            kind: Any = {int: ctypes.c_int, float: ctypes.c_double, bytes: ctypes.c_char}.get(type(value))
            arguments.append(ctypes.byref(kind(value) if kind else value))
    _function(library, name)(*arguments)


@cache
def _function(library: str, name: str) -> Any:
    return ctypes.CFUNCTYPE(None)(get_cython_function_address(f"scipy.linalg.cython_{library}", name))
