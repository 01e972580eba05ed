"""Whether a fit is exact, over a basis, in cells, or both, and the trial that decides it for a long table."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from pnpe.features.arrays import Matrix
from pnpe_core import SVC, SVR
from pnpe_core.cells.partition import cell_count, partition
from pnpe_core.cells.routing import descend
from pnpe_core.kernels.rows import as_rows
from pnpe_core.pair_layout import pair_numbers
from pnpe_core.progress import Monitor, Progress
from pnpe_core.resources import memory_bytes, thread_count
from pnpe_core.solvers.interface import Resources
from pnpe_core.solvers.memory import ScratchMemory

# Sizes follow from the most rows that an exact fit may have, whose square measures the work allowed.
_CELL_WORK = 0.6  # a share of it, for the rows times a cell's rows
_EXACT_WORK, _MOST_EXACT_VECTORS = (
    0.5,
    0.2,
)  # for the rows times the vectors, and as a share of those most rows
_LEAST_CELL_ROWS = 1000  # with fewer, the time goes to setting each cell up
_BASIS, _BASIS_SHARE = 1000, 0.05  # twice as many take four times as long to choose, and gain little
LARGEST_GIVEN_BASIS = 4000  # a larger `max_vectors` is only a limit, since a basis costs its size squared
_CELLS_A_REGION, _REGION_VECTORS = (
    6,
    0.4,
)  # a cell with a basis, and its vectors, as multiples of a plain cell
_FEWEST_REGIONS = 16  # with fewer, plain cells make a model that is small enough
_MOST_MODEL_BYTES = 1 << 29  # half of the service's default cache
_SMALL_MODEL_BYTES = 1 << 27  # plain cells are the quicker to fit, so bases are tried only in a larger model
_TRIED_SHARE, _MOST_TRIED_REGIONS = 0.06, 8
_HELD_SHARE, _MOST_ROUTED = 0.15, 200_000
_TRIAL_ROWS_A_VECTOR, _TRIAL_TOL = 40, 0.02
# A small basis is tried first, and the whole one only if that is behind the cells, but not far.
_FIRST_BASIS_DIVISOR, _MOST_BEHIND, _FEWEST_VECTORS = 4, 1.3, 16
_MOST_CHECKED, _VECTORS_A_MISTAKE = 50_000, 3  # where classes overlap, about so many rows are near the margin
_MOST_STEPS = 4  # two bases, and cells with and without
_CONCEDED = 0.001, 0.01  # the least and most of the loss, to a smaller model

Region = tuple[np.ndarray, np.ndarray]  # its rows to fit, and those to score


class ModelLayout(NamedTuple):
    max_vectors: int | None = None
    cell_rows: int | None = None

    @property
    def kind(self) -> str:
        return ("exact", "basis", "cells", "both")[bool(self.max_vectors) + 2 * bool(self.cell_rows)]


def basis_size(most_exact: int) -> int:
    return int(min(_BASIS, _BASIS_SHARE * most_exact))


def most_exact_vectors(rows: int, most_exact: int) -> float:
    """With so few, pre-extraction makes an exact fit of any number of rows affordable."""
    return min(_EXACT_WORK * most_exact**2 / rows, _MOST_EXACT_VECTORS * most_exact)


def candidates(matrix: Matrix, most_exact: int, most_vectors: int | None) -> list[ModelLayout]:
    """From the smallest model to the largest."""
    rows, limit = matrix.shape[0], most_vectors or matrix.shape[0]
    size = int(min(max(_CELL_WORK * most_exact**2 / rows, _LEAST_CELL_ROWS), most_exact / 2))
    stored = _bytes(matrix)
    found, region = [ModelLayout(min(basis_size(most_exact), limit))], _CELLS_A_REGION * size
    may_keep_all = limit >= rows and stored <= _MOST_MODEL_BYTES
    if cell_count(rows, region) >= _FEWEST_REGIONS or not may_keep_all:
        size = min(size, _LEAST_CELL_ROWS) if cell_count(rows, region) < _FEWEST_REGIONS else size
        vectors = rows * min(_REGION_VECTORS / _CELLS_A_REGION, _MOST_MODEL_BYTES / stored)
        found.append(ModelLayout(min(int(vectors), limit), _CELLS_A_REGION * size))
    return found + [ModelLayout(None, size)] * may_keep_all


def _bytes(matrix: Matrix) -> int:
    return matrix.nbytes if isinstance(matrix, np.ndarray) else 12 * matrix.nnz


class _Late(Exception):
    pass


class Trial:
    """Fits the layouts in a few regions, each a large cell, and scores rows that are held out there.

    A region is as dense as the whole table, which cells need. For one basis a random sample will do.
    """

    def __init__(
        self,
        svm: SVC | SVR,
        matrix: Matrix,
        y: np.ndarray,
        weights: np.ndarray,
        is_held: np.ndarray,
        goes_on: Callable[[int, int], bool],
    ) -> None:
        self._svm, self._matrix, self._y, self._weights = clone(svm), matrix, y, weights
        self._held, self._kept = (np.flatnonzero(own & (weights > 0)) for own in (is_held, ~is_held))
        self._random, self._goes_on = np.random.default_rng(svm.random_state), goes_on
        self._svm.set_params(tol=_TRIAL_TOL)
        if isinstance(svm, SVC):
            assert isinstance(svm.class_weight, dict)
            self._weights = weights * np.array(list(svm.class_weight.values()))[y]
            self._svm.set_params(class_weight=None, probability=False, decision="score", threshold=None)
        self._done = 0

    def losses(self, layouts: list[ModelLayout], few_vectors: float) -> dict[ModelLayout, np.ndarray]:
        """Of the same rows, for the layouts that were worth trying and that there was time for.

        If the cells have under `few_vectors` in all, their losses stand for an exact fit's.
        """
        if not (len(self._held) and len(self._kept)):
            return {}
        (basis, *local), found = layouts, {}
        regions = self._regions(int(local[0].cell_rows or 0))
        held, size = np.concatenate([own for _, own in regions]), int(basis.max_vectors or 0)
        with suppress(_Late):
            first = self._basis(max(size // _FIRST_BASIS_DIVISOR, min(size, _FEWEST_VECTORS)))
            found[basis] = self._losses(first, held)
            for each in reversed(local):
                found[each], share = self._of_cells(each, each is local[0], regions)
                is_sparse = not each.max_vectors and share * len(self._y) < few_vectors
                if (
                    is_sparse
                    and _VECTORS_A_MISTAKE * self._mistaken_share(first) * len(self._y) < few_vectors
                ):
                    return {ModelLayout(): found[each]}
                if share * _bytes(self._matrix) <= _SMALL_MODEL_BYTES:
                    break
            least = min(map(np.sum, found.values()))
            if least < found[basis].sum() <= _MOST_BEHIND * least:
                found[basis] = self._losses(self._basis(size), held)
        return {each: found[each] for each in layouts if each in found}

    def _basis(self, size: int) -> SVC | SVR | int:
        rows = np.sort(self._random.permutation(self._kept)[: _TRIAL_ROWS_A_VECTOR * size])
        svm = self._fitted(ModelLayout(size), rows)
        self._done += 1
        return svm

    def _mistaken_share(self, svm: SVC | SVR | int) -> float:
        """Over the whole table, since the regions may all have missed where the classes overlap."""
        rows = self._held[:: len(self._held) // _MOST_CHECKED + 1]
        return float(np.mean(self._losses(svm, rows) >= self._weights[rows] / 4))

    def _of_cells(self, layout: ModelLayout, is_one: bool, regions: list[Region]) -> tuple[np.ndarray, float]:
        """And the share of the rows that became vectors. `is_one` if a region is one of its cells."""
        losses, vectors = [], 0
        for kept, held in regions:
            most = layout.max_vectors and max(
                layout.max_vectors * len(kept) // len(self._kept), _FEWEST_VECTORS
            )
            svm = self._fitted(ModelLayout(most, None if is_one else layout.cell_rows), kept)
            losses.append(self._losses(svm, held))
            vectors += 0 if isinstance(svm, int) else len(svm.support_)
        self._done += 1
        return np.concatenate(losses), vectors / sum(len(kept) for kept, _ in regions)

    def _regions(self, size: int) -> list[Region]:
        """They are drawn as the held-out rows fall into them."""
        svm, held = self._svm, self._random.permutation(self._held)[:_MOST_ROUTED]
        memory, threads = ScratchMemory(memory_bytes(svm.memory_mb)), thread_count(svm.n_jobs)
        resources = Resources(threads, memory, Monitor(None, None, 0.0))
        split = partition(svm.kernel, self._matrix, self._kept, size, svm.random_state or 0, resources)
        nodes = descend(as_rows(self._matrix), held, split.coordinates, split.tree, threads)
        owners = (np.cumsum(np.diff(split.tree.children) == 0) - 1)[nodes]
        count = int(np.clip(round(_TRIED_SHARE * len(split.members)), 1, _MOST_TRIED_REGIONS))
        return [
            (split.members[cell], np.sort(held[owners == cell][:size])) for cell in pd.unique(owners)[:count]
        ]

    def _fitted(self, layout: ModelLayout, rows: np.ndarray) -> SVC | SVR | int:
        """Or the one class that the rows have."""
        y = self._y[rows]
        if isinstance(self._svm, SVC) and not np.ptp(y):
            return int(y[0])
        svm = clone(self._svm).set_params(**layout._asdict())
        return svm.fit(self._matrix[rows], y, self._weights[rows], callback=self._report)

    def _report(self, _: Progress) -> None:
        if not self._goes_on(self._done, _MOST_STEPS):
            raise _Late

    def _losses(self, svm: SVC | SVR | int, rows: np.ndarray) -> np.ndarray:
        """The squared error. A pair's score estimates twice its first class's probability, less 1."""
        y, weights = self._y[rows], self._weights[rows]
        if isinstance(svm, SVR):
            return weights * (svm.predict(self._matrix[rows]) - y) ** 2
        classes = np.array([svm]) if isinstance(svm, int) else svm.classes_
        places = np.searchsorted(classes, y).clip(max=len(classes) - 1)
        misses = np.zeros(len(rows))
        if not isinstance(svm, int):
            scores = svm.model_.pair_scores(self._matrix[rows], thread_count(svm.n_jobs))
            own = np.take_along_axis(scores, pair_numbers(len(classes))[places], axis=1)
            margins = np.where(np.arange(len(classes) - 1) >= places[:, None], own, -own)
            misses = (1 - margins.min(axis=1).clip(-1, 1)) / 2
        return weights * np.where(classes[places] == y, misses, 1.0) ** 2


def held_out(units: np.ndarray, times: np.ndarray | None, seed: int) -> np.ndarray:
    """A mask, of the latest rows if the metrics will come from later ones, and else of whole units."""
    if times is not None:
        return times > np.nanquantile(times, 1 - _HELD_SHARE)
    return np.random.default_rng(seed).random(units.max() + 1)[units] < _HELD_SHARE


def best(losses: dict[ModelLayout, np.ndarray]) -> ModelLayout:
    """The smallest model whose loss is within a standard error of the least."""
    least = min(losses.values(), key=np.sum)

    def is_as_good(own: np.ndarray) -> bool:
        error = (own - least).std() / np.sqrt(len(own))
        return bool((own - least).mean() <= np.clip(error, *np.multiply(_CONCEDED, least.mean())))

    return next(layout for layout, own in losses.items() if is_as_good(own))
