"""Finds each row's cell, as `pnpe_core.cells.routing` does."""

import numpy as np

from pnpe.export.onnx import kernels
from pnpe.export.onnx.graph import Graph
from pnpe_core.cells.coordinates import ABSOLUTE, LARGEST, LEVEL
from pnpe_core.cells.model import Cells


def cell_of(graph: Graph, matrix: str, cells: Cells) -> str:
    """Each level of the tree is one step for all rows. A leaf is its own child."""
    edges = cells.tree.children
    counts, nodes = np.diff(edges), np.arange(len(edges) - 1)
    children = edges[:-1, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
    children = np.where(counts[:, None] > 0, children, nodes[:, None])
    distances, reached = _distances(graph, matrix, cells), graph("Expand", 0, graph("Shape", matrix, end=1))
    level_end = 1
    while level_end < len(nodes):
        own = graph("Gather", children, reached)
        nearest = graph("ArgMin", graph("GatherElements", distances, own, axis=1), axis=1)
        reached = graph("Squeeze", graph("GatherElements", own, nearest, axis=1), [1])
        level_end = edges[level_end]
    return graph("Gather", np.cumsum(counts == 0) - 1, reached)


def _distances(graph: Graph, matrix: str, cells: Cells) -> str:
    """To every node, but for a term that siblings share."""
    (columns, kinds, origins, scales), centres = cells.coordinates, cells.tree.centres
    given, is_absolute = graph("Gather", matrix, columns, axis=1), kinds == ABSOLUTE
    values = graph(
        "Where", kinds == LEVEL, graph.numbers(graph("Equal", given, origins)), graph("Sub", given, origins)
    )
    values = graph("Clip", graph("Mul", values, scales), -LARGEST, LARGEST)
    offsets = cells.tree.offsets - np.abs(centres[is_absolute]).sum(axis=0)
    sums = graph("Add", graph("MatMul", values, -2 * centres * ~is_absolute[:, None]), offsets)
    if not len(places := np.flatnonzero(is_absolute)):
        return sums
    own, weights = graph("Gather", values, places, axis=1), np.ones((1, len(places)))
    sums = kernels.add_distances(graph, graph("Unsqueeze", sums, [0]), weights, own, centres[places].T)
    return graph("Squeeze", sums, [0])
