"""Models on their way out of the service, and back in."""

import pytest

import pnpe
from tests.app.samples import IRIS, SETOSA
from tests.app.server import ok, refused
from tests.pnpe.export.test_damaged_files import rewritten, setting


def export(server, model, kind):
    return server.get(f"/models/{model['id']}/export", params={"format": kind})


def exported(server, model, kind="pnpe"):
    response = export(server, model, kind)
    assert response.status_code == 200, response.text
    return response.content


def upload(server, content, **fields):
    return server.post("/models", files={"file": ("model.pnpe", content)}, data=fields)


def test_the_exports_are_the_librarys(server, iris_model):
    model = pnpe.Model.from_bytes(exported(server, iris_model))
    for kind in ("onnx", "libsvm"):
        assert exported(server, iris_model, kind) == model.export(format=kind)


def test_what_a_format_cannot_express_is_refused_by_name(server, churn_model):
    refused(export(server, churn_model, "onnx"), 422, "not_exportable", "'comment'")
    refused(export(server, churn_model, "pmml"), 422, "invalid_request", "format")


def test_a_model_survives_the_round_trip(server, iris):
    model = server.train(iris, target="species", params={"probability": True})
    copy = ok(upload(server, exported(server, model)), 201)
    assert (copy["name"], copy["live"]) == (model["name"], False)
    assert "imported" in copy["warnings"][-1]
    for field in model.keys() - {"id", "version", "live", "created_at", "warnings"}:
        assert copy[field] == model[field], field
    assert ok(server.predict(copy, [SETOSA])) == ok(server.predict(model, [SETOSA])) | {
        "model_id": copy["id"]
    }


@pytest.mark.database
def test_an_imported_model_takes_a_name_and_can_be_retrained(server, iris, iris_model, churn_model):
    assert ok(upload(server, exported(server, iris_model), name="brought in"), 201)["live"]
    answer = ok(server.get("/predict", params={"model": "brought in", "x": "5.1,3.5,1.4,0.2"}))
    assert answer["predictions"] == ["setosa"]
    assert server.train(iris, from_model="brought in")["inherited_vectors"] > 0
    assert ok(upload(server, exported(server, churn_model)), 201)["columns"] == churn_model["columns"]


def test_damaged_and_other_files_are_refused(server, iris_model):
    content = exported(server, iris_model)
    misnamed = rewritten(content, "report.json", setting(["request", "name"], "a/b"))
    assert ok(upload(server, misnamed), 201)["name"] == "model"  # in Python a model may have any name
    for other in (rewritten(content, "svm", lambda data: data[:-50]), b"", IRIS.encode()):
        refused(upload(server, other), 422, "invalid_model")
    refused(
        upload(server, rewritten(content, "manifest.json", setting(["version"], 99))), 409, "model_too_new"
    )
    assert ok(server.predict(iris_model, [SETOSA]))["predictions"] == ["setosa"]
