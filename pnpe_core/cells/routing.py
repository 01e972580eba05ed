"""Finds a row's cell, by going from the root of a tree to the child with the nearest centre.

Each row is routed by itself and in a fixed order of operations, so its cell does not depend on its batch, nor
on whether it is dense or sparse.
"""

from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.cells.coordinates import ABSOLUTE, Coordinates, locate
from pnpe_core.jit import compiled, inlined
from pnpe_core.kernels.rows import Rows
from pnpe_core.threads import for_each

_PIECE_ROWS = 4096  # about a millisecond


class Tree(NamedTuple):
    """The nodes come level by level. The leaves, in order, are the cells."""

    children: Indices  # those of node i are the nodes from children[i] up to children[i + 1]
    centres: Floats  # a line for each coordinate, and a column for each node
    offsets: Floats  # each centre's distance from the origin, or whatever else makes its cut even

    @property
    def leaves(self) -> Indices:
        return np.flatnonzero(np.diff(self.children) == 0)


def descend(rows: Rows, chosen: Indices, coordinates: Coordinates, tree: Tree, threads: int = 1) -> Indices:
    """The node at which each of the chosen rows ends."""
    if len(chosen) <= _PIECE_ROWS:
        return _descend(rows, chosen, coordinates, tree)
    nodes = np.empty(len(chosen), np.int64)

    def route(start: int) -> None:
        piece = slice(start, start + _PIECE_ROWS)
        nodes[piece] = _descend(rows, chosen[piece], coordinates, tree)

    for_each(route, range(0, len(chosen), _PIECE_ROWS), threads)
    return nodes


def groups(owners: Indices, count: int) -> list[Indices]:
    """For each number below `count`, the places that hold it, in order."""
    order = np.argsort(owners.astype(np.min_scalar_type(count)), kind="stable")  # by radix, if it is short
    return np.split(order, np.cumsum(np.bincount(owners, minlength=count))[:-1])


@inlined
def _distances(places: Indices, values: Floats, kinds: Indices, tree: Tree, first: int, out: Floats) -> None:
    """To the nodes from `first` on, but for a term that they share."""
    for child in range(len(out)):
        out[child] = tree.offsets[first + child]
    for at in range(len(places)):
        value, centres = values[at], tree.centres[places[at], first : first + len(out)]
        if kinds[places[at]] == ABSOLUTE:
            for child in range(len(out)):
                out[child] += abs(value - centres[child]) - abs(centres[child])
        else:
            for child in range(len(out)):
                out[child] -= 2 * value * centres[child]


@compiled
def _descend(rows: Rows, chosen: Indices, coordinates: Coordinates, tree: Tree) -> Indices:
    nodes, distances = np.empty(len(chosen), np.int64), np.empty(len(tree.offsets))
    places, values = np.empty(len(coordinates.columns), np.int64), np.empty(len(coordinates.columns))
    for j in range(len(chosen)):
        count, node = locate(rows, chosen[j], coordinates, places, values), 0
        while tree.children[node] < tree.children[node + 1]:
            first = tree.children[node]
            own = distances[: tree.children[node + 1] - first]
            _distances(places[:count], values, coordinates.kinds, tree, first, own)
            node, least = first, own[0]
            for child in range(1, len(own)):
                if own[child] < least:
                    node, least = first + child, own[child]
        nodes[j] = node
    return nodes


@compiled
def leanings(rows: Rows, chosen: Indices, coordinates: Coordinates, tree: Tree) -> Floats:
    """How much further each row is from the root's first child than from its second."""
    found, distances = np.empty(len(chosen)), np.empty(2)
    places, values = np.empty(len(coordinates.columns), np.int64), np.empty(len(coordinates.columns))
    for j in range(len(chosen)):
        count = locate(rows, chosen[j], coordinates, places, values)
        _distances(places[:count], values, coordinates.kinds, tree, 1, distances)
        found[j] = distances[0] - distances[1]
    return found
