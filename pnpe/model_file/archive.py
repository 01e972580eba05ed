"""A zip of JSON and plain arrays. Nothing in it is run or unpickled."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from pnpe.errors import Conflict
from pnpe.model_file.parts import PARTS
from pnpe.scoring.predictor import Manifest, TablePredictor
from pnpe.training.report import Report
from pnpe_core import dump_model, load_model

VERSION = 3


def write(predictor: TablePredictor, report: Report) -> bytes:
    manifest = {"format": "pnpe-pipeline", "version": VERSION, **predictor.manifest.model_dump()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest), zipfile.ZIP_DEFLATED)
        archive.writestr("report.json", report.model_dump_json(), zipfile.ZIP_DEFLATED)
        archive.writestr("row_digests", predictor.trained_on.astype("<u8").tobytes())
        if predictor.support_keys is not None:
            archive.writestr("support_keys", predictor.support_keys.astype("<u8").tobytes())
        archive.writestr("svm", dump_model(predictor.svm))
        for part in predictor.parts.values():
            archive.writestr(part.member, part.model_dump_json(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def check_version(manifest: dict[str, Any]) -> None:
    if manifest["version"] > VERSION:
        raise Conflict("model_too_new", "A later release of pnpe wrote this model. Upgrade pnpe.")


def read_predictor(data: bytes) -> TablePredictor:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        check_version(manifest)
        has_keys = "support_keys" in archive.namelist()  # version 1 has none
        return TablePredictor(
            Manifest.model_validate(manifest),
            load_model(archive.read("svm")),
            np.frombuffer(archive.read("row_digests"), "<u8"),
            np.frombuffer(archive.read("support_keys"), "<u8") if has_keys else None,
            {
                kind: kind.model_validate_json(archive.read(kind.member))
                for kind in PARTS
                if kind.member in archive.namelist()
            },
        )


def read_report(data: bytes) -> Report:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return Report.model_validate_json(archive.read("report.json"))
