"""Exported files give the model's predictions in the programs that they are for."""

import io
import json
import re
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import pnpe
from tests.app.samples import IRIS, customers
from tests.pnpe.helpers import refusal, score_rows, table, train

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
    "a basis": (TWO_SPECIES, {"target": "species", "params": PROBABLE | {"max_vectors": 6}}),
    "a shared basis": (FLOWERS, {"target": "species", "params": PROBABLE | {"max_vectors": 9}}),
    "novelty": (FLOWERS.drop(columns="species"), {"task": "novelty", "params": {"nu": 0.2}}),
}

needs_libsvm = pytest.mark.skipif(not shutil.which("svm-predict"), reason="runs LIBSVM's svm-predict")


@pytest.fixture(scope="module", params=NUMERIC_MODELS)
def numeric(request):
    """A model, and some rows that it has not seen."""
    frame, fields = NUMERIC_MODELS[request.param]
    model = train(frame.reset_index(drop=True), validation=0, **fields)
    rows = frame[model.features]
    return model, rows + np.random.default_rng(0).normal(0, 0.2, rows.shape)


def answer(model, rows):
    """Its labels, scores and probabilities for a request's rows."""
    rows = json.loads(rows.to_json(orient="records", date_format="iso", double_precision=15))
    predicted, scores, probabilities = score_rows(model, rows)[0]
    return model.predictor.manifest.in_own_terms(predicted), scores, probabilities


def assert_onnx_agrees(model, rows, inputs=None):
    """`inputs` are the rows as the graph takes them, if that is otherwise."""
    content, inputs = model.export(format="onnx"), rows if inputs is None else inputs
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content)
    assert [each.name for each in session.get_inputs()] == model.features
    feed = {
        each.name: inputs[[each.name]].to_numpy(float)
        if each.type == "tensor(double)"
        else inputs[[each.name]].fillna("").astype(str).to_numpy(object)
        for each in session.get_inputs()
    }
    labels, *others = session.run(None, feed)
    predictions, *outputs = answer(model, rows)
    assert labels.tolist() == pytest.approx(predictions, abs=1e-9)
    expected = [] if model.task == "regression" else [each for each in outputs if each is not None]
    for theirs, ours in zip(others, expected, strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-8)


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


def test_onnxruntime_gives_the_models_answer(numeric):
    assert_onnx_agrees(*numeric)


def test_onnx_holds_the_preprocessing_of_every_kind_of_column():
    frame = customers(200).rename(columns={"visits": "label"})
    frame.loc[::9, "balance"], frame.loc[::11, "city"], frame.loc[3::50, "label"] = np.nan, None, -999
    data = table(frame.to_csv(index=False), missing=["-999"])
    model = train(data, target="churned", ignore=["comment"], params=PROBABLE)
    frame.loc[1:4, "city"], frame.loc[5, "joined"] = ["PARIS", "Oslo", "N/A", "zürich"], pd.NaT
    seconds = (frame.joined - pd.Timestamp(0)).dt.total_seconds()
    assert_onnx_agrees(model, frame[model.features], frame.assign(joined=seconds))


def test_onnx_on_penguins(real_data):
    path = real_data / "raw" / "penguins.csv"
    model = train(path, target="species", params=PROBABLE)
    rows = pd.read_csv(path)[model.features]
    assert rows.isna().any().sum() >= 5
    assert_onnx_agrees(model, rows)


@needs_libsvm
def test_svm_predict_gives_the_models_answer(numeric, tmp_path):
    model, rows = numeric
    text, (predictions, _, probabilities) = model.export(format="libsvm"), answer(model, rows)
    lines = as_libsvm_text(rows.to_numpy(), [0] * len(rows))
    labels = {int(key): json.loads(own) for key, own in re.findall(r"#label (\S+) (.*)", text.decode())}
    predicted = svm_predict(tmp_path, text, lines, *(["-b 1"] if b"-b 1" in text else []))[:, 0]
    assert [labels.get(value, value) for value in predicted] == pytest.approx(predictions, abs=1e-4)
    if probabilities is not None:  # LIBSVM stops coupling at 0.005 / classes
        np.testing.assert_allclose(
            svm_predict(tmp_path, text, lines, "-b 1")[:, 1:], probabilities, atol=5e-3
        )


@needs_libsvm
def test_a_model_of_libsvm_text_takes_such_text_as_it_is(tmp_path):
    random = np.random.default_rng(0)
    values = random.uniform(-1, 1, (80, 6)).round(3) * (random.random((80, 6)) < 0.6)
    lines = as_libsvm_text(values, np.where(values.sum(axis=1) > 0, "+1", "-1"))
    model = train(lines)
    text = model.export(format="libsvm")
    assert b"#range" not in text
    assert svm_predict(tmp_path, text, lines)[:, 0].tolist() == list(map(int, model.predict(values)))
    assert_onnx_agrees(model, pd.DataFrame(values, columns=model.features))


def test_what_a_format_cannot_express_is_refused_by_name(customer_model):
    for kind, code, word in (
        ("onnx", "not_exportable", "'comment'"),
        ("libsvm", "not_exportable", "'city'"),
        ("pmml", "invalid_request", "format"),
    ):
        with refusal(code, word):
            customer_model.export(format=kind)


def test_a_model_survives_the_round_trip(numeric):
    model, rows = numeric
    copy = pnpe.Model.from_bytes(model.export())
    assert copy.describe() == model.describe()
    np.testing.assert_equal(answer(copy, rows), answer(model, rows))
