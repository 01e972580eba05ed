"""Labels, and what becomes of each kind of column."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.service.samples import csv_rows, customers, two_clusters
from tests.service.server import ok


def trained(server, frame, **request):
    return server.train(server.dataset(frame.to_csv(index=False)), **{"target": "y", **request})


def warned(model, *words):
    return any(all(word in warning for word in words) for warning in model["warnings"])


@pytest.mark.parametrize(
    ("written", "returned"),
    [
        (("01", "1"), ["01", "1"]),
        (("-1", "10"), [-1, 10]),
        (("EU", "NA"), ["EU", "NA"]),
        (("None", "some"), ["None", "some"]),
        (("A", "a"), ["A", "a"]),
        (("FALSE", "TRUE"), ["FALSE", "TRUE"]),
        (("1.0", "2.0"), [1.0, 2.0]),
    ],
)
def test_labels_come_back_as_written(server, written, returned):
    model = server.train(server.dataset(two_clusters(*written) + f"NA,{written[0]}\n"), target="y")
    assert json.dumps(ok(server.predict(model, [[0], [10]]))["predictions"]) == json.dumps(returned)


@pytest.mark.parametrize("labels", [["1", "2"], [1, 2], [False, True]])
def test_labels_keep_their_json_type(server, labels):
    records = [{"x": i % 2 * 10 + i / 100, "y": labels[i % 2]} for i in range(20)]
    model = server.train(server.dataset(json.dumps(records)), target="y")
    assert json.dumps(ok(server.predict(model, [[0], [10]]))["predictions"]) == json.dumps(labels)


@pytest.mark.parametrize("labels", [("a", "b"), ("0", "1")])
def test_rows_without_a_label_are_skipped_and_counted(server, labels):
    model = server.train(server.dataset(two_clusters(*labels) + "1,\n2,?\n3,N/A\n"), target="y")
    assert (len(model["classes"]), model["training_rows"]) == (2, 40)
    assert warned(model, "Skipped 3 of 43 rows")


def test_identifiers_and_constants_are_left_out_but_measurements_are_not(server):
    table = customers().assign(serial=range(1, 81), site="main", code=[f"K{i}x" for i in range(80)])
    table["grams"] = np.random.default_rng(0).choice(10**6, 80, replace=False)
    model = trained(server, table, target="churned")
    assert model["features"] == [name for name in table if name != "churned"]
    assert set(model["features"]) - set(model["columns"]) == {"customer id", "serial", "site", "code"}
    assert warned(model, "identifier", "'customer id', 'serial', 'code'")
    assert warned(model, "constant", "'site'")
    kept = server.dataset(table.to_csv(index=False), types='{"serial": "numeric"}')
    assert "serial" in server.train(kept, target="churned")["columns"]


def test_a_column_that_gives_the_target_away_is_named(server, churn_model):
    table = customers()
    left = table.churned == "yes"
    table = table.assign(reason=np.where(left, table.city, "staying"), refund=left * 5 + table.visits / 3000)
    model = trained(server, table, target="churned")
    assert [text.split("'")[1] for text in model["warnings"] if "away" in text] == ["reason", "refund"]
    assert not warned(churn_model, "away")


RANDOM = np.random.default_rng(0)
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(RANDOM.choice(1500, 300, replace=False), unit="D")
WORDS = [f"word{number}" for number in range(900)]
TONES = RANDOM.choice(["awful", "superb"], 300)
SHOPS = RANDOM.integers(30, size=300)
GAPS = RANDOM.random(300) < 0.4


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (DAYS, DAYS.day_of_week >= 5),
        ([" ".join([*RANDOM.choice(WORDS, 7), tone]) for tone in TONES], TONES),
        ([f"shop-{shop}" for shop in SHOPS], SHOPS % 2),
        (np.where(GAPS, np.nan, RANDOM.normal(size=300)), GAPS),
    ],
    ids=["weekday", "text", "category", "gap"],
)
def test_each_kind_of_column_is_learned_from(server, cells, labels):
    table = pd.DataFrame({"x": cells, "noise": np.random.default_rng(1).normal(size=300), "y": labels})
    assert trained(server, table, params={"C": 10})["metrics"]["validation"]["accuracy"] >= 0.9


def test_rare_levels_are_pooled(server):
    levels = [f"common-{i % 4}" for i in range(80)] + [f"rare-{i}" for i in range(20)]
    model = trained(server, pd.DataFrame({"x": levels, "y": ["a"] * 80 + ["b"] * 20}), validation=0)
    answer = ok(server.predict(model, [["rare-1"], ["rare-2"], ["new"], ["common-1"]]))
    assert answer["predictions"] == ["b", "b", "b", "a"]
    assert answer["scores"][:3] == pytest.approx([answer["scores"][0]] * 3)
    [warning] = answer["warnings"]
    assert "row 3 ('new'): not seen" in warning


def test_the_pipeline_learns_nothing_from_held_out_rows(server):
    table = pd.DataFrame(
        {"day": range(0, 200, 2), "kind": ["old"] * 40 + ["older"] * 40 + ["new"] * 20, "y": [0, 1] * 50}
    )
    table.loc[80:, "day"] += 10**6
    model = trained(server, table, split={"time": "day"}, refit=False)
    warnings = " ".join(ok(server.predict(model, [[10**6, "new"]]))["warnings"])
    assert "range of 0 to 158" in warnings
    assert "not seen" in warnings


def test_sparse_arff_predicts_alike_from_any_format(server):
    head = (
        "@relation r\n"
        + "".join(f"@attribute w{i} integer\n" for i in range(12))
        + "@attribute c {p,q}\n@data\n"
    )
    lines = [f"{{{i % 2} {1 + i % 3},{2 + i % 9} 1{',12 q' if i % 2 else ''}}}\n" for i in range(40)]
    model = server.train(server.dataset(head + "".join(lines)))
    assert (model["request"]["target"], model["classes"], len(model["features"])) == ("c", ["p", "q"], 12)
    row = [0, 2, 0, 1, *[0] * 8]
    answer = ok(server.predict(model, [row, [5 * count for count in row]]))
    assert answer["predictions"] == ["q", "q"]
    as_csv = pd.DataFrame([row]).add_prefix("w").to_csv(index=False)
    in_files = [
        float(csv_rows(server.predict_file(model, text))[0]["score"]) for text in (head + lines[1], as_csv)
    ]
    assert [*in_files, answer["scores"][1]] == pytest.approx([answer["scores"][0]] * 3)
