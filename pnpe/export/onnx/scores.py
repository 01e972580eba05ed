"""The score of each pair of classes. ONNX's own SVM operators work in float32."""

from functools import partial

import numpy as np

from pnpe.export.machine import Machine, inexpressible
from pnpe.export.onnx import kernels
from pnpe.export.onnx.graph import Graph
from pnpe.export.onnx.routing import cell_of
from pnpe.scoring.predictor import TablePredictor
from pnpe_core.cells.model import CellModel
from pnpe_core.pair_layout import is_shared, pair_numbers

MOST_VALUES = 1 << 27  # in the support vectors: 1 GB, where a file may hold 2


def pair_scores(graph: Graph, matrix: str, model: TablePredictor) -> str:
    whole = model.deciding.model_
    if np.prod(whole.vectors.shape) > MOST_VALUES:
        raise inexpressible("onnx", f"support vectors of over {MOST_VALUES:,} values", "libsvm or pnpe")
    if not isinstance(whole, CellModel):
        return _of_one_sum(graph, matrix, Machine.of(model))

    def score(body: Graph, rows: str, cell: int) -> str:
        return _of_one_sum(body, body("GatherND", matrix, rows), Machine.of(model, whole.part(cell)))

    owners, pairs, members, scores = cell_of(graph, matrix, whole.cells), len(whole.intercepts), [], []
    for cell in range(len(whole.cells.sizes)):
        members.append(rows := graph("Transpose", graph("NonZero", graph("Equal", owners, cell))))
        has_rows = graph("Greater", graph("Size", rows), 0)
        scores.append(graph.choose(has_rows, partial(score, rows=rows, cell=cell), np.zeros((0, pairs))))
    places, found = (graph("Concat", *parts, axis=0) for parts in (members, scores))
    return graph("ScatterND", found, places, found)


def _of_one_sum(graph: Graph, matrix: str, machine: Machine) -> str:
    if not machine.counts.any():
        return graph("Add", kernels.zeros(graph, matrix, 1), machine.intercepts)
    values = kernels.values(graph, machine.svm.model_.kernel, matrix, machine.vectors.toarray())
    ends = np.cumsum(machine.counts).tolist()
    if is_shared(machine.coefficients, machine.counts):
        return graph("Add", graph("MatMul", values, machine.coefficients.T), machine.intercepts)
    shares = [  # of each class, in each of its pairs
        graph("MatMul", graph("Slice", values, [start], [end], [1]), machine.coefficients[:, start:end].T)
        for start, end in zip([0, *ends], ends, strict=False)
    ]
    sums = graph("Concat", *shares, axis=1)
    if len(ends) > 1:
        halves = np.argsort(pair_numbers(len(ends)).ravel(), kind="stable").reshape(-1, 2)
        sums = graph.total(graph("Gather", sums, halves, axis=1), 2, keep=False)
    return graph("Add", sums, machine.intercepts)
