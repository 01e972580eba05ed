"""Schemathesis finds no 500 and no answer outside the schema. FUZZ_EXAMPLES=300 makes a longer search."""

import json
import os
import subprocess
import sys

from tests.app.samples import IRIS, ROOT
from tests.app.server import Server, ok

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
MODELS = {
    "classes": {"target": "species", "params": {"probability": True}},
    "numbers": {"target": "petal_width"},
    "novelty": {"task": "novelty", "ignore": ["species"]},
}


def prepare(server):
    iris = server.dataset(IRIS)
    models = [server.train(iris, name=name, **request) for name, request in MODELS.items()]
    for model in models:
        ok(server.evaluate(model, iris), 201)
    jobs = [job["id"] for job in ok(server.get("/jobs"))["items"]]
    known = {"dataset": iris["id"], "models": models, "jobs": jobs}
    (server.folder / "known.json").write_text(json.dumps(known))
    (server.folder / "iris.csv").write_text(IRIS)
    (server.folder / "model.pnpe").write_bytes(server.get("/models/classes/export?format=pnpe").content)


def test_no_crash_and_no_answer_outside_the_schema(tmp_path):
    with Server(tmp_path) as server:
        prepare(server)
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.base_url}/openapi.json"),
            f"--checks={','.join(CHECKS)}",
            f"--max-examples={os.environ.get('FUZZ_EXAMPLES', 15)}",
            "--phases=examples,coverage,fuzzing",
            "--suppress-health-check=all",
            "--request-timeout=600",
            "--seed=0",
        ]
        environment = {**os.environ, "SCHEMATHESIS_HOOKS": "tests.app.fuzzing.hooks", "PYTHONPATH": str(ROOT)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        print(done.stdout, done.stderr)
        assert done.returncode == 0
        assert [line for line in server.logged() if line["level"] == "error"] == []
        for route in ("/predict", "/v2/models/{model}/infer", "/models/{model}", "/jobs/{job_id}/events"):
            assert server.metric("pnpe_http_requests_total", route=route, status="200") > 0, route
