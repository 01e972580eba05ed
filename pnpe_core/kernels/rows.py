"""Dense and sparse rows behind one type, so that each compiled loop exists once."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.jit import compiled, inlined, reassociated, subroutine
from pnpe_core.team import share, team

_VALUES_A_PIECE = 1 << 15


class Rows(NamedTuple):
    """A CSR matrix with sorted indices or, if `starts` is empty, a dense one laid out row by row."""

    values: Floats
    features: Any
    starts: Indices
    height: int
    width: int

    @property
    def is_sparse(self) -> bool:
        return len(self.starts) > 0


def _frozen(array: Any, dtype: Any) -> Any:
    # Numba compiles apart for read-only arrays, so make them all so.
    view = np.ascontiguousarray(array, dtype).reshape(-1).view()
    view.flags.writeable = False
    return view


def _rows(values: Any, features: Any, starts: Any, height: int, width: int) -> Rows:
    arrays = _frozen(values, np.float64), _frozen(features, np.int32), _frozen(starts, np.int64)
    return Rows(*arrays, int(height), int(width))


def as_rows(matrix: Matrix) -> Rows:
    """View a matrix. A sparse one must be in canonical form, with fewer than 2**31 columns."""
    if sparse.issparse(matrix):
        return _rows(matrix.data, matrix.indices, matrix.indptr, *matrix.shape)
    return _rows(matrix, (), (), *matrix.shape)


def without_zeros(dense: Rows, origin: Floats, threads: int = 1) -> Rows:
    """The rows less `origin`, as sparse ones."""
    board = team(threads if len(dense.values) > 8 * _VALUES_A_PIECE else 1)
    return _rows(*_drop_zeros(dense, origin, board), dense.height, dense.width)


def narrowed(matrix: Matrix, kept: Indices, is_manhattan: bool) -> Matrix:
    """A sparse matrix with the `kept` columns, and one more that holds the length of each row's other values.

    No kernel value changes against a row that has only kept columns.
    """
    cells = matrix.tocoo()
    places = np.searchsorted(kept, cells.col)
    is_kept = np.append(kept, -1)[places] == cells.col
    inside = (cells.data[is_kept], (cells.row[is_kept], places[is_kept]))
    order = 1 if is_manhattan else 2
    outside = np.bincount(cells.row[~is_kept], np.abs(cells.data[~is_kept]) ** order, matrix.shape[0]) ** (
        1 / order
    )
    parts = sparse.csr_array(inside, shape=(matrix.shape[0], len(kept))), sparse.csr_array(outside[:, None])
    return sparse.hstack(parts, format="csr")


@inlined
def span(rows: Rows, row: int) -> tuple[int, int]:
    """Where a row lies in `values`."""
    if len(rows.starts):
        return rows.starts[row], rows.starts[row + 1]
    return row * rows.width, (row + 1) * rows.width


@compiled
def _drop_zeros(dense: Rows, origin: Floats, board: Indices) -> tuple[Floats, Any, Indices]:
    starts, step = np.zeros(dense.height + 1, np.int64), _VALUES_A_PIECE // (dense.width + 1) + 1
    share(board, -(-dense.height // step), _count_stored, (step, dense, origin, starts))
    for row in range(dense.height):
        starts[row + 1] += starts[row]
    values, features = np.empty(starts[-1]), np.empty(starts[-1], np.int32)
    share(board, -(-dense.height // step), _copy_stored, (step, dense, origin, starts, values, features))
    return values, features, starts


@subroutine
def _count_stored(piece: int, _: int, step: int, dense: Rows, origin: Floats, starts: Indices) -> None:
    for row in range(piece * step, min((piece + 1) * step, dense.height)):
        cells, count = dense.values[row * dense.width : (row + 1) * dense.width], 0
        for feature in range(len(cells)):
            count += cells[feature] != origin[feature]
        starts[row + 1] = count


@subroutine
def _copy_stored(
    piece: int, _: int, step: int, dense: Rows, origin: Floats, starts: Indices, values: Floats, features: Any
) -> None:
    for row in range(piece * step, min((piece + 1) * step, dense.height)):
        cells, at, end = dense.values[row * dense.width :], np.uint64(starts[row]), np.uint64(starts[row + 1])
        feature = np.uint64(0)
        while at < end and feature < np.uint64(dense.width):  # a zero is written over next
            values[at], features[at] = cells[feature] - origin[feature], feature
            at, feature = at + np.uint64(cells[feature] != origin[feature]), feature + np.uint64(1)


@reassociated
def norms(rows: Rows, centre: Floats, is_manhattan: bool) -> Floats:
    """The sum of each row's squares, or absolute values. The centre is for dense rows only."""
    totals = np.empty(rows.height)
    for row in range(rows.height):
        start, end = span(rows, row)
        cells, total = rows.values[start:end], 0.0
        for at in range(len(cells)):
            value = cells[at] - centre[at] if len(centre) else cells[at]
            total += abs(value) if is_manhattan else value * value
        totals[row] = total
    return totals


@inlined
def distance(left: Rows, i: int, right: Rows, j: int, is_manhattan: bool) -> float:
    """The sum of the differences' squares, or absolute values."""
    p, p_end = span(left, i)
    q, q_end = span(right, j)
    total, is_dense = 0.0, len(left.starts) == 0
    while p < p_end or q < q_end:
        in_left = is_dense or q == q_end or (p < p_end and left.features[p] <= right.features[q])
        in_right = is_dense or p == p_end or (q < q_end and right.features[q] <= left.features[p])
        apart = (left.values[p] if in_left else 0.0) - (right.values[q] if in_right else 0.0)
        total += abs(apart) if is_manhattan else apart * apart
        p += in_left
        q += in_right
    return total
