"""A model of several targets, through every route that takes a model."""

import csv
import io

import pandas as pd
import pytest
from typer.testing import CliRunner

import pnpe
from pnpe.cli import cli
from tests.app.server import ok, refused
from tests.pnpe.orders import TARGETS, orders

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")

ORDERS, NEW = orders(), orders(40, seed=1)
ROWS = [[0.5, -1.0, "air"], [-0.2, 1.0, "road"]]


@pytest.fixture(scope="module")
def client(server):
    with pnpe.Client(str(server.base_url)) as connected:
        yield connected


@pytest.fixture(scope="module")
def model(client):
    return client.train(ORDERS, TARGETS, name="orders", progress=False)


def test_each_row_is_an_object_by_target(server, client, model):
    here = client.pull("orders")
    answer = ok(
        server.post("/predict", json={"model": "orders", "rows": ROWS, "explain": 1, "interval": 0.8})
    )
    assert answer["predictions"] == here.predict(ROWS).to_dict("records")
    assert answer["classes"] == {"late": ["no", "yes"], "size": ["large", "medium", "small"], "cost": []}
    assert list(answer["probabilities"][0]) == ["late", "size"]
    for field in ("scores", "explanations", "intervals"):
        assert [list(row) for row in answer[field]] == [TARGETS] * 2
    asked = ok(server.get("/predict", params={"model": "orders", "x": "0.5,-1,air"}))
    assert asked["predictions"] == answer["predictions"][:1]
    assert model.metrics.targets.cost == model.targets.cost.metrics == here.targets["cost"].metrics


def test_the_client_answers_as_the_model_does(client, model):
    here = pnpe.train(ORDERS, TARGETS)
    pushed = client.push(here, name="orders-pushed")
    for method in ("predict", "predict_proba", "decision_function", "explain", "predict_interval"):
        pd.testing.assert_frame_equal(getattr(client, method)(pushed.id, NEW), getattr(here, method)(NEW))
    assert client.predict(model.id, NEW).late.equals(here.predict(NEW).late)
    assert client.evaluate(pushed.id, NEW).targets == here.evaluate(NEW).targets
    assert list(client.evaluations(pushed.id)[0].targets) == TARGETS


def test_files_have_columns_by_target(server, client, model):
    text = "distance;weight;carrier\n0,5;-1,0;air\n;;\n-0,2;1,0;sea\n"
    rows = list(csv.DictReader(io.StringIO(server.predict_file(model, text, explain=1).text), delimiter=";"))
    [first, _] = ok(server.predict(model, ROWS))["predictions"]
    assert rows[0]["prediction.cost"] == str(first["cost"]).replace(".", ",")
    assert (rows[0]["prediction.size"], rows[1]["prediction.size"]) == (first["size"], "")
    assert {"probability_yes.late", "score_small.size"} < rows[0].keys()
    assert rows[2]["warnings"].count("carrier") == 1
    held_out = pd.read_csv(io.StringIO(client.validation("orders")))
    assert held_out["residual.cost"].abs().mean() == pytest.approx(model.metrics.targets.cost.validation.mae)


def test_open_inference_has_tensors_by_target(server, model):
    columns = zip(["distance", "weight", "carrier"], ["FP64", "FP64", "BYTES"], *ROWS, strict=True)
    inputs = [{"name": name, "datatype": kind, "shape": [2], "data": data} for name, kind, *data in columns]
    outputs = {
        each["name"]: each
        for each in ok(server.post("/v2/models/orders/infer", json={"inputs": inputs}))["outputs"]
    }
    assert list(outputs) == [each["name"] for each in ok(server.get("/v2/models/orders"))["outputs"]]
    for name in TARGETS:
        expected = [row[name] for row in ok(server.predict(model, ROWS))["predictions"]]
        assert outputs[f"predictions.{name}"]["data"] == expected
    assert outputs["probabilities.size"]["shape"] == [2, 3]


