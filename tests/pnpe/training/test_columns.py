"""Which columns a model uses, how it takes its target, and what it keeps of the others."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import pnpe
from pnpe.training.planning.choice import choose_task
from tests.pnpe.export.test_damaged_files import rewritten, setting
from tests.pnpe.helpers import refusal, table, train
from tests.pnpe.samples import normal


@pytest.mark.parametrize("name", ["store_id", "StoreID"])
def test_an_id_that_repeats_is_used_as_categories(name):
    frame, random = normal(1200, "a")
    store = random.integers(40, size=1200)
    frame = frame.assign(**{name: 100 + store}, y=random.normal(size=40)[store] + 0.1 * frame.a)
    model = train(frame, target="y")
    assert (model.report.columns[name], model.report.split) == ("categorical", None)
    assert model.metrics.validation.r2 > 0.9
    typical = [each.typical for each in model.report.feature_summaries]
    assert typical[1] == str(frame[name].mode()[0])
    assert model.predict([typical]).equals(model.predict([[typical[0], int(typical[1])]]))
    declared = pnpe.read(frame, types={name: "numeric"})
    assert train(declared, target="y").report.columns[name] == "numeric"


@pytest.mark.parametrize(
    ("name", "is_used"),
    [
        ("week", True),
        ("DayNumber", True),
        ("time_step", True),
        ("id", False),
        ("serial", False),
        ("day_id", False),
    ],
)
def test_a_count_of_time_is_used_but_not_one_of_the_rows(name, is_used):
    frame = normal(300, "a")[0].assign(**{name: np.arange(1, 301)}, y=np.sin(np.arange(300) / 50))
    assert (name in train(frame, target="y").report.columns) == is_used


def test_titles_of_two_words_are_text_but_peoples_names_are_not():
    random = np.random.default_rng(0)
    words = ["".join(letters) for letters in random.choice(list("bdfgaeiou"), (80, 6))]
    first, second = random.integers(80, size=(2, 500))
    pairs = [f"{words[one]} {words[other]}" for one, other in zip(first, second, strict=True)]
    frame = pd.DataFrame(
        {"title": pairs, "full_name": pairs[::-1], "ref": [f"order {n}" for n in range(500)]}
    )
    model = train(frame.assign(y=(first < 20) | (second < 20)), target="y")
    assert model.report.columns == {"title": "text"}
    assert model.metrics.validation.roc_auc > 0.9


@pytest.mark.parametrize(
    ("name", "task"),
    [
        *((name, "classification") for name in ("intent_id", "intentId", "error code", "Label", "class_idx")),
        *((name, "regression") for name in ("paid", "class_size", "age")),
    ],
)
def test_whole_numbers_that_are_named_like_classes_are_classes(name, task):
    assert choose_task(name, pnpe.read(pd.DataFrame({name: np.arange(200) % 25})).profile)[0] == task


def test_such_classes_are_predicted_as_whole_numbers():
    codes = np.arange(84) % 21
    model = train(pd.DataFrame({"x": codes + np.arange(84) / 1000, "intent_id": codes}), target="intent_id")
    assert (model.classes, model.predict([[10.0]]).tolist()) == (list(range(21)), [10])
    assert "named like an id" in model.report.task_reason


def test_a_label_that_seldom_repeats_or_is_libsvms_stays_a_number():
    frame = pd.DataFrame({"x": np.arange(60) / 7, "label": np.arange(60) * 3})
    assert train(frame, target="label").task == "regression"
    assert train("".join(f"{i % 25} 1:{i / 7}\n" for i in range(100))).task == "regression"
    with refusal("too_many_classes", "`task`"):
        train(frame.rename(columns={"label": "user_id"}), target="user_id")


def everything_in(model):
    with zipfile.ZipFile(io.BytesIO(model.export())) as archive:
        members = [archive.read(name) for name in archive.namelist()]
    return b"".join([*members, model.export(format="onnx"), repr(model).encode()])


@pytest.mark.parametrize("fields", [{"target": "y"}, {"task": "novelty", "target": "email", "ignore": ["y"]}])
def test_no_value_of_an_unused_column_is_in_a_model(fields):
    frame = normal(200, "ab")[0].assign(
        email=[f"secret{row}@example.org" for row in range(200)],
        id=np.arange(200) + 7_700_123_000,
        notes="secret remark",
        patient=[f"secret{row // 4}" for row in range(200)],
        y=np.arange(200) // 4 % 2,
    )
    ignore = ["notes", *fields.get("ignore", []), *["patient"] * ("task" in fields)]
    model = train(frame, **fields | {"ignore": ignore})
    assert list(model.report.columns) == ["a", "b"]
    assert b"secret" not in everything_in(model)
    assert b"7700123" not in everything_in(model)


def test_an_earlier_releases_file_loses_such_values(customer_model):
    change = setting(["feature_summaries", 0, "levels"], ["secret"])
    model = pnpe.Model.from_bytes(rewritten(customer_model.export(), "report.json", change))
    assert "secret" not in json.dumps(model.describe())


def test_a_constant_column_is_left_out_without_its_value():
    model = train(table("x,site,y\n" + "".join(f"{i / 3},secret,{i % 2}\n" for i in range(40))), target="y")
    assert b"secret" not in everything_in(model)
