"""Metrics, logs and the cache of loaded models."""

import asyncio

import pytest

from app.predictions.cache import ModelCache
from app.settings import MEGABYTE, Settings
from tests.app.server import ok, until

pytestmark = pytest.mark.database


def test_metrics_count_requests_and_fits(server, iris):
    def figures():
        return (
            server.metric("pnpe_http_requests_total", route="/models/{model}", method="GET", status="404"),
            server.metric("pnpe_http_request_seconds_count", route="/train"),
            server.metric("pnpe_fit_seconds_count"),
        )

    before = figures()
    server.get("/models/none")
    job = ok(server.submit(iris, target="species", wait=600), 202)
    assert server.delete(f"/jobs/{job['id']}").status_code == 204
    assert figures() == tuple(count + 1 for count in before)
    assert server.metric("pnpe_fit_seconds_sum") > 0
    assert server.metric("pnpe_trainers") == server.metric("pnpe_database_up") == 1


def test_the_log_leads_from_a_request_to_its_job_and_model(server, iris):
    request = {"dataset_id": iris["id"], "target": "species"}
    answer = server.post("/train?wait=600", json=request, headers={"X-Request-Id": "mine"})
    job = ok(answer, 202)
    assert answer.headers["X-Request-Id"] == "mine"

    def lines_with(**fields):
        return [line for line in server.logged() if fields.items() <= line.items()]

    assert lines_with(request_id="mine", job_id=job["id"])
    until(lambda: lines_with(request_id="mine", route="/train", status=202))
    until(lambda: lines_with(job_id=job["id"], model_id=job["model_id"]))
    assert server.get("/health", headers={"X-Request-Id": '"odd" id'}).headers["X-Request-Id"].isalnum()


def test_the_cache_of_models_is_bounded(server, iris):
    first, second, third = (server.train(iris, target="species")["id"] for _ in range(3))

    async def load_all(cache):
        loaded = [await cache.get(model_id) for model_id in (first, second, third)]
        assert 2 * MEGABYTE < cache.size <= 2.5 * MEGABYTE
        assert await cache.get(third) is loaded[2]
        again, at_once = await asyncio.gather(cache.get(first), cache.get(first))
        assert again is at_once is not loaded[0]

    with server.database() as database:
        asyncio.run(load_all(ModelCache(database, Settings(cache_mb=2.5))))
