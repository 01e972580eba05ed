"""A trained model with all that prediction needs, and its file format."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from app.errors import Conflict, Invalid
from app.features.inputs import Inputs
from app.features.labels import Label
from app.features.pipeline import Pipeline
from app.features.schema import Schema
from pnpe_core import SVC, dump_model, load_model

FILE_VERSION = 1
_BATCH_ROWS = 20_000


class Manifest(BaseModel):
    format: Literal["pnpe-pipeline"] = "pnpe-pipeline"
    version: int = FILE_VERSION
    task: Literal["classification"] = "classification"
    inputs: Schema
    pipeline: Pipeline
    classes: list[Label]
    spellings: list[str]  # of the classes, as the training file had them


@dataclass(frozen=True)
class TrainedModel:
    """The SVM is trained on positions in the manifest's `classes`, so that labels keep their type."""

    manifest: Manifest
    svc: SVC
    trained_on: np.ndarray  # the digests of the training rows

    @property
    def schema(self) -> Schema:
        return self.manifest.inputs

    def predict(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The positions in `classes`, and the scores."""
        batches = np.array_split(np.arange(inputs.rows), inputs.rows // _BATCH_ROWS + 1)
        try:
            with np.errstate(over="ignore"):
                encoded = (self.manifest.pipeline.encode(inputs[rows]) for rows in batches)
                scores = np.concatenate([self.svc.decision_function(matrix) for matrix in encoded])
        except ValueError as error:
            raise Invalid("invalid_value", str(error)) from error
        if overflowed := np.argwhere(~np.isfinite(scores))[:1].tolist():
            raise Invalid(
                "invalid_value", f"Row {overflowed[0][0] + 1} overflows the kernel. Check its values."
            )
        return self.svc.labels_from_scores(scores), scores

    def to_bytes(self) -> bytes:
        """A zip of the manifest as JSON, the digests in little-endian order, and the engine's model file."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("manifest.json", self.manifest.model_dump_json(), zipfile.ZIP_DEFLATED)
            archive.writestr("row_digests", self.trained_on.astype("<u8").tobytes())
            archive.writestr("svm", dump_model(self.svc))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["version"] > FILE_VERSION:
                raise Conflict(
                    "model_too_new", "A later release of pnpe stored this model. Upgrade this service."
                )
            return cls(
                Manifest.model_validate(manifest),
                load_model(archive.read("svm")),
                np.frombuffer(archive.read("row_digests"), "<u8"),
            )
