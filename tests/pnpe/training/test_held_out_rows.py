"""Splits, held-out rows and evaluations."""

import numpy as np
import pandas as pd
import pytest

from tests.service.samples import IRIS, csv_rows, customers, two_clusters
from tests.service.server import ok, refused


def held_out(server, frame, **request):
    model = server.train(server.dataset(frame.to_csv(index=False)), **request)
    rows = csv_rows(server.get(f"/models/{model['id']}/validation"))
    mask = frame.index.isin([int(row["row"]) - 1 for row in rows])
    return frame[mask], frame[~mask], model


def test_the_validation_rows_are_those_behind_the_metrics(server, churn_model):
    rows = csv_rows(server.get(f"/models/{churn_model['id']}/validation"))
    metrics = churn_model["metrics"]["validation"]
    right = [row["prediction"] == row["churned"] for row in rows]
    assert (len(rows), np.mean(right)) == (metrics["rows"], metrics["accuracy"])
    assert [row["correct"] == "true" for row in rows] == right
    assert [row["comment"] for row in rows] == [customers().comment[int(row["row"]) - 1] for row in rows]


def test_without_held_out_rows_there_are_none_to_show(server, iris):
    model = server.train(iris, target="species", validation=0)
    refused(server.get(f"/models/{model['id']}/validation"), 404, "no_validation")


def test_rows_that_differ_only_in_their_id_stay_on_one_side(server):
    table = pd.concat([customers(40)] * 3, ignore_index=True).assign(**{"customer id": range(120)})
    scored, trained, _ = held_out(server, table, target="churned")
    assert len(scored) == 24
    assert set(scored.balance).isdisjoint(trained.balance)


def test_a_split_by_time_holds_out_the_latest_rows(server):
    scored, trained, _ = held_out(server, customers(), target="churned", split={"time": "joined"})
    assert len(scored) == 16
    assert scored.joined.min() > trained.joined.max()


def test_a_class_that_appears_only_later_counts_as_wrong(server):
    table = pd.DataFrame({"t": np.arange(50) / 2, "x": [0, 9] * 25, "y": ["a", "b"] * 20 + ["new"] * 10})
    _, _, model = held_out(server, table, target="y", split={"time": "t"})
    assert (model["classes"], model["metrics"]["validation"]["accuracy"]) == (["a", "b", "new"], 0)
    assert any("'new'" in warning and "held out" in warning for warning in model["warnings"])


@pytest.mark.parametrize("groups", [3, 20])
def test_a_split_by_group_keeps_groups_whole(server, groups):
    table = customers().assign(branch=[f"b{row % groups}" for row in range(80)])
    scored, trained, _ = held_out(
        server, table, target="churned", split={"group": "branch"}, ignore=["branch"]
    )
    assert 12 <= len(scored) <= 28
    assert set(scored.branch).isdisjoint(trained.branch)


@pytest.mark.parametrize(
    ("request_", "word"),
    [
        ({"split": {"time": "city"}}, "dates or numbers"),
        ({"split": {"group": "town"}}, "town"),
        ({"split": {"group": "churned"}}, "target"),
        ({"split": {}}, "either"),
        ({"split": {"time": "joined"}, "validation": 0}, "validation"),
    ],
)
def test_a_bad_split_is_refused(server, churn_model, request_, word):
    dataset = {"id": churn_model["request"]["dataset_id"]}
    assert word in ok(server.submit(dataset, target="churned", **request_), 422)["detail"]


def test_an_evaluation_is_stored_and_warns_of_training_rows(server):
    model = server.train(server.dataset(two_clusters("a", "b")), target="y")
    fresh = ok(server.evaluate(model, server.dataset("y,x\na,0.5\nb,9\nb,1\na,2\n")), 201)
    assert (fresh["accuracy"], fresh["confusion_matrix"], fresh["warnings"]) == (0.75, [[2, 0], [1, 1]], [])
    seen = ok(server.evaluate(model, server.dataset('[{"x": 0.02, "y": "a"}, {"x": 9, "y": "b"}]')), 201)
    assert "1 of 2" in seen["warnings"][0]
    assert ok(server.get(f"/models/{model['id']}/evaluations"))["items"] == [seen, fresh]
    assert server.delete(f"/models/{model['id']}").status_code == 204


def test_labels_spelled_otherwise_are_matched_or_refused(server, iris_model):
    dotted = ok(server.evaluate(iris_model, server.dataset(IRIS.replace("a\n", "a.\n"))), 201)
    assert dotted["accuracy"] > 0.9
    assert "'setosa.' was taken as 'setosa'" in dotted["warnings"][0]
    header = IRIS.splitlines()[0]
    refused(
        server.evaluate(iris_model, server.dataset(f"{header}\n5,3,1,0,rose\n")), 422, "unknown_class", "rose"
    )
    partly = ok(
        server.evaluate(iris_model, server.dataset(f"{header}\n5,3,1,0,rose\n5,3,1,0,setosa\n5,3,1,0,\n")),
        201,
    )
    assert (partly["rows"], partly["accuracy"], len(partly["warnings"])) == (2, 0.5, 2)
    refused(
        server.evaluate(iris_model, server.dataset(two_clusters("a", "b"))), 422, "missing_column", "species"
    )
