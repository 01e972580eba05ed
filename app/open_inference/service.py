"""Describes models, and their answers, as tensors."""

import asyncio

import numpy as np

from app.models.schemas import Model
from app.open_inference.schemas import (
    Datatype,
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    OutputTensor,
    TensorMetadata,
)
from app.open_inference.tensors import as_rows, count_rows
from app.predictions.service import RowScorer
from pnpe.errors import Invalid, listed


def describe(model: Model, versions: list[int]) -> ModelMetadata:
    inputs = [TensorMetadata(name="rows", datatype="FP64", shape=[-1, len(model.features)])]
    if set(model.columns.values()) - {"numeric"}:
        inputs = [_column(name, kind) for name, kind in model.columns.items()]
    return ModelMetadata(
        name=model.name,
        versions=list(map(str, versions)),
        platform="pnpe",
        inputs=inputs,
        outputs=_outputs(model),
    )


async def infer(
    predictor: RowScorer, reference: str, request: InferenceRequest, binary: bytes
) -> InferenceResponse:
    loaded = await predictor.cache.get(reference)
    model = loaded.description
    offered = {output.name: output for output in _outputs(model)}
    wanted = dict.fromkeys(output.name for output in request.outputs or offered.values())
    if unknown := [name for name in wanted if name not in offered]:
        raise Invalid(
            "invalid_request", f"`outputs` has {listed(unknown)}, but there are {listed(list(offered))}."
        )
    predictor.check_count(count_rows(request.inputs, model))  # before any is read
    rows = await asyncio.to_thread(as_rows, request.inputs, binary, model)
    answer = await predictor.predict(model.id, rows) if rows else None
    outputs = [
        OutputTensor(
            name=name,
            datatype=offered[name].datatype,
            shape=[len(rows), *offered[name].shape[1:]],
            data=_flat(getattr(answer, name), offered[name].datatype) if answer else [],
        )
        for name in wanted
    ]
    warnings = {"warnings": "\n".join(answer.warnings)} if answer and answer.warnings else {}
    return InferenceResponse(
        model_name=model.name,
        model_version=str(model.version),
        id=request.id,
        parameters={"model_id": model.id, **warnings},
        outputs=outputs,
    )


def _flat(values: list[object], datatype: Datatype) -> list[object]:
    return np.array(values, str if datatype == "BYTES" else None).ravel().tolist()


def _column(name: str, kind: str) -> TensorMetadata:
    datatype: Datatype = "FP64" if kind in ("numeric", "vector") else "BYTES"
    return TensorMetadata(name=name, datatype=datatype, shape=[-1, -1] if kind == "vector" else [-1])


def _outputs(model: Model) -> list[TensorMetadata]:
    classes = len(model.classes)
    outputs = [
        TensorMetadata(name="predictions", datatype=_label_type(model), shape=[-1]),
        TensorMetadata(name="scores", datatype="FP64", shape=[-1, classes] if classes > 2 else [-1]),
    ]
    if model.params.probability:
        outputs.append(TensorMetadata(name="probabilities", datatype="FP64", shape=[-1, classes]))
    return outputs


def _label_type(model: Model) -> Datatype:
    kinds: dict[str, Datatype] = {"b": "BOOL", "i": "INT64", "f": "FP64"}
    return kinds.get(np.array(model.classes).dtype.kind, "BYTES")  # no classes, for regression, are floats
