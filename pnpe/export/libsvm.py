"""LIBSVM's model text. Notes follow the last support vector, where LIBSVM has stopped reading."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import logit

from pnpe.errors import Invalid, quoted
from pnpe.export.machine import Machine, inexpressible
from pnpe.features.encoders import Numbers
from pnpe.features.scaling import Scaling
from pnpe.features.schema import IndexedSparse
from pnpe.scoring.predictor import Manifest, TablePredictor
from pnpe.tables.cells.numbers import parse_plain

_TYPES = {"classification": "c_svc", "regression": "epsilon_svr", "novelty": "one_class"}
_KERNELS = ("rbf", "linear", "poly", "sigmoid")


def to_libsvm(model: TablePredictor) -> bytes:
    if model.svm.certificate_.cells:
        raise inexpressible("libsvm", "a model with cells (`cell_rows`)", "onnx or pnpe")
    manifest, machine = model.manifest, Machine.of(model).unshared()
    indices, ranges = _inputs(manifest)
    labels = _labels(manifest)
    if (kernel := machine.svm.model_.kernel.name) not in _KERNELS:
        raise inexpressible("libsvm", f"the {kernel} kernel", "onnx or pnpe")
    lines = [
        *_header(manifest, machine, labels),
        *_vectors(machine, indices),
        *_notes(manifest, machine, labels, ranges),
    ]
    return "\n".join([*lines, ""]).encode()


def _inputs(manifest: Manifest) -> tuple[np.ndarray, list[str]]:
    """The index of each column of the SVM, and svm-scale's ranges unless the values go in as they are."""
    schema, pipeline = manifest.inputs, manifest.pipeline
    if pipeline.metric is not None:
        raise Invalid(
            "not_exportable",
            "The libsvm format cannot express the kernel that the auto recipe learned. "
            'Export as onnx or pnpe instead, or train with `recipe` "plain".',
        )
    if others := [field for field in schema.fields if field.type != "numeric"]:
        what = f"the {others[0].type} column {quoted(others[0].name)}"
        raise inexpressible(
            "libsvm", what, "pnpe" if any(field.type == "text" for field in others) else "onnx"
        )
    first = schema.sparse.start if isinstance(schema.sparse, IndexedSparse) else 1
    places = {name: index for index, name in enumerate(schema.features, first)}
    blocks: list[tuple[list[str], Scaling, int]] = [
        (each.names, each.scaling, len(each.flagged))
        for each in pipeline.encoders
        if isinstance(each, Numbers)
    ]
    if schema.sparse and pipeline.sparse_scaling:
        names, scaling = schema.sparse.names, pipeline.sparse_scaling
        blocks.append((names, scaling, len(scaling.offset) - len(names)))
    indices, spare = [], first + len(places)
    ranges: dict[int, tuple[float, float]] = {}
    for names, scaling, extra in blocks:  # the extra columns are 0 in a row that has no gaps
        if scaling.unit_rows:
            raise inexpressible("libsvm", "rows scaled to unit length, which `scale` none would avoid")
        indices += [*(places[name] for name in names), *range(spare, spare + extra)]
        spare += extra
        ranges |= {places[name]: (scaling.offset[at], scaling.divisor[at]) for at, name in enumerate(names)}
    if len(ranges) == len(places) and set(ranges.values()) == {(0, 1)}:
        return np.array(indices), []
    if first == 0:
        raise inexpressible("libsvm", "the scaling of index 0, which svm-scale skips", "onnx")
    lines = [f"{index} {low:.17g} {low + span:.17g}" for index, (low, span) in sorted(ranges.items())]
    return np.array(indices), ["x", "0 1", *lines]


def _labels(manifest: Manifest) -> list[int]:
    """LIBSVM's labels are integers: the user's own if they all are, and else positions from 0."""
    numbers = [parse_plain(spelling) for spelling in manifest.spellings]
    whole = [
        int(number) for number in numbers if number is not None and number % 1 == 0 and abs(number) < 2**31
    ]
    return whole if len(set(whole)) == len(numbers) else list(range(len(numbers)))


def _header(manifest: Manifest, machine: Machine, labels: list[int]) -> Iterator[str]:
    svm, rho = machine.svm, -machine.intercepts
    fields: dict[str, Any] = {
        "svm_type": [_TYPES[manifest.task]],
        "kernel_type": ["polynomial" if svm.kernel == "poly" else svm.kernel],
        "degree": [svm.degree] if svm.kernel == "poly" else [],
        "gamma": [svm.gamma_] if svm.kernel != "linear" else [],
        "coef0": [svm.coef0] if svm.kernel in ("poly", "sigmoid") else [],
        "nr_class": [max(len(labels), 2)],
        "total_sv": [machine.counts.sum()],
        "rho": rho,
    }
    if manifest.task == "classification":
        fields |= {"label": labels, "nr_sv": machine.counts}
    if machine.is_calibrated:
        fields |= {"probA": svm.probA_, "probB": svm.probB_}
        if len(labels) == 2 and (svm.threshold is not None or svm.decision == "probability"):
            # A cut on the probability is a cut on the score, so moving the bias there expresses it.
            odds = logit(svm.threshold or 0.5)
            fields |= {"rho": rho + (odds - svm.probB_) / svm.probA_, "probB": [odds]}
    yield from (" ".join([name, *map(str, values)]) for name, values in fields.items() if len(values))
    yield "SV"


def _vectors(machine: Machine, indices: np.ndarray) -> Iterator[str]:
    order = np.argsort(indices)
    vectors = machine.vectors[:, order].sorted_indices()
    names, values = indices[order][vectors.indices], vectors.data
    for coefficients, start, end in zip(
        machine.coefficients.T, vectors.indptr, vectors.indptr[1:], strict=False
    ):
        cells = zip(names[start:end].tolist(), values[start:end].tolist(), strict=True)
        yield " ".join(
            [*map(repr, coefficients.tolist()), *(f"{index}:{value!r}" for index, value in cells), ""]
        )


def _notes(manifest: Manifest, machine: Machine, labels: list[int], ranges: list[str]) -> Iterator[str]:
    if ranges:
        yield "# Scale the rows first:"
        yield "#   sed -n 's/^#range //p' THIS_FILE > range; svm-scale -r range ROWS > SCALED"
    if len(labels) > 2 and machine.svm.decision == "probability":
        yield "# This model predicts the likeliest class, so run svm-predict with -b 1."
    if manifest.task == "classification":
        yield from (
            f"#label {label} {json.dumps(own)}" for label, own in zip(labels, manifest.classes, strict=True)
        )
    yield from (
        f"#feature {index} {json.dumps(name)}" for index, name in enumerate(manifest.inputs.named_features, 1)
    )
    yield from (f"#range {line}" for line in ranges)
