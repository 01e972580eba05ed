"""A trained model with all that prediction needs, and its file format."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.errors import Conflict, Invalid
from app.tabular.features import Features, IndexedFeatures, NamedFeatures
from app.tabular.labels import Label
from app.tabular.scaling import Scaling
from app.tabular.table import Matrix
from pnpe_core import SVC, dump_model, load_model

FILE_VERSION = 1


@dataclass(frozen=True)
class Classifier:
    """The SVM is trained on positions in `classes`, so that labels keep their type."""

    features: Features
    scaling: Scaling
    classes: list[Label]
    svc: SVC

    def predict(self, values: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The positions in `classes`, and the scores, for raw feature values."""
        try:
            scores = self.svc.decision_function(self.scaling.apply(values))
        except ValueError as error:
            raise Invalid("invalid_value", str(error)) from error
        if overflowed := np.argwhere(~np.isfinite(scores))[:1].tolist():
            raise Invalid(
                "invalid_value", f"Row {overflowed[0][0] + 1} overflows the kernel. Check its values."
            )
        return self.svc.labels_from_scores(scores), scores

    def to_bytes(self) -> bytes:
        """A zip of a JSON manifest, little-endian float64 arrays and the engine's model file."""
        manifest = {
            "format": "pnpe-pipeline",
            "version": FILE_VERSION,
            "task": "classification",
            "classes": self.classes,
            "features": (
                {"kind": "named", "names": self.features.names}
                if isinstance(self.features, NamedFeatures)
                else {
                    "kind": "indexed",
                    "start": self.features.indices.start,
                    "stop": self.features.indices.stop,
                }
            ),
            "scaling": {"unit_rows": self.scaling.unit_rows},
        }
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("manifest.json", json.dumps(manifest))
            archive.writestr("scaling/offset", self.scaling.offset.astype("<f8").tobytes())
            archive.writestr("scaling/divisor", self.scaling.divisor.astype("<f8").tobytes())
            archive.writestr("svm", dump_model(self.svc), zipfile.ZIP_STORED)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["version"] > FILE_VERSION:
                raise Conflict(
                    "model_too_new", "A later release of pnpe stored this model. Upgrade this service."
                )
            features = manifest["features"]
            return cls(
                NamedFeatures(features["names"])
                if features["kind"] == "named"
                else IndexedFeatures(range(features["start"], features["stop"])),
                Scaling(
                    np.frombuffer(archive.read("scaling/offset"), "<f8"),
                    np.frombuffer(archive.read("scaling/divisor"), "<f8"),
                    manifest["scaling"]["unit_rows"],
                ),
                manifest["classes"],
                load_model(archive.read("svm")),
            )
