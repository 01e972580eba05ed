"""The feature pipeline as ONNX operators. Each function mirrors an encoder of `pnpe.features`."""

import numpy as np
from onnx import TensorProto

from pnpe.errors import quoted
from pnpe.export.machine import inexpressible
from pnpe.export.onnx import metric
from pnpe.export.onnx.graph import Graph
from pnpe.features.encoders import Categories, Dates, Numbers
from pnpe.features.inputs import Inputs
from pnpe.features.scaling import Scaling
from pnpe.features.schema import Field
from pnpe.features.vectors import Vectors
from pnpe.scoring.predictor import Manifest
from pnpe.tables.cells.missing import NEVER_WORDS
from pnpe.tables.cells.words import TRUTH_WORDS, fold
from pnpe.tables.table import Coded
from pnpe.training.report import FeatureSummary

MOST_INPUTS = 5000

_INPUTS = {
    "numeric": (TensorProto.DOUBLE, "A number, or NaN for none."),
    "datetime": (TensorProto.DOUBLE, "Seconds since 1970-01-01 UTC, or NaN for none."),
    "categorical": (TensorProto.STRING, "A category, or an empty string for none."),
    "vector": (TensorProto.DOUBLE, "A vector, with NaN for none."),
    "text": (TensorProto.STRING, "Not used."),
}
_UNSEEN = "\U0010ffff"


def encode(graph: Graph, manifest: Manifest, summaries: list[FeatureSummary]) -> str:
    """Declare an input for each feature, used or not, and return the SVM's matrix."""
    schema, pipeline = manifest.inputs, manifest.pipeline
    if len(schema.features) > MOST_INPUTS:
        raise inexpressible("onnx", f"over {MOST_INPUTS:,} columns, each an input", "libsvm or pnpe")
    fields = {field.name: field for field in schema.fields}
    described: dict[str, FeatureSummary | Field] = {each.name: each for each in (*summaries, *schema.fields)}  # type: ignore[attr-defined, misc]
    for name in schema.features:
        column = described.get(name) or Field(name=name, type="numeric")
        graph.input(name, *_INPUTS[column.type], column.width or 1)
    blocks: list[str] = []
    numbers, codes = blocks if pipeline.metric is None else [], []  # a metric takes each kind apart
    for encoder in pipeline.encoders:
        if isinstance(encoder, Numbers):
            numbers += _numbers(graph, encoder, [fields[name] for name in encoder.names])
        elif isinstance(encoder, Dates):
            numbers.append(_dates(graph, encoder))
        elif isinstance(encoder, Categories):
            codes.append(_codes(graph, encoder, fields[encoder.name]))
            if pipeline.metric is None:
                blocks.append(graph.numbers(graph("Equal", codes[-1], np.arange(encoder.width))))
        elif isinstance(encoder, Vectors):
            filled = graph("Where", graph("IsNaN", encoder.name), encoder.fill, encoder.name)
            blocks.append(_scaled(graph, filled, encoder.scaling))
        else:
            raise inexpressible("onnx", f"how the text column {quoted(encoder.name)} is split into words")
    if schema.sparse and pipeline.sparse_numbers:
        numbers.append(_or_zero(graph, graph("Concat", *schema.sparse.names, axis=1)))
    elif schema.sparse and pipeline.sparse_scaling:
        spare = len(pipeline.sparse_scaling.offset) - len(schema.sparse.names)
        values = graph("Pad", graph("Concat", *schema.sparse.names, axis=1), [0, 0, 0, spare])
        blocks.append(_scaled(graph, _or_zero(graph, values), pipeline.sparse_scaling))
    if pipeline.metric is not None:
        return metric.apply(graph, pipeline.metric, numbers, codes, blocks)
    return graph("Concat", *blocks, axis=1)


def _numbers(graph: Graph, encoder: Numbers, fields: list[Field]) -> list[str]:
    columns = []
    for field in fields:
        column = field.name
        for sentinel in field.sentinels:
            column = graph("Where", graph("Equal", column, float(sentinel)), np.nan, column)
        columns.append(column)
    missing = graph("IsNaN", values := graph("Concat", *columns, axis=1))
    scaled = _scaled(graph, graph("Where", missing, encoder.fill, values), encoder.scaling)
    return (
        [scaled, graph.numbers(graph("Gather", missing, encoder.flagged, axis=1))]
        if encoder.flagged
        else [scaled]
    )


def _scaled(graph: Graph, values: str, scaling: Scaling) -> str:
    if scaling.damped:
        values = graph("Mul", graph("Sign", values), graph("Log", graph("Add", graph("Abs", values), 1.0)))
    scaled = graph("Div", graph("Sub", values, scaling.offset), scaling.divisor)
    if not scaling.unit_rows:
        return scaled
    length = graph("Sqrt", graph.total(graph("Mul", scaled, scaled), 1))
    return graph("Div", scaled, graph("Max", length, 1e-300))


def _dates(graph: Graph, encoder: Dates) -> str:
    parts = [graph("Div", graph("Sub", encoder.name, encoder.mean), encoder.deviation)]
    parts = parts if encoder.trend else [graph("Mul", parts[0], 0.0)]
    if periods := encoder.periods:
        angles = graph("Mul", graph("Mod", encoder.name, periods, fmod=1), 2 * np.pi / np.array(periods))
        # Runtimes have long had a float64 Sin, but no such Cos.
        parts += [graph("Sin", angles), graph("Sin", graph("Add", angles, np.pi / 2))]
    return _or_zero(graph, graph("Concat", *parts, axis=1))


def _codes(graph: Graph, encoder: Categories, field: Field) -> str:
    """ONNX can only look a string up, so the encoder is asked about each spelling that is likely to come."""
    known = [*encoder.levels, *encoder.rare, *encoder.spellings, *field.missing_marks]
    known += [*NEVER_WORDS, *TRUTH_WORDS, "1.0", "0.0", "", "NA", "null", "None"]
    forms = (str, fold, str.lower, str.upper, str.title)
    spellings = sorted({form(word) for word in known for form in forms})
    words = Coded([*spellings, _UNSEEN], np.arange(len(spellings) + 1))
    words = words.without({"", *field.missing_marks}.__contains__)
    *places, unseen = encoder.codes(Inputs(len(words.codes), {encoder.name: words})).tolist()
    table = {"keys_strings": spellings, "values_int64s": places, "default_int64": unseen}
    return graph("LabelEncoder", encoder.name, domain="ai.onnx.ml", **table)


def _or_zero(graph: Graph, values: str) -> str:
    return graph("Where", graph("IsNaN", values), 0.0, values)
