"""Relates an earlier fit to new training rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pnpe_core.arrays import Indices, Matrix
from pnpe_core.kernels.rows import as_rows
from pnpe_core.problems.duplicates import find_copies
from pnpe_core.solvers.solution import Start


class Trace(NamedTuple):
    """What a fit knew of its rows. It is kept in memory only, so nothing read from a file enters a proof."""

    hashes: np.ndarray
    starts: list[Start]

    def continued(self, hashes: np.ndarray, stretch: float) -> list[Start] | None:
        """The starts, if the rows with these hashes begin with ours."""
        if not np.array_equal(hashes[: len(self.hashes)], self.hashes):
            return None
        return [replace(start, stretch=stretch) for start in self.starts]


def find_rows(vectors: Matrix, support: Indices, X: Matrix, given: Any) -> Indices:
    """The row of X for each support vector, or -1."""
    count = X.shape[0]
    if given is not None:
        rows = np.asarray(given)
        if rows.shape != support.shape or not ((rows == rows // 1) & (rows >= -1) & (rows < count)).all():
            raise ValueError(
                f"support_rows must hold a row of X, or -1, for each of the {len(support)} support vectors."
            )
        return rows.astype(np.int64)
    if vectors.shape[1] != X.shape[1] or sparse.issparse(vectors) != sparse.issparse(X):
        return np.full(len(support), -1)
    if len(support) and support.max() < count and not (X[support] != vectors).sum():  # rows were appended
        return support.astype(np.int64)
    both = sparse.vstack([X, vectors], format="csr") if sparse.issparse(X) else np.vstack([X, vectors])
    rows = find_copies(as_rows(both), np.zeros(both.shape[0], np.int64), np.ones(both.shape[0])).first[count:]
    return np.where(rows < count, rows, -1)
