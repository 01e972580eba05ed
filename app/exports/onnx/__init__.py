"""An ONNX graph from a model's raw columns to its predictions, in float64 throughout."""

from app.exports.machine import Machine
from app.exports.onnx.graph import Graph
from app.exports.onnx.outputs import add_outputs
from app.exports.onnx.preprocessing import encode
from app.training.model import TrainedModel
from app.training.report import Report


def to_onnx(model: TrainedModel, report: Report) -> bytes:
    graph = Graph(taken=model.schema.features)
    matrix = encode(graph, model.manifest, {each.name: each.type for each in report.feature_summaries})
    add_outputs(graph, matrix, model.manifest, Machine.of(model))
    return graph.to_bytes({"task": model.manifest.task, "classes": model.manifest.classes})
