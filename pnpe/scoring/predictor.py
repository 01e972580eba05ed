"""A trained model with all that prediction needs, and its file format."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from pnpe.errors import Conflict, Invalid
from pnpe.features.inputs import Inputs
from pnpe.features.labels import Label
from pnpe.features.pipeline import Pipeline
from pnpe.features.schema import Schema
from pnpe.training.specification import TaskName
from pnpe_core import KernelMachine, dump_model, load_model

FILE_VERSION = 2
_BATCH_ROWS = 20_000


class Manifest(BaseModel):
    format: Literal["pnpe-pipeline"] = "pnpe-pipeline"
    version: int = FILE_VERSION
    task: TaskName = "classification"
    inputs: Schema
    pipeline: Pipeline
    classes: list[Label]
    spellings: list[str]  # of the classes, as the training file had them
    # A regression's prediction is target_offset + target_scale * the SVM's.
    target_offset: float = 0.0
    target_scale: float = 1.0

    def in_own_terms(self, predicted: np.ndarray) -> list[Label]:
        return [self.classes[code] for code in predicted.tolist()] if self.classes else predicted.tolist()


class Outputs(NamedTuple):
    predicted: np.ndarray  # positions in the classes or, for regression, numbers
    scores: np.ndarray
    probabilities: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Outputs":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return Outputs(self.predicted[rows], self.scores[rows], probabilities)


@dataclass(frozen=True)
class TrainedModel:
    """A classifier is trained on positions in the manifest's `classes`, so that labels keep their type."""

    manifest: Manifest
    svm: KernelMachine
    trained_on: np.ndarray  # the digests of the training rows
    support_keys: np.ndarray | None = None  # find the support vectors among a later fit's rows

    @property
    def schema(self) -> Schema:
        return self.manifest.inputs

    def predict(self, inputs: Inputs) -> Outputs:
        try:
            with np.errstate(over="ignore"):
                predicted, scores, probabilities = self._svm_outputs(inputs)
                if self.manifest.task == "regression":
                    predicted = scores = self.manifest.target_offset + self.manifest.target_scale * scores
        except ValueError as error:
            raise Invalid("invalid_value", str(error)) from error
        if not np.isfinite(scores).all():
            row = np.argwhere(~np.isfinite(scores))[0, 0]
            raise Invalid("invalid_value", f"Row {row + 1} overflows the kernel. Check its values.")
        if self.manifest.task == "novelty":
            predicted = np.searchsorted(self.manifest.classes, predicted)
        return Outputs(predicted, scores, probabilities)

    def _svm_outputs(self, inputs: Inputs) -> Outputs:
        if inputs.rows <= _BATCH_ROWS:
            return Outputs(*self.svm.outputs(self.manifest.pipeline.encode(inputs)))
        batches = np.array_split(np.arange(inputs.rows), inputs.rows // _BATCH_ROWS + 1)
        labels, scores, probabilities = zip(
            *(self._svm_outputs(inputs[rows]) for rows in batches), strict=True
        )
        joined = None if probabilities[0] is None else np.concatenate(probabilities)
        return Outputs(np.concatenate(labels), np.concatenate(scores), joined)

    def to_bytes(self) -> bytes:
        """A zip of the manifest as JSON, the digests in little-endian order, and the engine's model file."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("manifest.json", self.manifest.model_dump_json(), zipfile.ZIP_DEFLATED)
            archive.writestr("row_digests", self.trained_on.astype("<u8").tobytes())
            if self.support_keys is not None:
                archive.writestr("support_keys", self.support_keys.astype("<u8").tobytes())
            archive.writestr("svm", dump_model(self.svm))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["version"] > FILE_VERSION:
                raise Conflict(
                    "model_too_new", "A later release of pnpe stored this model. Upgrade this service."
                )
            has_keys = "support_keys" in archive.namelist()  # version 1 has none
            return cls(
                Manifest.model_validate(manifest),
                load_model(archive.read("svm")),
                np.frombuffer(archive.read("row_digests"), "<u8"),
                np.frombuffer(archive.read("support_keys"), "<u8") if has_keys else None,
            )
