"""Splits rows into cells, by k-means on a sample, and again within each part that is still too large."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices, Matrix
from pnpe_core.cells.coordinates import ABSOLUTE, Coordinates, coordinates_for, locate
from pnpe_core.cells.routing import Tree, descend, groups, leanings
from pnpe_core.jit import compiled
from pnpe_core.kernels.functions import Kernel
from pnpe_core.kernels.rows import Rows, as_rows
from pnpe_core.solvers.interface import Resources

_MOST_CHILDREN = 128  # one level makes rounder cells than two, but costs each row a distance for each child
_SAMPLE_A_CENTRE, _ITERATIONS = 256, 10  # more of either hardly moves the centres
_LEAST_SHARE = 0.25  # of the size that was aimed at: a smaller part joins its neighbours
_MOST_KEPT = 0.95  # of a node's rows in one child, which bounds the depth
_CUTS = 8  # random directions to try where k-means finds one cluster


class Partition(NamedTuple):
    coordinates: Coordinates
    tree: Tree
    members: list[Indices]  # of each cell, in order


def cell_count(rows: int, cell_rows: int) -> int:
    return max((2 * rows + cell_rows) // (2 * cell_rows), 1)


def partition(
    kernel: Kernel, X: Matrix, chosen: Indices, cell_rows: int, seed: int, resources: Resources
) -> Partition:
    """Rows that no cut tells apart stay in one cell, however many they are."""
    random = np.random.default_rng(seed)
    coordinates = coordinates_for(kernel, X, chosen, random)
    splitter = _Splitter(as_rows(X), coordinates, random, resources)
    children, centres, offsets = [1], [np.zeros((len(coordinates.columns), 1))], [np.zeros(1)]
    waiting, members = deque([chosen]), []
    while waiting:
        part = waiting.popleft()
        is_late = len(children) > 1 and resources.monitor.stopped()
        found = None if is_late else splitter.split(part, cell_count(len(part), cell_rows))
        if found is None:
            members.append(part)
            children.append(children[-1])
            continue
        level, parts = found
        waiting.extend(parts)
        children.append(children[-1] + len(parts))
        centres.append(level.centres[:, 1:])
        offsets.append(level.offsets[1:])
    tree = Tree(np.array(children), np.ascontiguousarray(np.hstack(centres)), np.concatenate(offsets))
    return Partition(coordinates, tree, members)


class _Splitter:
    def __init__(
        self, rows: Rows, coordinates: Coordinates, random: np.random.Generator, resources: Resources
    ) -> None:
        self._rows, self._coordinates, self._random, self._resources = rows, coordinates, random, resources

    def split(self, part: Indices, cells: int) -> tuple[Tree, list[Indices]] | None:
        """A tree of one level, on the way to so many cells, and the rows of each child."""
        if cells == 1:
            return None
        count = math.ceil(cells ** (1 / math.ceil(math.log(cells, _MOST_CHILDREN))))
        sample = self._random.choice(part, min(len(part), _SAMPLE_A_CENTRE * count), replace=False)
        for level in self._attempts(sample[:count], np.sort(sample)):
            owners = self._nearest(part, level)
            sizes = np.bincount(owners, minlength=len(level.offsets) - 1)
            if sizes.all() and sizes.max() <= _MOST_KEPT * len(part):
                return level, [part[places] for places in groups(owners, len(sizes))]
        return None

    def _attempts(self, seeds: Indices, sample: Indices) -> Iterator[Tree]:
        yield self._k_means(seeds, sample)
        for attempt in range(_CUTS):
            # Between two rows or, since sparse rows share little with any two, between two halves.
            ends = self._random.permutation(sample)[: None if attempt % 2 else 2]
            level = self._level(self._means(ends, np.arange(len(ends)) % 2))
            level.offsets[:] = 0.0
            heights = np.sort(leanings(self._rows, sample, self._coordinates, level))
            if len(steps := np.flatnonzero(np.diff(heights))):
                step = steps[np.abs(steps + 1 - len(heights) / 2).argmin()]
                level.offsets[2] = heights[step : step + 2].mean()
                yield level

    def _k_means(self, seeds: Indices, sample: Indices) -> Tree:
        centres = self._means(seeds, np.arange(len(seeds)))
        for _ in range(_ITERATIONS):
            centres = self._means(sample, self._nearest(sample, self._level(centres)))
            if self._resources.monitor.stopped():
                break
        sizes = np.bincount(self._nearest(sample, self._level(centres)), minlength=centres.shape[1])
        return self._level(centres[:, sizes >= _LEAST_SHARE * len(sample) / len(seeds)])

    def _nearest(self, chosen: Indices, level: Tree) -> Indices:
        return descend(self._rows, chosen, self._coordinates, level, self._resources.threads) - 1

    def _means(self, chosen: Indices, owners: Indices) -> Floats:
        """A column for each owner that has rows."""
        sizes = np.bincount(owners)
        sums = _sums(self._rows, chosen, self._coordinates, owners, len(sizes))
        return sums[sizes > 0].T / sizes[sizes > 0]

    def _level(self, centres: Floats) -> Tree:
        centres = np.ascontiguousarray(np.pad(centres, ((0, 0), (1, 0))))  # the root comes first
        is_absolute, nodes = (self._coordinates.kinds == ABSOLUTE)[:, None], centres.shape[1]
        offsets = np.where(is_absolute, np.abs(centres), centres**2).sum(axis=0)
        return Tree(np.append(1, np.full(nodes, nodes)), centres, offsets)


@compiled
def _sums(rows: Rows, chosen: Indices, coordinates: Coordinates, owners: Indices, count: int) -> Floats:
    width = len(coordinates.columns)
    sums, places, values = np.zeros((count, width)), np.empty(width, np.int64), np.empty(width)
    for j in range(len(chosen)):
        for at in range(locate(rows, chosen[j], coordinates, places, values)):
            sums[owners[j], places[at]] += values[at]
    return sums
