"""Live traffic is counted on every route, by every API process, and the counts last."""

import logging

import numpy as np
import pytest
from sqlalchemy import exc, select

import pnpe
from app.drift import traffic
from app.drift.recorder import Recorder
from app.drift.tables import TrafficRow
from app.processes.orders import Receipt
from pnpe.analysis.drift.monitor import DriftMonitor, countable
from tests.app.server import ok, refused, until
from tests.pnpe.samples import houses

pytestmark = pytest.mark.database


def drifted(report):
    return [column["name"] for column in report["columns"] if column["drifted"]]


def train(server, name):
    return server.train(
        server.dataset(houses().to_csv(index=False)), target="price", name=name, params={"C": 1}
    )


def test_a_dataset_needs_no_labels_and_is_no_traffic(server):
    model, rows = train(server, "drift-dataset"), houses(seed=1).drop(columns="price").eval("area = 3 * area")
    client = pnpe.Client(str(server.base_url))
    report = client.drift("drift-dataset", rows)
    assert (drifted(report), report.predictions.drifted) == (["area"], True)
    assert report == client.pull("drift-dataset").drift(rows) | {"model_id": model["id"]}
    assert client.drift("drift-dataset").rows == 0
    lacking = {"dataset_id": server.dataset(rows.drop(columns="luck").to_csv(index=False))["id"]}
    refused(server.post("/models/drift-dataset/drift", json=lacking), 422, "missing_column", "luck")
    refused(server.get("/models/drift-dataset/drift?hours=721"), 422, "invalid_request", "hours")


def test_every_route_that_predicts_is_counted_and_deleting_takes_the_counts(server):
    model, rows = train(server, "drift-routes"), houses(30, 1).drop(columns="price").eval("area = 3 * area")
    text, listed = rows.to_csv(index=False), rows.to_dict("records")
    tensors = [
        {
            "name": name,
            "shape": [30],
            "datatype": "BYTES" if name == "district" else "FP64",
            "data": list(values),
        }
        for name, values in rows.items()
    ]
    padded = [row | {"padding": "x" * 40_000} for row in listed]  # a body for the pool
    answers = [
        *(server.get("/predict", params={"model": "drift-routes", "x": line}) for line in text.split()[1:]),
        server.predict(model, listed),
        server.predict(model, padded),
        server.predict_file(model, text),
        server.post(f"/datasets/{server.dataset(text)['id']}/predictions?model=drift-routes"),
        server.post("/v2/models/drift-routes/infer", json={"inputs": tensors}),
    ]
    assert {answer.status_code for answer in answers} == {200}
    refused(server.predict(model, [*listed, {}]), 422, "missing_column")
    report = ok(server.get("/models/drift-routes/drift"))
    assert (report["rows"], drifted(report)[0], report["predictions"]["drifted"]) == (180, "area", True)

    labels = {"model": "drift-routes", "version": "1"}
    assert server.metric("pnpe_drift_rows", **labels) == 180
    assert (
        server.metric("pnpe_drift_column_distance", column="area", **labels)
        == report["columns"][0]["distance"]
    )
    server.predict(model, listed)
    assert server.delete("/models/drift-routes").status_code == 204
    assert server.metric("pnpe_drift_rows", **labels) == 0
    with server.database() as database, database.transaction() as session:
        assert not session.scalars(select(TrafficRow).where(TrafficRow.model_id == model["id"])).all()


def test_processes_add_up_in_the_database_through_an_outage_and_old_hours_go(server, monkeypatch, caplog):
    model = train(server, "drift-shared")
    pulled = pnpe.Client(str(server.base_url)).pull("drift-shared")
    counts = DriftMonitor(pulled.predictors).count([countable({"": pulled.answer_table(houses(10))[1]})])

    def rows(hours=24):
        return ok(server.get("/models/drift-shared/drift", params={"hours": hours}))["rows"]

    def unreachable(*_):
        raise exc.OperationalError("", None, OSError())

    server.predict(model, [[100, "north", 0.5]])
    with server.database() as database:
        until(lambda: traffic.total(database, model["id"], traffic.hour_of(1), len(counts)).any())  # unasked
        for hours_ago in (30, 800):
            traffic.add(database, model["id"], traffic.hour_of(hours_ago), counts)
        others = [Recorder(database) for _ in range(3)]
        with monkeypatch.context() as patch:
            patch.setattr(traffic, "add", unreachable)
            for recorder in others:
                for model_id in ("mdl_deleted", model["id"]):
                    recorder.receive(Receipt(id=model_id, counts=counts.tolist()))
                recorder.flush()
        for recorder in others:
            recorder.close()
        kept = traffic.total(database, model["id"], traffic.hour_of(9999), len(counts))
    assert (rows(), rows(48)) == (31, 41)
    assert np.sum(kept) * 10 == np.sum(counts) * 41
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
