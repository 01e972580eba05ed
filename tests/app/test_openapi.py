"""The OpenAPI document is true: others' tools drive a live server from it alone."""

import importlib
import io
import os
import subprocess
import sys
from pathlib import Path

from app.web.problems import MEDIA_TYPE
from tests.app.samples import IRIS, SETOSA
from tests.app.server import ok

TOOLS = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def run(command, folder):
    done = subprocess.run(command.split(), cwd=folder, env=TOOLS, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_operation_has_its_own_id_and_typed_errors(server):
    paths = ok(server.get("/openapi.json"))["paths"]
    operations = [operation for path in paths.values() for operation in path.values()]
    assert len({operation["operationId"] for operation in operations}) == len(operations)
    for operation in operations:
        is_v2 = operation["tags"] == ["inference"]
        media_type, name = ("application/json", "InferenceProblem") if is_v2 else (MEDIA_TYPE, "Problem")
        content = operation["responses"]["4XX"]["content"]
        assert {key: each["schema"] for key, each in content.items()} == {
            media_type: {"$ref": f"#/components/schemas/{name}"}
        }


def test_a_generated_client_trains_and_predicts(server, tmp_path, monkeypatch):
    (tmp_path / "api.json").write_bytes(server.get("/openapi.json").content)
    run("openapi-python-client generate --path api.json --meta none --fail-on-warning", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    package, models, types = (
        importlib.import_module(f"pnpe_client{part}") for part in ("", ".models", ".types")
    )
    client = package.Client(
        str(server.base_url), raise_on_unexpected_status=True, httpx_args={"trust_env": False}
    )

    def call(operation, *arguments, **options):
        return importlib.import_module(f"pnpe_client.api.{operation}").sync(
            *arguments, client=client, **options
        )

    with client:
        file = types.File(io.BytesIO(IRIS.encode()), "iris.csv")
        dataset = call("datasets.upload_dataset", body=models.Upload(file=file))
        request = models.TrainRequest(
            dataset_id=dataset.id,
            target="species",
            name="generated",
            validation=0.3,
            params=models.Params(c=10),
        )
        job = call("jobs.train", body=request, wait=600)
        assert call("models.get_model", job.model_id).metrics.validation.accuracy > 0.8
        answer = call("predictions.predict_rows", body=models.PredictRequest("generated", [SETOSA]))
        assert (
            answer.predictions == call("predictions.predict", model="generated", x=["5,3,1,0.2"]).predictions
        )
        assert answer.predictions == ["setosa"]
        heir = call("jobs.train", body=models.TrainRequest(from_model="generated"), wait=600)
        assert (heir.status, heir.request.validation) == ("succeeded", 0.3)
        problem = call("models.get_model", "none")
        assert (type(problem), problem.code) == (models.Problem, "model_not_found")
