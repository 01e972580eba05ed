"""Describes models, and their answers, as tensors."""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from app.errors import validated
from app.models.schemas import Model
from app.open_inference.schemas import (
    Datatype,
    InferenceRequest,
    ModelMetadata,
    TensorMetadata,
)
from app.open_inference.tensors import as_rows, count_rows
from app.predictions.answers import answer_rows, warnings_of
from app.predictions.cache import Loaded
from app.predictions.json_text import listed_lazily
from app.predictions.questions import Question, QuestionOrder, check_count
from pnpe.errors import Invalid, listed
from pnpe.multi_target import output_name
from pnpe.tables.formats.libsvm import MAX_INDEX
from pnpe.training.report import Report

_SHAPE = re.compile(rb'"shape"\s*:\s*\[\s*(\d{1,18})\s*(,?)')


def describe(model: Model, versions: list[int]) -> ModelMetadata:
    inputs = [TensorMetadata(name="rows", datatype="FP64", shape=[-1, len(model.features)])]
    if set(model.columns.values()) - {"numeric"}:
        widths = {summary.name: summary.width for summary in model.feature_summaries}
        inputs = [_column(name, kind, widths.get(name)) for name, kind in model.columns.items()]
    return ModelMetadata(
        name=model.name,
        versions=list(map(str, versions)),
        platform="pnpe",
        inputs=inputs,
        outputs=_outputs(model),
    )


class InferenceQuestion(Question):
    def __init__(self, reference: str, request: InferenceRequest, binary: bytes) -> None:
        self.reference, self._request, self._binary = reference, request, binary

    def count(self, model: Model) -> int:
        return count_rows(self._request.inputs, model)

    def answer(self, loaded: Loaded) -> dict[str, Any]:
        """The fields of `InferenceResponse`."""
        model, request = loaded.description, self._request
        offered = {output.name: output for output in _outputs(model)}
        wanted = dict.fromkeys(output.name for output in request.outputs or offered.values())
        if unknown := [name for name in wanted if name not in offered]:
            raise Invalid(
                "invalid_request", f"`outputs` has {listed(unknown)}, but there are {listed(list(offered))}."
            )
        rows = as_rows(request.inputs, self._binary, model)
        arrays, warnings = _scored(loaded, rows) if rows else (dict.fromkeys(offered, np.empty(0)), [])
        outputs = [
            dict(offered[name])
            | {"shape": [len(rows), *offered[name].shape[1:]], "data": listed_lazily(arrays[name].ravel())}
            for name in wanted
        ]
        return {
            "model_name": model.name,
            "model_version": str(model.version),
            **({} if request.id is None else {"id": request.id}),
            "parameters": {"model_id": model.id, **({"warnings": "\n".join(warnings)} if warnings else {})},
            "outputs": outputs,
        }


class InferenceOrder(QuestionOrder):
    model: str
    json_length: int | None  # if binary tensors follow

    def parse(self, body: bytes) -> Question:
        end = self.json_length or len(body)
        try:
            values = json.loads(body[:end])
        except (ValueError, RecursionError):
            raise Invalid(
                "invalid_request", "The body is not valid JSON. Send it without compression."
            ) from None
        return InferenceQuestion(self.model, validated(InferenceRequest, values, "body"), body[end:])

    def screen(self) -> Callable[[bytes], None]:
        """A shape that falls between two chunks is left to `count`."""

        def check(chunk: bytes) -> None:
            for length, is_matrix in _SHAPE.findall(chunk):
                if is_matrix or int(length) > MAX_INDEX + 1:  # a shorter flat tensor may be one row
                    check_count(int(length), self.most_rows)

        return check


def _scored(loaded: Loaded, rows: list[Any]) -> tuple[dict[str, Any], list[str]]:
    """The arrays by the outputs' names, and the warnings."""
    answers = answer_rows(loaded, rows)
    arrays: dict[str, Any] = {}
    for target, (model, _) in loaded.model.members().items():
        predicted, scores, probabilities = answers[target].outputs
        labels = model.predictor.manifest.in_own_terms(predicted)
        predictions = np.array(labels, str if _label_type(model.report) == "BYTES" else None)
        own = {"predictions": predictions, "scores": scores, "probabilities": probabilities}
        arrays |= {output_name(name, target): array for name, array in own.items()}
    return arrays, warnings_of(answers)


def _column(name: str, kind: str, width: int | None) -> TensorMetadata:
    datatype: Datatype = "FP64" if kind in ("numeric", "vector") else "BYTES"
    return TensorMetadata(name=name, datatype=datatype, shape=[-1, width] if width else [-1])


def _outputs(model: Model) -> list[TensorMetadata]:
    return [
        output.model_copy(update={"name": output_name(output.name, target)}) if target else output
        for target, report in (model.targets or {"": model}).items()
        for output in _outputs_of_one(report)
    ]


def _outputs_of_one(model: Report) -> list[TensorMetadata]:
    classes = len(model.classes)
    outputs = [
        TensorMetadata(name="predictions", datatype=_label_type(model), shape=[-1]),
        TensorMetadata(name="scores", datatype="FP64", shape=[-1, classes] if classes > 2 else [-1]),
    ]
    if model.params.probability:
        outputs.append(TensorMetadata(name="probabilities", datatype="FP64", shape=[-1, classes]))
    return outputs


def _label_type(model: Report) -> Datatype:
    kinds: dict[str, Datatype] = {"b": "BOOL", "i": "INT64", "f": "FP64"}
    return kinds.get(np.array(model.classes).dtype.kind, "BYTES")  # no classes, for regression, are floats
