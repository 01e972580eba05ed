"""Keys, foreign pages and limits."""

import pytest

from tests.service.samples import IRIS
from tests.service.server import Server, ok, refused

KEY, PREDICT_KEY = "first-secret", "second-secret"


def bearing(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    limits = {"max_upload_mb": 0.01, "max_queued_jobs": 2, "max_predict_rows": 3}
    with Server(
        tmp_path_factory.mktemp("guarded"), 0, api_key=KEY, predict_key=PREDICT_KEY, **limits
    ) as server:
        server.headers.update(bearing(KEY))
        yield server


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:8000", "[::1]:8000"])
def test_a_page_of_the_service_itself_needs_no_key(server, host):
    ok(server.get("/models", headers={"Host": host, "Origin": f"http://{host}"}))


@pytest.mark.parametrize("host", ["site.example", "127.0.0.1.site.example:8000", "localhost.example", ""])
def test_a_foreign_host_is_refused(server, host):
    refused(server.get("/models", headers={"Host": host}), 403, "foreign_host", "PNPE_ALLOWED_HOSTS")


@pytest.mark.parametrize("origin", ["https://site.example", "null", "http://127.0.0.1:1"])
def test_a_foreign_origin_is_refused(server, origin):
    answer = server.post("/datasets", files={"file": IRIS.encode()}, headers={"Origin": origin})
    refused(answer, 403, "foreign_origin")


@pytest.mark.parametrize("authorization", ["", "Bearer other", f"Basic {KEY}", f"Bearer {KEY}x"])
def test_a_missing_or_wrong_key_is_refused(guarded, authorization):
    headers = {"Authorization": authorization}
    for path in ("/models", "/predict", "/metrics", "/v2", "/consoles", "/nowhere"):
        answer = guarded.get(path, headers=headers)
        refused(answer, 401, "unauthorized")
        assert answer.headers["WWW-Authenticate"] == "Bearer"
    for path in ("/health", "/ready", "/openapi.json"):
        ok(guarded.get(path, headers=headers))


def test_the_second_key_only_predicts(guarded):
    headers = bearing(PREDICT_KEY)
    refused(guarded.get("/predict?model=none&x=1", headers=headers), 404, "model_not_found")
    for route in ("GET /datasets", "POST /train", "DELETE /models/predictions", "GET /models/m/export"):
        refused(guarded.request(*route.split(), headers=headers), 403, "predict_only")


def test_a_file_over_the_limit_is_refused(guarded):
    before = ok(guarded.get("/datasets"))
    for copies in (4, 100):
        refused(guarded.upload(IRIS * copies), 413, "too_large", "PNPE_MAX_UPLOAD_MB")
    assert ok(guarded.get("/datasets")) == before
    assert guarded.dataset(IRIS)["rows"] == 150
