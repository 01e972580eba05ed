"""Each kernel as ONNX operators: its values between a matrix's rows and the support vectors."""

import numpy as np

from pnpe.export.onnx.graph import Graph
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.functions import Kernel, Laplacian, Linear, Polynomial, Rbf, Tanimoto


def values(graph: Graph, kernel: Kernel, matrix: str, vectors: np.ndarray) -> str:
    if isinstance(kernel, Composite):
        return _composite(graph, kernel, matrix, vectors)
    if isinstance(kernel, Rbf):
        return graph("Exp", graph("Mul", _squared_distances(graph, matrix, vectors), -kernel.gamma))
    if isinstance(kernel, Laplacian):
        weights = np.full((1, vectors.shape[1]), -kernel.gamma)
        start = graph("Unsqueeze", zeros(graph, matrix, len(vectors)), [0])
        return graph("Squeeze", graph("Exp", add_distances(graph, start, weights, matrix, vectors)), [0])
    if isinstance(kernel, Linear):
        return graph("MatMul", matrix, vectors.T)
    if isinstance(kernel, Tanimoto):
        inner = graph("MatMul", matrix, vectors.T)
        union = graph("Sub", _squared_lengths(graph, matrix, vectors), inner)
        return graph("Where", graph("Greater", union, 0.0), graph("Div", inner, union), 1.0)
    inner = graph("Add", graph("MatMul", matrix, kernel.gamma * vectors.T), kernel.coef0)
    return (
        graph("Pow", inner, float(kernel.degree)) if isinstance(kernel, Polynomial) else graph("Tanh", inner)
    )


def _composite(graph: Graph, kernel: Composite, matrix: str, vectors: np.ndarray) -> str:
    def columns(begin: int, end: int) -> tuple[str, np.ndarray]:
        return graph("Slice", matrix, [begin], [end], [1]), vectors[:, begin:end]

    count, weights, width = kernel.categories, -np.array(kernel.weights), vectors.shape[1]
    squares = (
        _squared_distances(graph, *columns(kernel.rest, width))
        if width > kernel.rest
        else zeros(graph, matrix, len(vectors))
    )
    exponents = graph("Mul", squares, -np.array(kernel.gammas)[:, None, None])
    if count:
        exponents = add_distances(
            graph, exponents, weights[:, :count], *columns(count, 2 * count), columns(0, count)
        )
    if kernel.rest > 2 * count:
        exponents = add_distances(graph, exponents, weights[:, count:], *columns(2 * count, kernel.rest))
    return graph.total(
        graph("Mul", graph("Exp", exponents), np.array(kernel.amplitudes)[:, None, None]), 0, keep=False
    )


def zeros(graph: Graph, matrix: str, vectors: int) -> str:
    return graph("Expand", 0.0, graph("Concat", graph("Shape", matrix, end=1), [vectors], axis=0))


def _squared_lengths(graph: Graph, matrix: str, vectors: np.ndarray) -> str:
    return graph("Add", graph.total(graph("Mul", matrix, matrix), 1), (vectors**2).sum(axis=1))


def _squared_distances(graph: Graph, matrix: str, vectors: np.ndarray) -> str:
    centre = np.median(vectors, axis=0) if len(vectors) else 0.0  # squares about 0 could cancel
    matrix, vectors = graph("Sub", matrix, centre), vectors - centre
    lengths = _squared_lengths(graph, matrix, vectors)
    return graph("Max", graph("Sub", lengths, graph("MatMul", matrix, 2 * vectors.T)), 0.0)


def add_distances(
    graph: Graph,
    sums: str,
    weights: np.ndarray,
    matrix: str,
    vectors: np.ndarray,
    codes: tuple[str, np.ndarray] | None = None,
) -> str:
    """Add each term's weighted L1 distances. Where `codes` differ, two values lie on opposite sides of 0.

    A Scan takes a column at a time, so that no tensor has rows by vectors by columns.
    """
    scanned: list[str | np.ndarray] = [weights.T[:, :, None, None]]
    for own, theirs in [(matrix, vectors), *([codes] if codes else [])]:
        scanned += [graph("Unsqueeze", graph("Transpose", own), [2]), theirs.T]

    def add_column(body: Graph, total: str, weight: str, own: str, theirs: str, *codes: str) -> str:
        if codes:
            theirs = body("Where", body("Equal", *codes), theirs, body("Neg", theirs))
        return body("Add", total, body("Mul", weight, body("Abs", body("Sub", own, theirs))))

    return graph.scan(add_column, sums, scanned)
