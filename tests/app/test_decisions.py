"""Cuts and intervals over HTTP, and through the client."""

import csv
import io

import pandas as pd
import pytest

import pnpe
from tests.app.server import ok
from tests.pnpe.analysis.test_cuts import claims
from tests.pnpe.analysis.test_intervals import prices


@pytest.fixture
def client(server):
    with pnpe.Client(str(server.base_url)) as opened:
        yield opened


def scored(server, model, frame, **options):
    response = server.post(
        f"/models/{model}/predictions", files={"file": frame.to_csv(index=False)}, **options
    )
    return list(csv.DictReader(io.StringIO(response.text)))


@pytest.mark.database
def test_a_cut_is_tried_for_a_request_and_then_saved(server, client):
    frame = claims(400, labels=("=ok", "fraud"))
    first = client.train(frame, "y", name="cuts", positive_class="fraud", threshold={"top": 0.05})
    assert (first.cut.aim, first.request.threshold) == ("top", {"top": 0.05})
    tried = client.predict("cuts", frame, threshold=0.1)
    assert (tried == "fraud").mean() > 0.2 > (client.predict("cuts", frame) == "fraud").mean()
    for where in ("data", "params"):
        rows = scored(server, "cuts", frame, **{where: {"threshold": 0.1, "interval": 0.98}})
        assert [row["prediction"].lstrip("'") for row in rows] == tried.tolist()
        assert {"'=ok", "'=ok | fraud"} <= {row["interval"] for row in rows}

    saved = client.cut("cuts", 0.1)
    assert (saved.version, saved.live, saved.certificate) == (2, False, first.certificate)
    assert saved.metrics.validation.per_class[1].recall > first.metrics.validation.per_class[1].recall
    assert client.predict("cuts@2", frame).equals(tried)
    assert client.pull("cuts@2").predict(frame).equals(tried)
    assert client.cut("cuts@2", {"recall": 0.9}, promote=True).live
    assert client.model("cuts").cut.recall == pytest.approx(0.9, abs=0.04)
    assert server.post("/models/cuts/cuts", json={"threshold": 2}).status_code == 422


def test_ranges_are_the_same_by_every_way(server, client):
    frame = prices(200)
    client.train(frame, "y", name="ranges", recipe="plain")
    expected = client.pull("ranges").predict_interval(frame[:3], 0.8)
    for rows in (frame[:3], frame[:3].to_dict("records")):
        pd.testing.assert_frame_equal(client.predict_interval("ranges", rows, 0.8), expected)
    query = {"model": "ranges", "x": ",".join(map(str, frame.iloc[0, :3]))}
    assert "intervals" not in ok(server.get("/predict", params=query))
    [asked] = ok(server.get("/predict", params=query | {"interval": 0.8}))["intervals"]
    [row] = scored(server, "ranges", frame[:1], data={"interval": 0.8})
    assert asked == [float(row["interval_low"]), float(row["interval_high"])]
    assert asked == pytest.approx(expected.iloc[0].tolist())
    for wrong in ({"interval": 1}, {"interval": "nan"}, {"interval": 0.9999}, {"threshold": 0.5}):
        assert server.get("/predict", params=query | wrong).status_code == 422
