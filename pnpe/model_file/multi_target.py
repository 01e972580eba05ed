"""The file of a model of several targets: a zip of each one's own file, and the report of the whole."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import TypeAlias

from pnpe.model_file.archive import VERSION, check_version, read_predictor, read_report
from pnpe.model_file.checks import check_servable, read_checked, refusing_damage, require
from pnpe.scoring.predictor import TablePredictor
from pnpe.tables.options import Limits
from pnpe.training.report import Report
from pnpe.training.specification import MAX_TARGETS

Predictors: TypeAlias = TablePredictor | dict[str, TablePredictor]

_FORMAT = "pnpe-targets"


def write(files: Mapping[str, bytes], report: Report) -> bytes:
    manifest = {"format": _FORMAT, "version": VERSION, "targets": list(files)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("targets.json", json.dumps(manifest))
        whole = report.model_dump_json(exclude={"targets": True, "metrics": {"targets"}})
        archive.writestr("report.json", whole, zipfile.ZIP_DEFLATED)
        for place, data in enumerate(files.values()):
            archive.writestr(f"targets/{place}.pnpe", data)
    return buffer.getvalue()


def _read_files(data: bytes) -> dict[str, bytes]:
    """Each target's own file. Empty for the file of one target."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "targets.json" not in archive.namelist():
            return {}
        manifest = json.loads(archive.read("targets.json"))
        check_version(manifest)
        names = manifest["targets"]
        require(0 < len(set(names)) == len(names) <= MAX_TARGETS, "its targets are not valid")
        return {name: archive.read(f"targets/{place}.pnpe") for place, name in enumerate(names)}


def read_any(data: bytes) -> Predictors:
    """Of a trusted file of either kind."""
    return {name: read_predictor(file) for name, file in _read_files(data).items()} or read_predictor(data)


def read_any_checked(data: bytes, limits: Limits) -> tuple[Predictors, Report]:
    """As `read_checked`, for a file of either kind."""
    with refusing_damage():
        limits.check_bytes(_unpacked_bytes(data))
        files = _read_files(data)
        limits.check_bytes(sum(map(_unpacked_bytes, files.values())))
    if not files:
        return read_checked(data, limits)
    members = {name: read_checked(file, limits) for name, file in files.items()}
    with refusing_damage():
        whole = read_report(data).with_targets({name: report for name, (_, report) in members.items()})
        require(whole.request.target == list(members), "its targets differ")
        for name, (model, report) in members.items():
            require(report.request.target == name, "its targets differ")
            require(model.schema.target and model.schema.target.name == name, "its targets differ")
            require(model.schema.features == whole.features, "its targets take different columns")
        check_servable(whole)
    return {name: model for name, (model, _) in members.items()}, whole


def _unpacked_bytes(data: bytes) -> int:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(member.file_size for member in archive.infolist())