def test_other_formats_export_one_target(server, client, model):
    refused(server.get("/models/orders/export?format=onnx"), 422, "not_exportable", "`target`")
    refused(server.get("/models/orders/export?target=weight"), 422, "invalid_request", "'late'")
    alone = client.push(io.BytesIO(client.export("orders", target="cost")), name="orders-cost")
    assert client.predict(alone.id, NEW).tolist() == client.predict("orders", NEW).cost.tolist()


def test_a_new_version_keeps_the_targets_that_callers_read(server, client):
    first = client.train(ORDERS, TARGETS, name="orders-kept", params={"C": 2, "epsilon": 0.2}, threshold=0.4)
    job = client.submit(from_model="orders-kept", promote=True, params={"C": 3})
    second = client.wait(job)
    assert (second.live, second.request.by_target) == (True, first.request.by_target)
    assert all(each.params.C == 3 and each.inherited_vectors for each in second.targets.values())
    assert client.job(job.id).progress.target == {"name": "cost", "number": 3, "of": 3}
    for fewer in (["late", "cost"], "late"):
        request = {"from_model": "orders-kept", "target": fewer, "promote": True}
        refused(server.post("/train", json=request), 409, "predictions_differ", "targets differ")


def test_a_cut_is_saved_for_one_target(client, model):
    saved = client.cut(model.id, {"recall": 0.99}, target="late")
    assert saved.targets.late.cut.threshold < 0.5
    assert saved.metrics.targets.cost == model.metrics.targets.cost
    at_once = client.predict(model.id, NEW, threshold=saved.targets.late.cut.threshold)
    assert client.predict(saved.id, NEW).equals(at_once)
    again = client.submit(from_model=saved.id)
    assert again.request.by_target.late.threshold == {"recall": 0.99}
    client.cancel(again.id)


def test_drift_is_of_the_shared_columns_and_of_each_targets_predictions(client, model):
    moved = orders(300, seed=2).assign(distance=lambda rows: rows.distance + 3)
    drift = client.drift(model.id, moved)
    assert [each.name for each in drift.columns if each.drifted] == ["distance"]
    assert all(drift.targets[name].drifted for name in TARGETS)


def test_only_a_version_that_is_worse_for_no_target_goes_live(client):
    fields = {"name": "orders-judged", "recipe": "plain", "promote": "if_better", "test": orders(300, seed=3)}
    client.train(ORDERS, ["late", "cost"], ignore=["size"], params={"gamma": 30}, **fields)
    shuffled = ORDERS.assign(cost=ORDERS.cost.sample(frac=1, random_state=0).to_numpy())
    assert not client.train(shuffled, ["late", "cost"], ignore=["size"], **fields).live
    better = client.train(ORDERS, ["late", "cost"], ignore=["size"], **fields)
    assert (better.live, [each.target for each in better.comparison.scores]) == (True, ["late", "cost"])


def test_a_list_abridges_many_targets(client):
    flags = {f"over {place}": ORDERS.distance > place / 30 for place in range(22)}
    table = ORDERS[["distance", "weight"]].assign(**flags)
    client.train(table, list(flags), name="orders-many", params={"probability": True, "C": 1})
    [listed] = client.models("orders-many")
    assert (listed.abridged, len(listed.targets), listed.request.target) == (True, 20, list(flags))


def test_the_command_line(server, tmp_path):
    ORDERS.to_csv(file := tmp_path / "orders-cli.csv", index=False)

    def run(*arguments):
        environment = {"PNPE_URL": str(server.base_url), "PNPE_API_KEY": "", "no_proxy": "*"}
        done = CliRunner().invoke(cli, list(map(str, arguments)), env=environment, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    for text in (
        run("train", file, "--target", "late", "--target", "cost", "--ignore", "size", "--recipe", "plain"),
        run("evaluate", "orders-cli", file),
    ):
        lines = text.splitlines()
        assert any("late" in line and "accuracy" in line for line in lines)
        assert any("cost" in line and "R2" in line for line in lines)
    assert "prediction.late" in run("predict", "orders-cli", file)
    assert "2 targets" in run("models")
    run("export", "orders-cli", tmp_path / "cost.onnx", "--target", "cost")
    assert (tmp_path / "cost.onnx").stat().st_size
