"""The reasons for single predictions, against Shapley's definition on the raw cells."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import pnpe
from benchmarks.reasons import against, brute_force, predicted_scores
from pnpe.scoring.background import Background
from pnpe.scoring.options import PredictionOptions
from pnpe.scoring.output import output_columns, write_columns
from tests.pnpe.helpers import refusal, table, train
from tests.pnpe.samples import houses, normal

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")

TARGETS = {
    "two": lambda signal: signal > 0,
    "three": lambda signal: np.array(list("abc"))[np.digitize(signal, [-0.7, 0.7])],
    "number": lambda signal: signal,
    "logarithm": lambda signal: np.exp(1.5 * signal),
    "floor": lambda signal: np.maximum(signal, 0),
}


def mixed_table(target, rows=160):
    """A column of each type."""
    frame, random = normal(rows, "a")
    words = random.choice(["good", "bad", "late", "fine", "quick", "slow", "kind", "rude"], (rows, 6))
    frame = frame.assign(
        note=[" ".join(line) for line in words],
        gappy=np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
        shop=random.choice(["north", "south", "east"], rows),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D"),
        place=random.normal(size=(rows, 3)).tolist(),
    )
    signal = (
        frame.a * (1 + (frame.shop == "north")) + frame.note.str.count("good") - frame.gappy.fillna(1) / 2
    )
    return frame.assign(y=TARGETS[target](signal.to_numpy() / 2 + random.normal(0, 0.1, rows)))


def numbers(target, columns, rows=200):
    frame, random = normal(rows, "abcdefghij"[:columns])
    signal = frame.a * (1 + frame.b / 2) + frame.c / 2 + random.normal(0, 0.1, rows)
    return frame.assign(y=TARGETS[target](signal.to_numpy()))


def check(model, frame, tolerance, background=None):
    background = frame[:32] if background is None else background
    model, rows = against(model, background), frame[-2:]
    found, scores = model.explain(rows), predicted_scores(model, rows)
    np.testing.assert_allclose(found.sum(axis=1), scores, rtol=1e-9, atol=1e-12)
    truth, own = brute_force(model, rows[-1:], background), found.iloc[-1]
    assert (own.reindex(truth.index).fillna(0) - truth).abs().max() <= tolerance * truth.abs().max()
    alone = model.explain(rows[-1:]).iloc[0]
    pd.testing.assert_series_equal(alone, own[alone.index], atol=1e-10)


@pytest.mark.parametrize("recipe", ["auto", "plain"])
@pytest.mark.parametrize("target", ["two", "three", "number", None])
def test_every_type_of_column_has_its_shapley_value(recipe, target):
    frame = mixed_table(target or "two")
    fields = {"target": "y"} if target else {"task": "novelty", "ignore": ["y"]}
    model = train(frame, recipe=recipe, validation=0, **fields)
    assert sorted(model.report.columns.values()) == [
        *("categorical", "datetime", "numeric", "numeric", "text", "vector")
    ]
    check(model, frame, 1e-8)


@pytest.mark.parametrize(
    "params",
    [{"kernel": name} for name in ("linear", "laplacian", "poly", "sigmoid", "tanimoto")]
    + [{"max_vectors": 20}, {"cell_rows": 100}],
    ids=str,
)
@pytest.mark.parametrize("target", ["two", "number"])
def test_every_kernel_and_scope(params, target):
    frame = numbers(target, 4)
    check(train(frame, target="y", params=params, validation=0), frame, 1e-8)


@pytest.mark.parametrize(
    ("target", "fields", "tolerance"),
    [
        ("two", {"recipe": "auto"}, 1e-4),
        ("logarithm", {"recipe": "auto"}, 0.02),
        ("floor", {"recipe": "auto"}, 0.02),
        ("three", {"recipe": "auto"}, 0.05),
        ("three", {"params": {"max_vectors": 40}}, 0.05),
        ("three", {"params": {"kernel": "linear"}}, 0.05),
        ("number", {"params": {"kernel": "poly", "degree": 2}}, 1e-8),
        ("number", {"params": {"kernel": "tanimoto"}}, 0.05),
    ],
)
def test_more_columns_come_close(target, fields, tolerance):
    frame = numbers(target, 9)
    model = train(frame, target="y", validation=0, **fields)
    manifest = model.predictor.manifest
    assert manifest.target_is_log == (target == "logarithm")
    assert manifest.target_floor == 0 or target != "floor"
    check(model, frame, tolerance)


@pytest.mark.parametrize(
    ("classes", "fields"),
    [(2, {"recipe": "auto"}), (3, {"recipe": "auto"}), (2, {})]
    + [
        (count, {"params": {"kernel": name}})
        for count in (2, 3)
        for name in ("laplacian", "linear", "tanimoto")
    ],
)
def test_sparse_rows_are_explained_by_the_features_that_count(classes, fields):
    random = np.random.default_rng(0)
    lines = [
        f"{row % classes} {row % classes + 1}:1 "
        + " ".join(f"{index}:0.3" for index in np.sort(random.choice(900, 4, replace=False)) + 4)
        for row in range(120)
    ]
    model = train("\n".join(lines), target="label", validation=0, **fields)
    rows = table("1 2:1 17:0.3\n1 2:1 5000:0.3\n")
    first, second = (
        model.answer_table(rows, PredictionOptions(explain=5000))[1].additions["explanations"].by_row()
    )
    assert set(list(first["contributions"])[:2]) <= {"1", "2", "3"}
    assert first["contributions"]["2"] > 0
    assert len(first["contributions"]) < 200, "what no row has is not listed"
    scores = np.reshape(model.decision_function(rows).to_numpy(), (2, -1)).max(axis=1)
    for each, score in zip((first, second), scores, strict=True):
        assert each["base"] + sum(each["contributions"].values()) + each["rest"] == pytest.approx(score)


@pytest.fixture(scope="module")
def pricing():
    return pnpe.train(houses(600), target="price")


def test_the_stored_background_gives_the_known_effects_and_noise_next_to_nothing(pricing):
    frame = houses(600)
    found = pricing.explain(frame[:50])
    assert list(found) == ["base", "area", "district", "luck", "rest"]
    assert found.base[0] == pytest.approx(frame.price.mean(), rel=0.02)
    np.testing.assert_allclose(found.area, 2000 * (frame.area[:50] - frame.area.mean()), atol=10_000)
    assert found.luck.abs().mean() < 0.01 * found.area.abs().mean()


def test_the_top_few_leave_the_others_in_the_rest(pricing):
    rows = houses(20).set_axis(list("abcdefghijklmnopqrst"))
    every, few = pricing.explain(rows), pricing.explain(rows, top=1)
    assert few.index.equals(rows.index)
    assert (few.count(axis=1) == 3).all()
    np.testing.assert_allclose(
        few.drop(columns=["base", "rest"]).abs().max(axis=1), every[pricing.features].abs().max(axis=1)
    )
    np.testing.assert_allclose(few.sum(axis=1), pricing.predict(rows))
    for top in (0, True, 1.5):
        with refusal("invalid_request", "explain"):
            pricing.explain(rows, top)


def test_a_row_far_from_all_others_still_adds_up(house_model):
    row = [{"area": 1e30, "district": "moon", "luck": None}]
    assert house_model.explain(row).sum(axis=1)[0] == pytest.approx(house_model.predict(row)[0])


def test_a_kernel_so_narrow_that_it_underflows_still_adds_up():
    frame, random = normal(60, "abcdefghijklmnopqrst")
    model = train(
        frame.assign(y=random.choice(list("abc"), 60)), target="y", params={"gamma": 1e4}, validation=0
    )
    scores = model.decision_function(frame[:4]).max(axis=1)
    np.testing.assert_allclose(model.explain(frame[:4]).sum(axis=1), scores)


def test_awkward_names_stay_apart_and_stay_text():
    frame = houses().rename(columns={"area": "=1+area", "district": "base"})
    model = train(frame, target="price")
    assert list(model.explain(frame[:9])) == ["base", "=1+area", "input_base", "luck", "rest"]
    scored, answer = model.answer_table(frame[:9], PredictionOptions(explain=2))
    write_columns(output := io.BytesIO(), scored, output_columns(scored) | answer.columns())
    file = pd.read_csv(io.BytesIO(output.getvalue()))
    assert "'=1+area" in set(file.reason_1)
    parts = file[["reasons_base", "contribution_1", "contribution_2", "reasons_rest"]]
    np.testing.assert_allclose(parts.sum(axis=1), file.score)


def test_the_background_follows_the_weights():
    frame = houses().assign(weight=lambda rows: 1.0 * (rows.area > 150))
    base = train(frame, target="price", weight="weight").explain(frame[:1]).base[0]
    assert base == pytest.approx(frame.price[frame.area > 150].mean(), rel=0.03)


def with_background(model, change):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(model.export())) as source, zipfile.ZipFile(output, "w") as copy:
        for name in source.namelist():
            if name != Background.member:
                copy.writestr(name, source.read(name))
            elif change is not None:
                copy.writestr(name, json.dumps(json.loads(source.read(name)) | change))
    return pnpe.Model.from_bytes(output.getvalue())


def test_a_file_keeps_the_background_and_a_damaged_one_is_refused(pricing):
    rows = houses(3)
    pd.testing.assert_frame_equal(with_background(pricing, {}).explain(rows), pricing.explain(rows))
    with refusal("retrain_needed", "explain", "Retrain"):
        with_background(pricing, None).explain(rows)
    height, width = pricing.predictor.part(Background).shape
    changes = [{"shape": [10**9, width]}, {"shape": [1, height * width]}, {"places": [-1]}, {"values": []}]
    for change in [*changes, {"values": [np.nan] * height * width}]:
        with refusal("invalid_model"):
            with_background(pricing, change)
