"""Exported files give the service's predictions in the programs that they are for."""

import io
import json
import re
import shutil
import subprocess
import zipfile

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from tests.service.samples import IRIS, SETOSA, customers
from tests.service.server import ok, refused

FLOWERS = pd.read_csv(io.StringIO(IRIS))
TWO_SPECIES = FLOWERS[FLOWERS.species != "setosa"]
PROBABLE = {"probability": True}
NUMERIC_MODELS = {
    "two classes": (TWO_SPECIES, {"target": "species", "params": PROBABLE}),
    "a threshold": (TWO_SPECIES, {"target": "species", "positive_class": "versicolor", "threshold": 0.9}),
    "many classes": (FLOWERS, {"target": "species", "params": PROBABLE}),
    "likeliest": (FLOWERS, {"target": "species", "params": {"decision": "probability", "kernel": "linear"}}),
    "regression": (FLOWERS.drop(columns="species"), {"target": "petal_width", "scale": "minmax"}),
    "poly": (
        FLOWERS.drop(columns="species"),
        {"target": "petal_width", "params": {"kernel": "poly", "coef0": 1}},
    ),
    "sigmoid": (TWO_SPECIES, {"target": "species", "params": {"kernel": "sigmoid", "gamma": 0.05}}),
    "novelty": (FLOWERS.drop(columns="species"), {"task": "novelty", "params": {"nu": 0.2}}),
}

needs_libsvm = pytest.mark.skipif(not shutil.which("svm-predict"), reason="runs LIBSVM's svm-predict")


@pytest.fixture(scope="module", params=NUMERIC_MODELS)
def numeric(request, server):
    """A model, some rows that it has not seen, and the service's answer for them."""
    frame, fields = NUMERIC_MODELS[request.param]
    model = server.train(server.dataset(frame.to_csv(index=False)), validation=0, **fields)
    rows = frame[model["features"]] + np.random.default_rng(0).normal(
        0, 0.2, (len(frame), len(model["features"]))
    )
    return model, rows, ok(server.predict(model, rows.to_numpy().tolist()))


def export(server, model, kind):
    return server.get(f"/models/{model['id']}/export", params={"format": kind})


def exported(server, model, kind):
    response = export(server, model, kind)
    assert response.status_code == 200, response.text
    return response.content


def upload(server, content, **fields):
    return server.post("/models", files={"file": ("model.pnpe", content)}, data=fields)


def assert_onnx_agrees(server, model, rows, answer):
    content = exported(server, model, "onnx")
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content)
    assert [each.name for each in session.get_inputs()] == model["features"]
    feed = {
        each.name: rows[[each.name]].to_numpy(float)
        if each.type == "tensor(double)"
        else rows[[each.name]].fillna("").astype(str).to_numpy(object)
        for each in session.get_inputs()
    }
    labels, *others = session.run(None, feed)
    assert labels.tolist() == pytest.approx(answer["predictions"], abs=1e-9)
    expected = [] if model["task"] == "regression" else [answer["scores"], answer["probabilities"]]
    for theirs, ours in zip(others, filter(None, expected), strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-8)


def as_json_rows(frame):
    return json.loads(frame.to_json(orient="records", date_format="iso", double_precision=15))


def as_libsvm_text(values, labels):
    cells = (" ".join(f"{i}:{value!r}" for i, value in enumerate(row, 1) if value) for row in values.tolist())
    return "".join(f"{label} {line}\n" for label, line in zip(labels, cells, strict=True))


def svm_predict(folder, model_text, rows, *options):
    """As the file's own notes say to."""
    (folder / "model").write_bytes(model_text)
    (folder / "rows").write_text(rows)
    [scale] = re.findall(r"^#   (sed .*)$", model_text.decode(), re.MULTILINE) or ["cp ROWS SCALED"]
    scale = scale.replace("THIS_FILE", "model").replace("ROWS", "rows")
    script = f"{scale}; svm-predict {' '.join(options)} SCALED model out"
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
    return np.loadtxt(folder / "out", skiprows=len(options), ndmin=2)


def test_onnxruntime_gives_the_services_answer(server, numeric):
    assert_onnx_agrees(server, *numeric)


def test_onnx_holds_the_preprocessing_of_every_kind_of_column(server):
    frame = customers(200).rename(columns={"visits": "label"})
    frame.loc[::9, "balance"], frame.loc[::11, "city"], frame.loc[3::50, "label"] = np.nan, None, -999
    dataset = server.dataset(frame.to_csv(index=False), missing=["-999"])
    model = server.train(dataset, target="churned", ignore=["comment"], params=PROBABLE)
    frame.loc[1:4, "city"], frame.loc[5, "joined"] = ["PARIS", "Oslo", "N/A", "zürich"], pd.NaT
    answer = ok(server.predict(model, as_json_rows(frame[model["features"]])))
    seconds = (frame.joined - pd.Timestamp(0)).dt.total_seconds()
    assert_onnx_agrees(server, model, frame.assign(joined=seconds), answer)


