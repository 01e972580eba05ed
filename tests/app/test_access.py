"""Keys, foreign pages and limits."""

import gzip

import pytest
from typer.testing import CliRunner

from app.settings import Settings
from pnpe.cli import cli
from tests.app.samples import IRIS
from tests.app.server import Server, ok, refused, until

KEY, PREDICT_KEY = "first-secret", "second-secret"


def bearing(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    limits = {"max_upload_mb": 0.01, "max_queued_jobs": 2, "max_predict_rows": 3}
    limits |= {"max_rows": 200, "max_columns": 10, "max_cells": 1000, "max_cell_bytes": 50}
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


@pytest.mark.parametrize("path", ["/health", "/ready", "/v2/health/live", "/v2/health/ready"])
def test_a_probe_may_come_by_head_and_to_any_host(server, path):
    for host in ("192.0.2.7:8000", "pnpe.internal"):
        ok(server.get(path, headers={"Host": host}))
        answer = server.head(path, headers={"Host": host})
        assert (answer.status_code, answer.content) == (200, b"")


def test_metrics_may_be_scraped_by_address_but_nothing_else_is_served_so(server):
    for host in ("192.0.2.7:8000", "[2001:db8::7]:8000"):
        assert server.get("/metrics", headers={"Host": host}).status_code == 200
        refused(server.get("/models", headers={"Host": host}), 403, "foreign_host")
    refused(server.get("/metrics", headers={"Host": "192.0.2.7.site.example"}), 403, "foreign_host")


def test_allowed_hosts_may_be_written_with_their_ports():
    assert Settings(allowed_hosts="Pnpe.example:8000, [2001:db8::7]").allowed_hosts == [
        "pnpe.example",
        "[2001:db8::7]",
    ]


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
    reading = ("GET /datasets", "GET /models/m/export", "POST /datasets/d/predictions?model=m")
    for route in (*reading, "POST /train", "DELETE /models/predictions"):
        refused(guarded.request(*route.split(), headers=headers), 403, "predict_only")


def test_a_file_over_the_limit_is_refused(guarded):
    before = ok(guarded.get("/datasets"))
    for copies in (4, 100):
        refused(guarded.upload(IRIS * copies), 413, "too_large", "PNPE_MAX_UPLOAD_MB")
    assert ok(guarded.get("/datasets")) == before
    assert guarded.dataset(IRIS)["rows"] == 150


def test_each_limit_of_a_table_is_named_by_its_setting(guarded):
    too_much = {
        "PNPE_MAX_ROWS": "a,b\n" + "1,2\n" * 201,
        "PNPE_MAX_COLUMNS": "1,2,3,4,5,6,7,8,9,10,11\n" * 2,
        "PNPE_MAX_CELLS": "1,2,3,4,5,6,7,8,9,10\n" * 101,
        "PNPE_MAX_CELL_BYTES": "a,b\n1," + "x" * 51,
        "PNPE_MAX_UPLOAD_MB": gzip.compress(b"1,2\n" * 1_000_000),
    }
    for setting, content in too_much.items():
        refused(guarded.upload(content), 413, "too_large", setting)
    assert guarded.dataset("a,b\n" + "1,2\n" * 200)["rows"] == 200


def test_too_many_rows_are_refused(guarded):
    refused(guarded.predict({"id": "m"}, [[1]] * 4), 413, "too_large", "PNPE_MAX_PREDICT_ROWS")
    refused(guarded.get("/predict?model=m" + "&x=1" * 4), 413, "too_large", "PNPE_MAX_PREDICT_ROWS")


@pytest.mark.database
def test_a_full_queue_asks_for_patience(guarded):
    request = {"dataset_id": guarded.dataset(IRIS)["id"], "target": "species"}

    def submit(key):
        return guarded.post("/train", json=request, headers={"Idempotency-Key": key})

    first, _ = ok(submit("first"), 202), ok(submit("second"), 202)
    refused(third := submit("third"), 429, "queue_full", "PNPE_MAX_QUEUED_JOBS")
    assert int(third.headers["Retry-After"]) > 0
    assert guarded.metric("pnpe_queue_depth") == 2
    assert ok(submit("first"), 202)["id"] == first["id"]
    ok(guarded.post(f"/jobs/{first['id']}/cancel"))
    ok(submit("third"), 202)


def test_no_key_reaches_the_log(guarded):
    guarded.get(f"/models/{KEY}?key={KEY}", headers=bearing(PREDICT_KEY))
    guarded.get(f"/models/{KEY}?key={KEY}", headers={"X-Request-Id": "last"})
    until(lambda: any(line.get("request_id") == "last" for line in guarded.logged()))
    assert "secret" not in (guarded.folder / "log").read_text() + guarded.get("/metrics").text


@pytest.mark.parametrize(
    ("arguments", "environment", "advice"),
    [
        (["--host", "0.0.0.0"], {}, "PNPE_API_KEY"),
        (["--host", ""], {}, "PNPE_ALLOW_NO_KEY"),
        ([], {"PNPE_PREDICT_KEY": PREDICT_KEY}, "set PNPE_API_KEY too"),
        ([], {"PNPE_API_KEY": f"{KEY}\n"}, "PNPE_API_KEY: a key is one line"),
    ],
)
def test_unsafe_or_unusable_settings_stop_the_start(arguments, environment, advice):
    result = CliRunner().invoke(cli, ["serve", *arguments], env={"PNPE_API_KEY": None, **environment})
    assert result.exit_code == 2
    assert advice in result.output
    assert "secret" not in result.output
