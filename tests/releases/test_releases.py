"""What each earlier release wrote still opens, whole."""

import gzip
import json
from pathlib import Path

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


def roughly(then):
    """Equal to JSON that differs from this only by the rounding of another processor."""
    if isinstance(then, dict):
        return {name: roughly(value) for name, value in then.items()}
    if isinstance(then, list):
        return list(map(roughly, then))
    return pytest.approx(then, rel=1e-4, abs=1e-4) if isinstance(then, float) else then


def assert_predicts(server, model_id, rows, answer):
    now = ok(server.predict({"id": model_id}, rows))
    for field in ("predictions", "warnings", "scores", "probabilities"):
        assert now[field] == roughly(answer[field]), field


def assert_says_to_retrain(server, model_id, rows):
    """For each thing that 0.1.0 did not store. Retraining then gives it."""
    earlier = ok(server.get(f"/models/{model_id}"))
    dataset_id = earlier["request"]["dataset_id"]
    options = [{"explain": 2}] + [{"interval": 0.8}] * (earlier["task"] != "novelty")

    def answers(model):
        for asked in options:
            yield server.post("/predict", json={"model": model, "rows": rows, **asked})
            yield server.post(f"/datasets/{dataset_id}/predictions", params={"model": model, **asked})
        yield server.get(f"/models/{model}/drift")
        yield server.post(f"/models/{model}/drift", json={"dataset_id": dataset_id})

    for answer in answers(model_id):
        refused(answer, 409, "retrain_needed", "Retrain")
    retrained = server.model_of(ok(server.post("/train", json={"from_model": model_id}), 202))
    assert [answer.text for answer in answers(retrained["id"]) if not answer.is_success] == []


def test_a_file_of_the_first_release_says_to_retrain_for_what_it_lacks():
    model = pnpe.load(RELEASES[0] / "churn.pnpe")
    rows = pd.DataFrame([dict.fromkeys(model.features)])
    for ask in (model.predict_interval, model.explain, model.drift):
        with refusal("retrain_needed", "Retrain"):
            ask(rows)
    for ask in (model.with_threshold, lambda cut: model.predict(rows, threshold=cut)):
        with refusal("no_probabilities", "Retrain"):
            ask(0.2)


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
        for case in expected.get("decisions", ()):
            now = ok(server.post("/predict", json=case["request"]))
            assert within(now, case["answer"]) == roughly(case["answer"])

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
            for case in expected["predictions"][2:]:  # one of each kind
                assert_says_to_retrain(server, case["answer"]["model_id"], case["rows"])
            cut = server.post("/models/churn/cuts", json={"threshold": {"recall": 0.8}})
            refused(cut, 422, "no_probabilities", "Retrain")