def test_onnx_on_penguins(server, real_data):
    path = real_data / "raw" / "penguins.csv"
    model = server.train(server.dataset(path.read_bytes()), target="species", params=PROBABLE)
    rows = pd.read_csv(path)[model["features"]]
    assert rows.isna().any().sum() >= 5
    assert_onnx_agrees(server, model, rows, ok(server.predict(model, as_json_rows(rows))))


@needs_libsvm
def test_svm_predict_gives_the_services_answer(server, numeric, tmp_path):
    model, rows, answer = numeric
    text = exported(server, model, "libsvm")
    lines = as_libsvm_text(rows.to_numpy(), [0] * len(rows))
    labels = {int(key): json.loads(own) for key, own in re.findall(r"#label (\S+) (.*)", text.decode())}
    predicted = svm_predict(tmp_path, text, lines, *(["-b 1"] if b"-b 1" in text else []))[:, 0]
    assert [labels.get(value, value) for value in predicted] == pytest.approx(answer["predictions"], abs=1e-4)
    if answer["probabilities"]:  # LIBSVM stops coupling at 0.005 / classes
        np.testing.assert_allclose(
            svm_predict(tmp_path, text, lines, "-b 1")[:, 1:], answer["probabilities"], atol=5e-3
        )


@needs_libsvm
def test_a_model_of_libsvm_text_takes_such_text_as_it_is(server, tmp_path):
    random = np.random.default_rng(0)
    values = random.uniform(-1, 1, (80, 6)).round(3) * (random.random((80, 6)) < 0.6)
    lines = as_libsvm_text(values, np.where(values.sum(axis=1) > 0, "+1", "-1"))
    model = server.train(server.dataset(lines, "rows.libsvm"))
    answer, text = ok(server.predict(model, values.tolist())), exported(server, model, "libsvm")
    assert b"#range" not in text
    assert svm_predict(tmp_path, text, lines)[:, 0].tolist() == list(map(int, answer["predictions"]))
    assert_onnx_agrees(server, model, pd.DataFrame(values, columns=model["features"]), answer)


def test_what_a_format_cannot_express_is_refused_by_name(server, churn_model):
    refused(export(server, churn_model, "onnx"), 422, "not_exportable", "'comment'")
    refused(export(server, churn_model, "libsvm"), 422, "not_exportable", "'city'")
    refused(export(server, churn_model, "pmml"), 422, "invalid_request", "format")


def test_a_model_survives_the_round_trip(server, numeric):
    model, rows, answer = numeric
    copy = ok(upload(server, exported(server, model, "pnpe")), 201)
    assert (copy["name"], copy["live"]) == (model["name"], False)
    assert "imported" in copy["warnings"][-1]
    for field in model.keys() - {"id", "version", "live", "created_at", "warnings"}:
        assert copy[field] == model[field], field
    assert ok(server.predict(copy, rows.to_numpy().tolist())) == answer | {"model_id": copy["id"]}


def test_an_imported_model_takes_a_name_and_can_be_retrained(server, iris, iris_model, churn_model):
    assert ok(upload(server, exported(server, iris_model, "pnpe"), name="brought in"), 201)["live"]
    assert ok(server.get("/predict", params={"model": "brought in", "x": "5.1,3.5,1.4,0.2"}))[
        "predictions"
    ] == ["setosa"]
    assert server.train(iris, from_model="brought in")["inherited_vectors"] > 0
    assert ok(upload(server, exported(server, churn_model, "pnpe")), 201)["columns"] == churn_model["columns"]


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
        ("report.json", setting(["request", "name"], "a/b")),
        ("report.json", setting(["metrics", "validation", "accuracy"], float("nan"))),
        ("support_keys", lambda data: data[8:]),
    ],
)
def test_a_damaged_model_is_refused(server, iris_model, member, change):
    refused(
        upload(server, rewritten(exported(server, iris_model, "pnpe"), member, change)), 422, "invalid_model"
    )
    assert ok(server.predict(iris_model, [SETOSA]))["predictions"] == ["setosa"]


def test_other_files_are_refused(server, iris_model):
    for content in (b"", IRIS.encode(), exported(server, iris_model, "onnx")):
        refused(upload(server, content), 422, "invalid_model", "format=pnpe")
    later = rewritten(exported(server, iris_model, "pnpe"), "manifest.json", setting(["version"], 99))
    refused(upload(server, later), 409, "model_too_new")
