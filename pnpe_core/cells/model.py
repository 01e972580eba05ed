"""A model that has cells."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.cells.coordinates import Coordinates
from pnpe_core.cells.routing import Tree, descend, groups
from pnpe_core.kernels.rows import as_rows
from pnpe_core.model import KernelModel
from pnpe_core.threads import for_each

USUAL_SIGMOID = (-2.0, 0.0)  # a row on the margin is then right about nine times in ten
_MOST_KEPT_INTERCEPTS = 1 << 23  # of the parts at hand, which have one for every pair of classes
_LEAST_ROWS_FOR_THREADS = 32  # in a cell, on average: with fewer, the time goes to the interpreter


class Cells(NamedTuple):
    coordinates: Coordinates
    tree: Tree
    owners: Indices  # the cell of each vector
    sizes: Indices  # the training rows: a line for each cell, and a column for each class
    biases: Floats  # cell by cell, one for each pair of the classes that it has


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CellModel(KernelModel):
    """It holds the vectors of all cells, but a row is scored by those of its own cell only.

    `intercepts` and `sigmoids` are shared. Each cell adds biases of its own.

    >>> from pnpe_core import SVR
    >>> X = np.r_[0:20, 100:120][:, None] / 10
    >>> model = SVR(cell_rows=20).fit(X, np.sin(X[:, 0])).model_
    >>> part = model.part(model.cell_of(X)[0])
    >>> bool((part.pair_scores(X[:20]) == model.pair_scores(X[:20])).all())
    True
    """

    cells: Cells

    @property
    def is_trained_class(self) -> np.ndarray:
        return self.cells.sizes.sum(axis=0) > 0

    def weight_vectors(self) -> Matrix:
        raise AttributeError("Each cell has weights of its own: see model_.part(cell).weight_vectors().")

    def cell_of(self, X: Matrix, threads: int = 1) -> Indices:
        nodes = descend(as_rows(X), np.arange(X.shape[0]), self.cells.coordinates, self.cells.tree, threads)
        return self._cells_by_node[nodes]

    def part(self, cell: int) -> KernelModel:
        """A plain model of all the classes, which scores this cell's rows. Its certificate is the whole's."""
        return self._parts(int(cell))

    def _pair_scores(self, X: Matrix, threads: int) -> Floats:
        return self._by_cell(X, threads, lambda part, *given: (part._pair_scores(*given), None))[0]

    def _class_outputs(self, X: Matrix, threads: int, calibrated: bool) -> tuple[Floats, Floats | None]:
        return self._by_cell(X, threads, lambda part, *given: part._class_outputs(*given, calibrated))

    def _by_cell(
        self, X: Matrix, threads: int, score: Callable[..., tuple[Floats, Floats | None]]
    ) -> tuple[Floats, Floats | None]:
        owners = self.cell_of(X, threads)
        if len(owners) < 2:
            return score(self.part(owners[0] if len(owners) else 0), X, threads)
        cells, owners = np.unique(owners, return_inverse=True)
        members, found = groups(owners, len(cells)), {}
        lanes = min(threads, len(cells)) if len(owners) >= _LEAST_ROWS_FOR_THREADS * len(cells) else 1

        def score_cell(place: int) -> None:
            found[place] = score(self.part(cells[place]), X[members[place]], threads // lanes)

        for_each(score_cell, range(len(cells)), lanes)
        order = np.empty(len(owners), np.int64)
        order[np.concatenate(members)] = np.arange(len(owners))
        scores, chances = zip(*(found[place] for place in range(len(cells))), strict=True)
        return np.concatenate(scores)[order], None if chances[0] is None else np.concatenate(chances)[order]

    @cached_property
    def _cells_by_node(self) -> Indices:
        return np.cumsum(np.diff(self.cells.tree.children) == 0) - 1

    @cached_property
    def _parts(self) -> Callable[[int], KernelModel]:
        # The cache holds a twin, since a cycle would keep a large model in memory after its last use.
        twin = CellModel(**self.__getstate__())
        edges = np.append(0, np.cumsum(bias_counts(self.cells.sizes)))
        make = partial(_part, twin, groups(self.cells.owners, len(self.cells.sizes)), edges)
        return lru_cache(_MOST_KEPT_INTERCEPTS // len(self.intercepts) + 1)(make)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Part(KernelModel):
    trained: np.ndarray  # a class that only this cell lacks still has a probability

    @property
    def is_trained_class(self) -> np.ndarray:
        return self.trained


def _part(model: CellModel, vectors: list[Indices], edges: Indices, cell: int) -> KernelModel:
    own, sizes, classes = vectors[cell], model.cells.sizes[cell], len(model.counts)
    biases = model.cells.biases[edges[cell] : edges[cell + 1]]
    if not sizes.all():
        biases, solved = one_sided_scores(sizes, model.sigmoids), biases
        biases[pairs_among(sizes.nonzero()[0], classes)] = solved
    return _Part(
        model.kernel,
        model.vectors if model.kernel.is_pairwise else model.vectors[own],
        model.support[own],
        np.diff(np.searchsorted(own, np.append(0, np.cumsum(model.counts)))),
        model.coefficients.take(own, axis=1),
        model.intercepts + biases,
        model.certificate,
        model.sigmoids,
        trained=model.is_trained_class,
    )


def bias_counts(sizes: Indices) -> Indices:
    present = np.count_nonzero(sizes, axis=1)
    return present * (present - 1) // 2 if sizes.shape[1] > 1 else np.ones(len(sizes), np.int64)


def one_sided_scores(sizes: Indices, sigmoids: Floats) -> Floats:
    """For each pair of which a cell has only one class. The other pairs get 0.

    Any score beyond the margin is optimal there. This is the one whose probability is (n + 1) / (n + 2) after
    n rows of the class, by Laplace's rule, so that it ranks among other cells' scores as its evidence does.
    """
    first, second = (sizes[own] for own in np.triu_indices(len(sizes), 1))
    slopes, offsets = sigmoids.T if len(sigmoids) else USUAL_SIGMOID
    sides = np.sign(first) - np.sign(second)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        scores = (sides * np.log1p(first + second) + offsets) / -slopes
    return sides * np.maximum(sides * np.where(np.isfinite(scores), scores, 0.0), 1.0)


def pairs_among(present: Indices, classes: int) -> Indices:
    """The numbers of the pairs of these classes. A model with no classes has one pair."""
    if classes < 2:
        return np.zeros(1, np.int64)
    first, second = (present[own] for own in np.triu_indices(len(present), 1))
    return first * (2 * classes - first - 1) // 2 + second - first - 1


def lines_among(present: Indices, counts: Indices) -> Indices:
    """For each coefficient of a model of only these classes, its line in a model of all."""
    labels, lines = np.repeat(np.arange(len(present)), counts), np.arange(max(len(present) - 1, 1))[:, None]
    if len(present) < 2:
        return np.zeros((1, len(labels)), np.int64)
    return present[lines + (lines >= labels)] - (lines >= labels)
