"""The auto recipe's metric as ONNX operators. It mirrors `pnpe.features.metric`."""

import numpy as np
from onnx import TensorProto

from pnpe.export.onnx.graph import Graph
from pnpe.features.metric import Metric


def apply(graph: Graph, metric: Metric, numbers: list[str], codes: list[str], blocks: list[str]) -> str:
    columns = []
    if codes:
        levels = graph("Add", joined := graph("Concat", *codes, axis=1), metric.first_levels)
        columns += [graph.numbers(joined), graph("Gather", metric.radii, levels)]
        if metric.placed:
            columns.append(graph("Gather", metric.places, graph("Gather", levels, metric.placed, axis=1)))
    if numbers:
        values = graph("Concat", *numbers, axis=1)
        if metric.warped:
            columns.append(_warped(graph, metric, graph("Gather", values, metric.warped, axis=1)))
        within = graph(
            "Div", graph("Sub", _clipped(graph, values, metric.low, metric.high), metric.low), metric.spans
        )
        columns.append(graph("Mul", graph("Sub", within, metric.centres), metric.factors))
    columns += [
        graph("Mul", block, factor) for block, factor in zip(blocks, metric.block_factors, strict=True)
    ]
    return graph("Concat", *columns, axis=1)


def _warped(graph: Graph, metric: Metric, values: str) -> str:
    lines = metric.knot_lines
    values = _clipped(graph, values, lines[:, 0], lines[:, -1])
    passed = graph(
        "Cast", graph("Greater", graph("Unsqueeze", values, [2]), lines[:, 1:-1]), to=TensorProto.INT64
    )
    before = graph("Add", graph.total(passed, 2, keep=False), np.arange(0, lines.size, lines.shape[1]))
    knot, width, height, rise = (
        graph("Gather", table, before)
        for table in (metric.knots, np.diff(metric.knots), metric.heights, np.diff(metric.heights))
    )
    return graph("Add", height, graph("Mul", graph("Div", graph("Sub", values, knot), width), rise))


def _clipped(graph: Graph, values: str, low: np.ndarray, high: np.ndarray) -> str:
    return graph("Min", graph("Max", values, low), high)
