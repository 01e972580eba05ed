"""An ONNX graph from a model's raw columns to its predictions, in float64 throughout."""

from pnpe.export.machine import Machine
from pnpe.export.onnx.graph import Graph
from pnpe.export.onnx.outputs import add_outputs
from pnpe.export.onnx.preprocessing import encode
from pnpe.export.onnx.scores import pair_scores
from pnpe.scoring.predictor import TablePredictor
from pnpe.training.report import Report


def to_onnx(model: TablePredictor, report: Report) -> bytes:
    machine, graph = Machine.of(model), Graph(taken=model.schema.features)
    matrix = encode(graph, model.manifest, report.feature_summaries)
    add_outputs(graph, pair_scores(graph, matrix, model), model.manifest, machine)
    return graph.to_bytes({"task": model.manifest.task, "classes": model.manifest.classes})
