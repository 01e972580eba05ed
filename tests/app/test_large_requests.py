"""Bodies and answers that are too large for the API's own process, and callers that hang up."""

import asyncio
import json
import socket
from contextlib import contextmanager

import httpx
import numpy as np
import psutil
import pytest
from starlette.exceptions import HTTPException

from app.settings import MEGABYTE
from app.web.guards import LimitBody
from benchmarks.processes import has_exited
from tests.app.samples import IRIS
from tests.app.server import ok, refused, until

JSON = {"Content-Type": "application/json"}
ROWS = np.random.default_rng(0).uniform(0, 7, (20_000, 4))  # 1.5 MB of JSON


def tensor(rows):
    return {"inputs": [{"name": "rows", "datatype": "FP64", "shape": rows.shape, "data": rows.tolist()}]}


def scratch_files(server, name="*"):
    return list((server.folder / "tmp").glob(f"pnpe-scratch-*/{name}"))


@contextmanager
def sent(server, request):
    """Sends a request, and hangs up on the way out."""
    head = [f"{request.method} {request.url.raw_path.decode()} HTTP/1.1"]
    head += [f"{name}: {value}" for name, value in request.headers.items()]
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall("\r\n".join([*head, "", ""]).encode() + request.read())
        yield


def test_a_large_body_gets_the_answer_of_a_small_one(server, iris_model):
    large, small = (ok(server.predict(iris_model, rows.tolist())) for rows in (ROWS, ROWS[-50:]))
    assert (large.keys(), len(large["scores"])) == (small.keys(), len(ROWS))
    assert large["predictions"][-50:] == small["predictions"]
    np.testing.assert_allclose(large["scores"][-50:], small["scores"], atol=1e-5)

    outputs = ok(server.post(f"/v2/models/{iris_model['id']}/infer", json=tensor(ROWS)))["outputs"]
    assert [(each["name"], each["shape"]) for each in outputs] == [
        ("predictions", [len(ROWS)]),
        ("scores", [len(ROWS), 3]),
    ]
    assert (outputs[0]["data"], outputs[1]["data"]) == (
        large["predictions"],
        np.ravel(large["scores"]).tolist(),
    )
    until(lambda: not scratch_files(server))


def test_a_small_request_may_have_a_large_answer(server):
    table = "x,y\n" + "".join(f"{row / 3:.2f},c{row // 3}\n" for row in range(3 * 21))
    model = server.train(server.dataset(table), target="y", validation=0, params={"C": 1})
    [one] = ok(server.predict(model, [[7]]))["scores"]
    by_get = server.get("/predict", params={"model": model["id"], "x": [7] * 10_000})
    for response in (by_get, server.predict(model, [[7]] * 10_000)):
        np.testing.assert_allclose(ok(response)["scores"], [one] * 10_000, atol=1e-4)


def test_a_large_body_is_refused_as_a_small_one_is(server, iris_model):
    rows = ROWS.tolist()
    refused(server.predict(iris_model, [*rows, [1]]), 422, "wrong_row_length", "Row 20001")
    refused(server.predict({"id": "nope"}, rows), 404, "model_not_found")
    refused(server.post("/predict", json={"rows": rows}), 422, "invalid_request", "`model` is required")
    for cut in (json.dumps({"rows": rows})[:-1], '{"rows": ['):
        refused(server.post("/predict", content=cut, headers=JSON), 422, "invalid_request", "not valid JSON")
    refused(server.post("/predict", content="{}"), 422, "invalid_request", "Content-Type")
    refused(server.post("/predict?model=iris", json={}), 422, "invalid_request", "no query")


def test_too_many_rows_are_refused_before_the_body_is_parsed(server, iris_model):
    """Neither body is valid JSON at its end."""
    rows = b"[1,2,3,4]," * 200_000
    bodies = {
        "/predict": b'{"rows": [' + rows,
        f"/v2/models/{iris_model['id']}/infer": b'{"inputs": [{"shape": [200000, 4], "data": [' + rows,
    }
    for path, body in bodies.items():
        refused(server.post(path, content=body, headers=JSON), 413, "too_large", "PNPE_MAX_PREDICT_ROWS")
    assert not scratch_files(server)


@pytest.mark.parametrize(
    ("method", "path", "megabytes"),
    [
        ("POST", "/train", 4),
        ("PUT", "/models/m/live", 4),
        ("POST", "/predict", 64),
        ("POST", "/v2/models/m/infer", 64),
    ],
)
def test_a_body_over_its_limit_is_refused(server, method, path, megabytes):
    response = server.request(method, path, content=b" " * (megabytes * MEGABYTE + 1), headers=JSON)
    refused(response, 413, "too_large", f"{megabytes} MB")


def test_the_bodies_in_hand_are_bounded_but_small_ones_are_served():
    async def main():
        release = asyncio.Event()

        async def hold(scope, receive, send):
            await receive()
            await release.wait()

        limited = LimitBody(hold, MEGABYTE)

        async def call(size):
            async def receive():
                return {"body": bytes(size)}

            await limited(
                {"type": "http", "method": "POST", "path": "/predict", "headers": []}, receive, None
            )

        held = [asyncio.create_task(call(size)) for size in [64 * MEGABYTE] * 4 + [1000]]
        await asyncio.sleep(0)
        with pytest.raises(HTTPException, match="429"):
            await call(2 * MEGABYTE)
        release.set()
        await asyncio.gather(*held)
        await call(64 * MEGABYTE)

    asyncio.run(main())


def test_scoring_stops_when_its_caller_hangs_up(server, iris_model):
    def hung_up():
        return server.metric("pnpe_http_requests_total", route="/models/{model}/predictions", status="499")

    before = hung_up()
    file = b"sepal_length,sepal_width,petal_length,petal_width\n" + b"5,3,1,0\n" * 300_000
    url = server.base_url.join(f"/models/{iris_model['id']}/predictions")
    with sent(server, httpx.Request("POST", url, files={"file": file})):
        [output] = until(lambda: scratch_files(server, "output"))
        children = psutil.Process(server.process.pid).children()
        [writer] = [each for each in children if str(output) in [file.path for file in each.open_files()]]
    until(lambda: has_exited(writer))
    assert (hung_up(), scratch_files(server)) == (before + 1, [])
    assert server.predict_file(iris_model, IRIS).status_code == 200
