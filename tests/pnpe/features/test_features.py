"""Labels, and what becomes of each kind of column."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.app.samples import customers, two_clusters
from tests.pnpe.helpers import score_rows, scores, table, train, warns_of


def trained(frame, **fields):
    return train(frame.to_csv(index=False), **{"target": "y", **fields})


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
def test_labels_come_back_as_written(written, returned):
    model = train(two_clusters(*written) + f"NA,{written[0]}\n", target="y")
    assert json.dumps(model.predict([[0], [10]]).tolist()) == json.dumps(returned)


@pytest.mark.parametrize("labels", [["1", "2"], [1, 2], [False, True]])
def test_labels_keep_their_json_type(labels):
    records = [{"x": i % 2 * 10 + i / 100, "y": labels[i % 2]} for i in range(20)]
    model = train(json.dumps(records), target="y")
    assert json.dumps(model.predict([[0], [10]]).tolist()) == json.dumps(labels)


@pytest.mark.parametrize("labels", [("a", "b"), ("0", "1")])
def test_rows_without_a_label_are_skipped_and_counted(labels):
    model = train(two_clusters(*labels) + "1,\n2,?\n3,N/A\n", target="y")
    assert (len(model.classes), model.report.training_rows) == (2, 40)
    assert warns_of(model, "Skipped 3 of 43 rows")


def test_identifiers_and_constants_are_left_out_but_measurements_are_not():
    frame = customers().assign(serial=range(1, 81), site="main", code=[f"K{i}x" for i in range(80)])
    frame["grams"] = np.random.default_rng(0).choice(10**6, 80, replace=False)
    model = trained(frame, target="churned")
    assert model.features == [name for name in frame if name != "churned"]
    assert set(model.features) - set(model.report.columns) == {"customer id", "serial", "site", "code"}
    assert warns_of(model, "identifier", "'customer id', 'serial', 'code'")
    assert warns_of(model, "constant", "'site'")
    kept = table(frame.to_csv(index=False), types={"serial": "numeric"})
    assert "serial" in train(kept, target="churned").report.columns


def test_a_column_that_gives_the_target_away_is_named(customer_model):
    frame = customers()
    left = frame.churned == "yes"
    frame = frame.assign(reason=np.where(left, frame.city, "staying"), refund=left * 5 + frame.visits / 3000)
    model = trained(frame, target="churned")
    assert [text.split("'")[1] for text in model.warnings if "away" in text] == ["reason", "refund"]
    assert not warns_of(customer_model, "away")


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
        # Without digits: serial numbers with one target each would be the split's groups.
        ([f"shop-{'abcdef'[shop % 6]}{'vwxyz'[shop // 6]}" for shop in SHOPS], SHOPS % 2),
        (np.where(GAPS, np.nan, RANDOM.normal(size=300)), GAPS),
    ],
    ids=["weekday", "text", "category", "gap"],
)
def test_each_kind_of_column_is_learned_from(cells, labels):
    frame = pd.DataFrame({"x": cells, "noise": np.random.default_rng(1).normal(size=300), "y": labels})
    assert trained(frame, params={"C": 10}).metrics.validation.accuracy >= 0.9


def test_rare_levels_are_pooled():
    levels = [f"common-{i % 4}" for i in range(80)] + [f"rare-{i}" for i in range(20)]
    model = trained(pd.DataFrame({"x": levels, "y": ["a"] * 80 + ["b"] * 20}), validation=0)
    outputs, [warning] = score_rows(model, [["rare-1"], ["rare-2"], ["new"], ["common-1"]])
    assert [model.classes[code] for code in outputs.predicted] == ["b", "b", "b", "a"]
    assert outputs.scores[:3] == pytest.approx([outputs.scores[0]] * 3)
    assert "row 3 ('new'): not seen" in warning


def test_the_pipeline_learns_nothing_from_held_out_rows():
    frame = pd.DataFrame(
        {"day": range(0, 200, 2), "kind": ["old"] * 40 + ["older"] * 40 + ["new"] * 20, "y": [0, 1] * 50}
    )
    frame.loc[80:, "day"] += 10**6
    model = trained(frame, split={"time": "day"}, refit=False)
    warnings = " ".join(score_rows(model, [[10**6, "new"]])[1])
    assert "range of 0 to 158" in warnings
    assert "not seen" in warnings


def test_sparse_arff_predicts_alike_from_any_format():
    head = (
        "@relation r\n"
        + "".join(f"@attribute w{i} integer\n" for i in range(12))
        + "@attribute c {p,q}\n@data\n"
    )
    lines = [f"{{{i % 2} {1 + i % 3},{2 + i % 9} 1{',12 q' if i % 2 else ''}}}\n" for i in range(40)]
    model = train(head + "".join(lines))
    assert (model.report.request.target, model.classes, len(model.features)) == ("c", ["p", "q"], 12)
    row = [0, 2, 0, 1, *[0] * 8]
    rows = [row, [5 * count for count in row]]
    assert model.predict(rows).tolist() == ["q", "q"]
    as_csv = pd.DataFrame([row]).add_prefix("w").to_csv(index=False)
    in_files = [scores(model, table(text))[0] for text in (head + lines[1], as_csv)]
    assert [*in_files, scores(model, rows)[1]] == pytest.approx([scores(model, rows)[0]] * 3)
