import numpy as np
import pandas as pd
import pytest

from tests.app.samples import customers
from tests.pnpe.helpers import held_out_rows, refusal, train, warns_of


def held_out(frame, **fields):
    model = train(frame, **fields)
    mask = frame.index.isin(model.held_out.scored.rows)
    return frame[mask], frame[~mask], model


def test_the_validation_rows_are_those_behind_the_metrics(customer_model):
    rows, metrics = held_out_rows(customer_model), customer_model.metrics.validation
    right = [row["prediction"] == row["churned"] for row in rows]
    assert (len(rows), np.mean(right)) == (metrics.rows, metrics.accuracy)
    assert [row["correct"] == "true" for row in rows] == right
    assert [row["comment"] for row in rows] == [customers().comment[int(row["row"]) - 1] for row in rows]


def test_rows_that_differ_only_in_their_id_stay_on_one_side():
    frame = pd.concat([customers(40)] * 3, ignore_index=True).assign(**{"customer id": range(120)})
    scored, trained, _ = held_out(frame, target="churned")
    assert len(scored) == 24
    assert set(scored.balance).isdisjoint(trained.balance)


def test_a_split_by_time_holds_out_the_latest_rows():
    scored, trained, _ = held_out(customers(), target="churned", split={"time": "joined"})
    assert len(scored) == 16
    assert scored.joined.min() > trained.joined.max()


def test_a_class_that_appears_only_later_counts_as_wrong():
    frame = pd.DataFrame({"t": np.arange(50) / 2, "x": [0, 9] * 25, "y": ["a", "b"] * 20 + ["new"] * 10})
    model = train(frame, target="y", split={"time": "t"})
    assert (model.classes, model.metrics.validation.accuracy) == (["a", "b", "new"], 0)
    assert warns_of(model, "'new'", "held out")


@pytest.mark.parametrize("groups", [3, 20])
def test_a_split_by_group_keeps_groups_whole(groups):
    frame = customers().assign(branch=[f"b{row % groups}" for row in range(80)])
    scored, trained, _ = held_out(frame, target="churned", split={"group": "branch"}, ignore=["branch"])
    assert 12 <= len(scored) <= 28
    assert set(scored.branch).isdisjoint(trained.branch)


@pytest.mark.parametrize(
    ("fields", "code", "word"),
    [
        ({"split": {"time": "city"}}, "invalid_request", "dates or numbers"),
        ({"split": {"group": "town"}}, "unknown_column", "town"),
        ({"split": {"group": "churned"}}, "invalid_request", "target"),
        ({"split": {}}, "invalid_request", "either"),
        ({"split": {"time": "joined"}, "validation": 0}, "invalid_request", "validation"),
    ],
)
def test_a_bad_split_is_refused(fields, code, word):
    with refusal(code, word):
        train(customers(), target="churned", **fields)
