import numpy as np
import pytest

from tests.service.samples import csv_rows
from tests.service.server import ok
from tests.service.toolkit.samples import column, patients, post, upload


@pytest.fixture(scope="module")
def model(server, patient_data):
    return server.train(patient_data, task="novelty", target="state", params={"nu": 0.1})


def test_a_far_row_is_novel(server, model):
    assert (model["classes"], model["features"]) == ([-1, 1], ["marker", "luck"])
    assert "'state' was left out" in model["warnings"][0]
    answer = ok(server.predict(model, [[0.3, 0.5], [9, 0.5]]))
    assert answer["predictions"] == [1, -1]
    assert answer["scores"][0] > 0 > answer["scores"][1]
    rows = csv_rows(server.predict_file(model, "marker,luck\n0.3,0.5\n9,0.5\n"))
    assert [row["prediction"] for row in rows] == ["1", "-1"]


def test_the_metrics_count_the_flagged_rows(server, model):
    rows = csv_rows(server.get(f"/models/{model['id']}/validation"))
    metrics = model["metrics"]["validation"]
    assert metrics["novel_share"] == np.mean(column(rows, "prediction") == -1)
    assert sum(metrics["score_histogram"]["counts"]) == metrics["rows"] == 60
    assert (model["metrics"]["baseline"], model["metrics"]["importance"]) == (None, None)


def test_an_evaluation_needs_no_labels(server, model):
    fresh = patients(seed=1).drop(columns="state")
    assert ok(server.evaluate(model, upload(server, fresh)), 201)["novel_share"] == pytest.approx(
        0.1, abs=0.07
    )
    shifted = upload(server, fresh.assign(marker=fresh.marker + 10))
    assert ok(server.evaluate(model, shifted), 201)["novel_share"] == 1


def test_a_column_that_never_varied_still_counts(server):
    dataset = upload(server, patients().drop(columns="state").assign(alarms=0))
    model = server.train(dataset, task="novelty", params={"nu": 0.1})
    assert ok(server.predict(model, [[0.3, 0.5, 0], [0.3, 0.5, 5]]))["predictions"] == [1, -1]


def test_libsvm_labels_are_left_out(server):
    text = "".join(f"1 1:{row.marker} 2:{row.luck}\n" for row in patients().itertuples())
    model = server.train(server.dataset(text), task="novelty", params={"nu": 0.1})
    assert model["features"] == ["1", "2"]
    ordinary = {"1": 0.3, "2": 0.5}
    assert ok(server.predict(model, [ordinary, ordinary | {"7": 50}]))["predictions"] == [1, -1]


def test_the_stored_request_can_be_sent_again(server, model):
    assert server.model_of(ok(post(server, **model["request"]), 202))["metrics"] == model["metrics"]
