"""What each earlier release wrote still opens, whole."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pnpe
from tests.app.server import Server, ok, refused
from tests.pnpe.helpers import refusal

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json.gz"))


def within(now, then):
    """`now` without the fields that have been added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: within(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(within, now, then))
    return now


def assert_predicts(server, model_id, rows, answer):
    now = ok(server.predict({"id": model_id}, rows))
    for got, was in zip(now["predictions"], answer["predictions"], strict=True):
        assert got == (pytest.approx(was, rel=1e-4) if isinstance(was, float) else was)
    assert now["warnings"] == answer["warnings"]
    for numbers in ("scores", "probabilities"):
        np.testing.assert_allclose(now[numbers] or [], answer[numbers] or [], rtol=1e-4, atol=1e-4)


def rows_for(name, expected):
    model_id = expected["answers"][f"/models/{name}"]["id"]
    [case] = [case for case in expected["predictions"] if case["answer"]["model_id"] == model_id]
    return case["rows"]


def assert_says_to_retrain(server, name, expected):
    """For each thing that 0.1.0 did not store, here and in Python. Retraining then gives it."""
    rows, dataset_id = rows_for(name, expected), ok(server.get(f"/models/{name}"))["request"]["dataset_id"]
    asks = [
        lambda model: server.post("/predict", json={"model": model, "rows": rows, "interval": 0.8}),
        lambda model: server.post("/predict", json={"model": model, "rows": rows, "explain": 2}),
        lambda model: server.post(f"/datasets/{dataset_id}/predictions?model={model}&interval=0.8"),
        lambda model: server.post(f"/datasets/{dataset_id}/predictions?model={model}&explain=1"),
        lambda model: server.get(f"/models/{model}/drift"),
        lambda model: server.post(f"/models/{model}/drift", json={"dataset_id": dataset_id}),
        lambda model: server.post(f"/models/{model}/cuts", json={"threshold": {"recall": 0.8}}),
    ]
    retrained = server.model_of(ok(server.post("/train", json={"from_model": name}), 202))
    for ask in asks:
        refused(ask(name), 409, "retrain_needed", "Retrain")
        assert ask(retrained["id"]).is_success
    ok(server.post("/predict", json={"model": name, "rows": rows, "threshold": 0.2}))  # which needs nothing


def test_a_file_of_the_first_release_says_to_retrain_for_what_it_lacks():
    model = pnpe.load(RELEASES[0] / "churn.pnpe")
    rows = pd.DataFrame([dict.fromkeys(model.features)])
    for ask in (
        model.predict_interval,
        model.explain,
        model.drift,
        lambda _: model.with_threshold({"top": 0.1}),
    ):
        with refusal("retrain_needed", "Retrain"):
            ask(rows)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_database_and_a_model_file_of_an_earlier_release(release, tmp_path):
    expected = json.loads(gzip.decompress((release / "expected.json.gz").read_bytes()))
    (tmp_path / "pnpe.sqlite").write_bytes(gzip.decompress((release / "pnpe.sqlite.gz").read_bytes()))
    with Server(tmp_path, database_url=f"sqlite:///{tmp_path}/pnpe.sqlite") as server:
        for path, answer in expected["answers"].items():
            for summary in answer.get("feature_summaries", ()):
                if not summary["used"]:  # no model keeps the values of a column that it does not use
                    summary.update(typical=None, levels=[], min=None, max=None)
            assert within(ok(server.get(path)), answer) == answer, path
        assert server.get("/models/iris/validation").text == expected["validation"]
        for case in expected["predictions"]:
            assert_predicts(server, case["answer"]["model_id"], **case)

        waiting = expected["waiting"]
        assert server.model_of(waiting)["name"] == "waiting"
        again = server.post("/train", json=waiting["request"], headers={"Idempotency-Key": "waiting"})
        assert ok(again, 202)["id"] == waiting["id"]
        assert server.model_of(ok(server.post("/train", json={"from_model": "iris"}), 202))["version"] == 3

        for file in release.glob("*.pnpe"):
            original = ok(server.get(f"/models/{file.stem}"))["id"]
            [case] = [case for case in expected["predictions"] if case["answer"]["model_id"] == original]
            imported = ok(server.post("/models", files={"file": file.read_bytes()}), 201)
            assert_predicts(server, imported["id"], **case)
        if release.name == "0.1.0":
            assert_says_to_retrain(server, "churn", expected)
