"""Drift is found in every kind of column, and not where there is none."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import pnpe
from pnpe.analysis.drift.distances import difference
from pnpe.analysis.drift.monitor import DriftMonitor, countable
from tests.pnpe.helpers import refusal
from tests.pnpe.samples import normal

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")

WORDS = [f"word{number}" for number in range(400)]


def people(rows, seed):
    random = np.random.default_rng(seed)
    frequencies = 1 / np.arange(1, 401) / (1 / np.arange(1, 401)).sum()
    income = random.lognormal(10, 0.5, rows).round(2)
    return pd.DataFrame(
        {
            "income": income,
            "gain": (random.random(rows) < 0.1) * random.uniform(100, 200, rows),
            "age": np.where(random.random(rows) < 0.05, np.nan, random.integers(18, 80, rows)),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D"),
            "plan": random.choice(["basic", "plus", "gold"], rows, p=[0.6, 0.3, 0.1]),
            "town": [f"town {number}" for number in random.integers(0, 90, rows)],
            "note": [" ".join(each) for each in random.choice(WORDS, (rows, 9), p=frequencies)],
            "taste": list(random.normal(size=(rows, 20))),
            "y": np.where(np.log(income) + random.normal(0, 0.3, rows) > 10.2, "yes", "no"),
        }
    )


def drifted(report):
    return [column.name for column in report.columns if column.drifted]


@pytest.fixture(scope="module")
def model():
    trained = pnpe.train(people(1200, 0), target="y", params={"C": 10, "gamma": 0.1})
    assert set(trained.report.columns.values()) == {"numeric", "datetime", "categorical", "text", "vector"}
    return pnpe.Model.from_bytes(trained.export())


@pytest.mark.parametrize("seeds", [[1], [2], [0], [0, 3]], ids=["new", "newer", "training", "both"])
def test_like_rows_have_not_drifted(model, seeds):
    report = model.drift(pd.concat([people(1200, seed) for seed in seeds]).drop(columns="y"))
    assert [column.name for column in report.columns] == model.features
    assert (report.rows, drifted(report), report.predictions.drifted) == (1200 * len(seeds), [], False)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("income", lambda values: 3 * values, "below"),
        ("gain", lambda values: 3 * values, "above"),
        ("age", lambda values: values.mask(values.index % 3 == 0), "no value"),
        ("joined", lambda values: values + pd.Timedelta(days=400), "above 2021-1"),
        ("plan", lambda values: values.replace({"plus": "gold", "gold": "plus"}), "'"),
        ("plan", lambda values: values.mask(values.index % 20 == 0, "trial"), "new values"),
        ("note", lambda values: values.str.replace("word1", "wort1"), "common words"),
        ("taste", lambda values: values.map(lambda vector: vector * 1.2), "distance from the mean"),
    ],
)
def test_a_changed_column_is_found_alone(model, name, change, words):
    rows = people(600, 1)
    report = model.drift(rows.assign(**{name: change(rows[name])}))
    assert drifted(report) == [name]
    assert words in next(column.change.bin for column in report.columns if column.drifted)


def test_the_distance_grows_with_the_shift_and_a_tiny_one_is_no_drift():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.normal(size=1500), "z": random.normal(size=1500)})
    model = pnpe.train(rows.assign(y=rows.x + rows.z), target="y", params={"C": 1})
    reports = [model.drift(rows.assign(x=rows.x + shift)) for shift in (0, 0.5, 2, 20)]
    distances = [report.columns[0].distance for report in reports]
    assert distances == sorted(distances)
    assert distances[::3] == pytest.approx([0, 1])
    assert [report.predictions.drifted for report in reports[:3]] == [False, True, True]
    sure = difference(np.array([500_000, 500_000, 0]), np.array([505_000, 495_000, 0]), True)
    assert sure.p_value < 1e-6
    assert sure.distance < 0.01


def test_the_few_values_of_a_column_of_zeros_are_judged_by_themselves():
    def rows(seed):
        frame, random = normal(20_000, "x", seed)
        return frame.assign(fee=(frame.index % 200 == 0) * random.lognormal(size=20_000), y=frame.x > 0)

    model = pnpe.train(
        rows(0), target="y", validation=0, params={"kernel": "linear", "C": 0.01, "max_vectors": 5}
    )
    assert drifted(model.drift(rows(1))) == []
    assert "leaving out the commonest" in model.drift(rows(1).eval("fee = 3 * fee")).columns[1].change.bin


def test_counts_add_up_over_requests(model):
    rows = people(40, 1).astype({"joined": str}).assign(plan=[None, "PLUS", "new", "gold"] * 10)
    listed = json.loads(rows.to_json(orient="records"))
    monitor = DriftMonitor(model.predictors)
    singly = monitor.count([countable({"": model.answer_rows([row])}) for row in listed])
    assert singly.tolist() == monitor.count([countable({"": model.answer_table(rows)[1]})]).tolist()


@pytest.mark.parametrize("width", [30, 3000])
def test_sparse_columns(tmp_path, width):
    def written(seed, factor=1):
        matrix = sparse.random(800, width, 9 / width, "csr", random_state=seed)
        dump_svmlight_file(factor * matrix, np.arange(800) % 2, str(tmp_path / "rows.svm"), zero_based=False)
        return tmp_path / "rows.svm"

    model = pnpe.Model.from_bytes(pnpe.train(written(0), params={"C": 1}).export())
    assert drifted(model.drift(written(1))) == []
    tripled = model.drift(written(1, 3))
    assert set(drifted(tripled)) >= set(model.features if width == 30 else ["(all sparse columns)"])
    assert len(tripled.warnings) == (width > 1000)


@pytest.mark.parametrize("fields", [{"task": "novelty", "params": {"nu": 0.2}}, {"target": "plan"}])
def test_predictions_of_other_tasks(fields):
    def rows(seed):
        return people(1500, seed)[["income", "age", "plan"]].eval("income = income * (1 + (plan == 'plus'))")

    model = pnpe.train(rows(0), recipe="plain", **fields)
    assert not model.drift(rows(1)).predictions.drifted
    assert model.drift(rows(1).eval("income = 3 * income")).predictions.drifted


def test_each_of_several_targets_has_its_own_predictions():
    def rows(seed):
        return people(600, seed)[["income", "gain", "y"]].eval("bonus = 2 * gain")

    model = pnpe.train(rows(0), target=["bonus", "y"], params={"C": 1})
    report = model.drift(rows(1).eval("income = 1.5 * income"))
    assert ([column.name for column in report.columns], drifted(report)) == (["income", "gain"], ["income"])
    assert (report.predictions.drifted, report.targets.y.drifted) == (True, True)
    assert list(report.targets) == ["bonus", "y"]


def test_what_cannot_be_measured_is_said(model):
    few = model.drift(people(5, 1).assign(income=1e9))
    assert (drifted(few), few.warnings) == ([], ["It takes 20 rows to measure drift, and there are 5."])
    rows = people(100, 0)[["income", "y"]]
    unscored = pnpe.train(rows, target="y", validation=0, params={"C": 1}).drift(rows)
    assert unscored.predictions.distance is None
    assert "`validation`" in unscored.warnings[0]
    left_out = pnpe.train(rows, target="y", validation=0)  # the auto recipe scores each row without itself
    assert left_out.drift(rows.eval("income = 3 * income")).predictions.drifted
    [released] = Path("tests/releases/0.1.0").glob("*.pnpe")
    with refusal("retrain_needed", "measure drift"):
        pnpe.load(released).drift(rows)


@pytest.mark.parametrize(
    "damage",
    [
        {"column": "other"},
        {"counts": [1]},
        {"quantity": {"kind": "length"}},
        {"column": "taste"},
        {"column": "taste", "quantity": {"kind": "position", "place": 99}},
    ],
)
def test_a_damaged_reference_is_refused(model, damage):
    damaged = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(model.export())) as sound, zipfile.ZipFile(damaged, "w") as archive:
        reference = json.loads(sound.read("drift.json"))
        reference["histograms"][0] |= damage
        for name in sound.namelist():
            archive.writestr(name, json.dumps(reference) if name == "drift.json" else sound.read(name))
    with refusal("invalid_model"):
        pnpe.Model.from_bytes(damaged.getvalue())
