"""What each earlier release wrote still opens, whole."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from tests.app.server import Server, ok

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
