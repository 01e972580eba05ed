"""From the pairs' scores to labels and probabilities. ONNX's SVM operators settle a tied vote otherwise."""

import numpy as np
from onnx import TensorProto, helper

from pnpe.export.machine import Machine
from pnpe.export.onnx.graph import Graph
from pnpe.features.labels import Label
from pnpe.scoring.predictor import Manifest
from pnpe_core.pair_layout import pair_numbers
from pnpe_core.probabilities import LEAST_PAIR_PROBABILITY, present_pairs


def add_outputs(graph: Graph, pairs: str, manifest: Manifest, machine: Machine) -> None:
    classes, svm = len(manifest.classes), machine.svm
    if manifest.task == "regression":
        values = graph("Squeeze", graph("Exp", pairs) if manifest.target_is_log else pairs, [1])
        values = values if manifest.target_floor is None else graph("Max", values, manifest.target_floor)
        return graph.output("label", values, TensorProto.DOUBLE)
    if manifest.task == "novelty":
        scores = graph("Squeeze", pairs, [1])
        place = _place(graph, graph("GreaterOrEqual", scores, 0.0))
    elif classes == 2:
        scores = graph("Neg", graph("Squeeze", pairs, [1]))
        place = _place(graph, graph("Greater", scores, 0.0))
    else:
        scores = _class_scores(graph, pairs, classes)
        place = graph("ArgMax", scores, axis=1, keepdims=0)
    chances = _probabilities(graph, pairs, machine) if machine.is_calibrated else None
    if chances and svm.threshold is not None:
        place = _place(graph, graph("GreaterOrEqual", graph("Gather", chances, 1, axis=1), svm.threshold))
    elif chances and svm.decision == "probability":
        place = graph("ArgMax", chances, axis=1, keepdims=0)
    labels = _typed(manifest.classes, manifest.spellings)
    graph.output("label", graph("Gather", labels, place), helper.np_dtype_to_tensor_dtype(labels.dtype))
    graph.output("scores", scores, TensorProto.DOUBLE, *([classes] if classes > 2 else []))
    if chances:
        graph.output("probabilities", chances, TensorProto.DOUBLE, classes)


def _typed(classes: list[Label], spellings: list[str]) -> np.ndarray:
    labels = np.array(classes)
    return labels if labels.dtype.kind in "bif" else np.array(spellings, object)


def _place(graph: Graph, is_second: str) -> str:
    return graph("Cast", is_second, to=TensorProto.INT64)


def _class_scores(graph: Graph, pairs: str, classes: int) -> str:
    own = graph("Gather", pairs, pair_numbers(classes), axis=1)
    is_first = np.arange(classes - 1) >= np.arange(classes)[:, None]
    votes = graph.total(
        graph.numbers(graph("Equal", graph("GreaterOrEqual", own, 0.0), is_first)), 2, keep=False
    )
    sums = graph.total(graph("Mul", own, np.where(is_first, 1.0, -1.0)), 2, keep=False)
    return graph("Add", votes, graph("Div", sums, graph("Mul", graph("Add", graph("Abs", sums), 1.0), 3.0)))


def _probabilities(graph: Graph, pairs: str, machine: Machine) -> str:
    svm, is_present = machine.svm, machine.svm.is_trained_class_
    odds = graph(
        "Gather", graph("Add", graph("Mul", pairs, svm.probA_), svm.probB_), present_pairs(is_present), axis=1
    )
    both = graph("Concat", odds, graph("Neg", odds), axis=1)  # for each pair's first class, then its second
    chances = graph("Reciprocal", graph("Add", graph("Exp", graph("Min", both, 700.0)), 1.0))
    if (classes := int(is_present.sum())) > 2:
        chances = _couple(
            graph, graph("Clip", chances, LEAST_PAIR_PROBABILITY, 1 - LEAST_PAIR_PROBABILITY), classes
        )
    return chances if is_present.all() else graph("MatMul", chances, np.eye(len(is_present))[is_present])


def _couple(graph: Graph, wins: str, classes: int) -> str:
    """The system of `pnpe_core.probabilities`, solved by Gauss-Jordan steps because ONNX has no solver."""
    first, second = np.triu_indices(classes, 1)
    places, identity = np.zeros((classes, classes), np.int64), np.eye(classes)
    places[first, second], places[second, first] = np.arange(2 * len(first)).reshape(2, -1)
    beats = graph("Mul", graph("Gather", wins, places, axis=1), 1 - identity)
    system = graph("Sub", 1.0, graph("Mul", beats, graph("Transpose", beats, perm=[0, 2, 1])))
    system = graph("Add", system, graph("Mul", graph.total(graph("Mul", beats, beats), 1), identity))
    system = graph("Pad", system, [0, 0, 0, 0, 0, 1], 1.0)
    for step in range(classes):
        row = graph("Gather", system, [step], axis=1)
        row = graph("Div", row, graph("Gather", row, [step], axis=2))
        column = graph("Sub", graph("Gather", system, [step], axis=2), identity[:, [step]])
        system = graph("Sub", system, graph("Mul", column, row))
    shares = graph("Max", graph("Gather", system, classes, axis=2), 0.0)
    return graph("Div", shares, graph.total(shares, 1))
