"""Lists, versions and deletion."""

import numpy as np
import pytest

from tests.app.samples import IRIS, SETOSA, as_csv
from tests.app.server import ok, refused

pytestmark = pytest.mark.database


def test_health_and_schema(server):
    assert ok(server.get("/health")) == {"status": "ok"}
    assert {"/datasets", "/train", "/predict"} <= ok(server.get("/openapi.json"))["paths"].keys()


def test_a_list_pages_from_newest_to_oldest(server):
    ids = [server.dataset(IRIS)["id"] for _ in range(3)]
    first = ok(server.get("/datasets", params={"limit": 2}))
    second = ok(server.get("/datasets", params={"limit": 1, "cursor": first["next_cursor"]}))
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    refused(server.get("/datasets?cursor=x"), 422, "invalid_request", "cursor")


@pytest.mark.parametrize("noun", ["dataset", "job", "model"])
def test_an_unknown_id_is_not_found(server, noun):
    refused(server.get(f"/{noun}s/nope"), 404, f"{noun}_not_found", "nope")
    refused(server.delete(f"/{noun}s/nope%00"), 404, f"{noun}_not_found")


def test_an_unknown_route_is_a_problem(server):
    refused(server.get("/nowhere"), 404, "route_not_found")
    refused(server.put("/train"), 405, "method_not_allowed")


def test_a_later_version_goes_live_only_when_told(server, iris):
    def live():
        return ok(server.get("/predict", params={"model": "lineage", "x": "5,3,1,0.2"}))["model_id"]

    first, second = (server.train(iris, target="species", name="lineage") for _ in range(2))
    assert (live(), second["version"], second["live"]) == (first["id"], 2, False)
    assert [each["version"] for each in ok(server.get("/models?name=lineage"))["items"]] == [2, 1]
    assert ok(server.get("/models/lineage@2"))["id"] == second["id"]
    ok(server.put("/models/lineage/live", json={"version": 2}))
    assert live() == second["id"]
    assert server.train(iris, target="species", name="lineage", promote=True)["id"] == live()
    refused(server.delete("/models/lineage"), 409, "model_is_live")

    server.train(iris, target="species", name="lineage", ignore=["sepal_width"])
    refused(server.put("/models/lineage/live", json={"version": 4}), 409, "features_differ", "force")
    assert ok(server.put("/models/lineage/live", json={"version": 4, "force": True}))["live"]


def test_a_model_outlives_its_dataset_and_job_until_it_is_deleted(server):
    dataset = server.dataset(IRIS)
    job = ok(server.submit(dataset, target="species", name="short-lived"), 202)
    model = server.model_of(job)
    for path in (f"/datasets/{dataset['id']}", f"/jobs/{job['id']}", f"/models/{model['id']}"):
        assert ok(server.predict(model, [SETOSA]))["predictions"] == ["setosa"]
        assert server.delete(path).status_code == 204
        assert server.get(path).status_code == 404
    refused(server.predict(model, [SETOSA]), 404, "model_not_found")


def test_lists_stay_small_however_wide_the_table(server, iris_model):
    wide = as_csv(np.random.default_rng(0).normal(size=(12, 1200)).round(2), [0, 1] * 6)
    dataset = server.dataset(wide.replace("x", "x" * 90))
    names = [column["name"] for column in dataset["columns"]]
    request = {"target": "y", "name": "wide", "ignore": names[30:-1], "validation": 0, "params": {"C": 1}}
    job = server.ended(ok(server.submit(dataset, **request), 202))
    newest = {}
    for kind, whole in {"datasets": dataset, "jobs": job, "models": server.model_of(job)}.items():
        response = server.get(f"/{kind}?limit=1")
        [newest[kind]] = ok(response)["items"]
        assert (newest[kind]["id"], newest[kind]["abridged"], whole["abridged"]) == (whole["id"], True, False)
        assert len(response.content) < 30_000
    assert (newest["datasets"]["columns"], newest["datasets"]["column_count"]) == (
        dataset["columns"][:20],
        1201,
    )
    assert (newest["models"]["feature_count"], newest["models"]["live"]) == (30, True)
    assert ok(server.get("/models?name=iris-fixture"))["items"] == [iris_model]
