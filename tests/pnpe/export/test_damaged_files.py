import io
import json
import zipfile

import pytest

import pnpe
from tests.app.samples import IRIS
from tests.pnpe.helpers import refusal


def rewritten(content, member, change):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def setting(path, value):
    def change(data):
        place = whole = json.loads(data)
        for key in path[:-1]:
            place = place[key]
        place[path[-1]] = value
        return json.dumps(whole)

    return change


@pytest.mark.parametrize(
    ("member", "change"),
    [
        ("svm", lambda data: data[:-50]),
        ("manifest.json", lambda data: b"[" * 100_000),
        ("manifest.json", setting(["task"], "regression")),
        ("manifest.json", setting(["classes"], ["a", "b"])),
        ("manifest.json", setting(["inputs", "named_features"], ["a"])),
        ("manifest.json", setting(["inputs", "sparse"], {"kind": "indexed", "start": 1, "stop": 10**12})),
        ("manifest.json", setting(["pipeline", "encoders", 0, "flagged"], [0])),
        ("manifest.json", setting(["pipeline", "encoders", 0, "low"], [1.0])),
        ("manifest.json", setting(["pipeline", "encoders", 0, "scaling", "divisor"], [0.0] * 4)),
        ("report.json", setting(["metrics", "validation", "accuracy"], float("nan"))),
        ("support_keys", lambda data: data[8:]),
    ],
)
def test_a_damaged_model_is_refused(flower_model, member, change):
    with refusal("invalid_model"):
        pnpe.Model.from_bytes(rewritten(flower_model.export(), member, change))


def test_other_files_are_refused(flower_model):
    for content in (b"", IRIS.encode(), flower_model.export(format="onnx")):
        with refusal("invalid_model", "pnpe format"):
            pnpe.Model.from_bytes(content)
    with refusal("model_too_new"):
        pnpe.Model.from_bytes(rewritten(flower_model.export(), "manifest.json", setting(["version"], 99)))
