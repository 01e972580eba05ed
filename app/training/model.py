"""A trained model with all that prediction needs, and its file format."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from app.errors import Conflict, Invalid
from app.features.inputs import Inputs
from app.features.labels import Label
from app.features.pipeline import Pipeline
from app.features.schema import Schema
from app.training.request import TaskName
from pnpe_core import SVC, dump_model, load_model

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


class Outputs(NamedTuple):
    predicted: np.ndarray  # positions in the classes or, for regression, numbers
    scores: np.ndarray
    probabilities: np.ndarray | None


@dataclass(frozen=True)
class TrainedModel:
    """The SVM is trained on positions in the manifest's `classes`, so that labels keep their type."""

    manifest: Manifest
    svm: SVC
    trained_on: np.ndarray  # the digests of the training rows
    support_keys: np.ndarray | None = None  # find the support vectors among a later fit's rows

    @property
    def schema(self) -> Schema:
        return self.manifest.inputs

    def predict(self, inputs: Inputs) -> Outputs:
        batches = np.array_split(np.arange(inputs.rows), inputs.rows // _BATCH_ROWS + 1)
        try:
            with np.errstate(over="ignore"):
                encoded = (self.manifest.pipeline.encode(inputs[rows]) for rows in batches)
                scores = np.concatenate([self.svm.decision_function(matrix) for matrix in encoded])
        except ValueError as error:
            raise Invalid("invalid_value", str(error)) from error
        if overflowed := np.argwhere(~np.isfinite(scores))[:1].tolist():
            raise Invalid(
                "invalid_value", f"Row {overflowed[0][0] + 1} overflows the kernel. Check its values."
            )
        return Outputs(self.svm.labels_from_scores(scores), scores, None)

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
