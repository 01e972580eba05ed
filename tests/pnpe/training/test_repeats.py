"""Rows that look alike: by chance, as copies, or because they are one individual's."""

import numpy as np
import pandas as pd
import pytest

from tests.pnpe.helpers import train, warns_of
from tests.pnpe.samples import normal

STRONG = {"C": 10}


def held_out(model, frame):
    return frame.iloc[model.held_out.scored.rows]


def small_spaces():
    random = np.random.default_rng(0)
    plan, region = random.choice(["a", "b"], 1200), random.choice(["x", "y"], 1200)
    yield pd.DataFrame({"plan": plan, "region": region, "y": (plan == "a") ^ (region == "x")})
    yield pd.DataFrame({"plan": plan, "y": plan == "a"})
    ratings = random.integers(1, 6, (1200, 3))
    yield pd.DataFrame(ratings, columns=list("abc")).assign(y=ratings.sum(axis=1) > 9)
    level = random.integers(8, size=1200)
    yield pd.get_dummies(level, prefix="is").assign(fee=np.where(plan == "a", 9.99, 49.5), y=level % 2)
    town = random.integers(24, size=1200)
    names = {
        name: [name + "abcdefghijklmnopqrstuvwx"[code] for code in codes]
        for name, codes in {"town": town, "county": town // 2, "state": town // 4, "land": town // 8}.items()
    }
    yield pd.DataFrame(names).assign(y=town % 2)


@pytest.mark.parametrize("frame", [*small_spaces()], ids=["xor", "one", "ratings", "dummies", "nested"])
def test_repeats_in_a_small_space_are_split_like_any_rows(frame):
    model = train(frame, target="y", params=STRONG)
    assert model.metrics.validation.rows == pytest.approx(240, abs=2)
    assert model.metrics.validation.roc_auc > 0.99


def test_a_small_space_in_libsvm_text_and_in_a_searchs_folds():
    bits = np.random.default_rng(0).integers(2, size=(400, 2))
    model = train("".join(f"{a ^ b} 1:{a} 2:{b}\n" for a, b in bits), search={"C": [10], "folds": 3})
    assert model.metrics.validation.accuracy == model.report.search.candidates[0].score == 1


def test_a_small_space_is_scored_under_a_split_by_time():
    frame = next(small_spaces()).assign(day=np.arange(1200) // 10)
    model = train(frame, target="y", split={"time": "day"}, ignore=["day"], params=STRONG)
    assert (model.metrics.validation.rows, model.metrics.validation.accuracy) == (240, 1)


def test_titanic_by_sex_and_class(real_data):
    frame = pd.read_csv(real_data / "raw" / "titanic.csv")[["Sex", "Pclass", "Survived"]]
    validation = train(frame, target="Survived").metrics.validation
    assert (validation.rows, validation.accuracy) == (178, pytest.approx(0.79, abs=0.05))


def records():
    frame, random = normal(120, "abc")
    yield frame
    yield frame[["a"]]
    yield pd.DataFrame(random.integers(50, size=(120, 6))).add_prefix("count")
    yield pd.DataFrame(random.choice(list("pqrs"), (120, 12))).add_prefix("answer")
    yield pd.DataFrame(
        {"note": [" ".join(f"w{n}" for n in random.integers(300, size=8)) for _ in range(120)]}
    )
    yield pd.DataFrame({"vector": list(frame.to_numpy())})


@pytest.mark.parametrize(
    "frame", [*records()], ids=["numbers", "one", "counts", "answers", "text", "vectors"]
)
@pytest.mark.parametrize("copies", [[3], [1, 1, 1, 25]], ids=["all", "oversampled"])
def test_copies_of_a_record_stay_on_one_side(frame, copies):
    origins = np.repeat(np.arange(120), np.resize(copies, 120))
    model = train(frame.iloc[origins].reset_index(drop=True).assign(y=origins % 2), target="y")
    rows = model.held_out.scored.rows
    assert len(rows)
    assert set(origins[rows]).isdisjoint(np.delete(origins, rows))


def visits(name="patient_id", spell=int):
    """Ten like rows for each of 100 patients, whose labels are random."""
    traits, random = normal(100, "abcdef")
    patient = random.permutation(np.repeat(np.arange(100), 10))
    frame = traits.iloc[patient].reset_index(drop=True) + random.normal(0, 0.02, (1000, 6))
    return frame.assign(**{name: list(map(spell, patient))}, y=random.integers(2, size=100)[patient])


@pytest.mark.parametrize(
    ("name", "spell", "fields"),
    [
        ("patient_id", int, {}),
        ("PatientID", "p-{}".format, {}),
        ("subject", int, {}),
        ("mouse", "M{:03}".format, {}),
        ("patient_id", int, {"ignore": ["patient_id"]}),
    ],
)
def test_an_identifier_with_one_target_for_each_value_is_the_group(name, spell, fields):
    frame = visits(name, spell)
    model = train(frame, target="y", params=STRONG, **fields)
    scored = held_out(model, frame)
    assert set(scored[name]).isdisjoint(frame[name].drop(scored.index))
    assert (model.report.split.group, model.report.request.split) == (name, None)
    assert warns_of(model, repr(name), "one target")
    accuracy = model.metrics.validation.headline[0]
    assert accuracy.value < 0.75
    assert accuracy.high - accuracy.low > 0.3  # as for 20 patients, not 200 rows
    assert (name in model.report.columns) == (name == "mouse")


def test_the_group_also_holds_for_a_number_and_in_a_search():
    frame = visits()
    frame["y"] = np.random.default_rng(1).normal(size=100)[frame.patient_id]
    model = train(frame, target="y", search={"C": [10], "folds": 3})
    assert max(model.metrics.validation.r2, model.report.search.candidates[0].score) < 0.2


def test_no_group_is_assumed_if_targets_vary_or_a_split_is_given():
    frame, random = normal(1000, "ab")
    rare = frame.assign(customer_id=np.arange(1000) // 2, y=random.random(1000) < 0.03)
    assert train(rare, target="y").report.split is None
    assert train(visits(), target="y", split={"time": "a"}).report.split.time == "a"


@pytest.mark.parametrize(
    "fields",
    [{"split": {"group": "patient_id"}}, {"test": visits()[:50]}, {"validation": 0}, {"task": "novelty"}],
)
def test_such_an_identifier_is_no_feature_however_the_model_is_scored(fields):
    assert list(train(visits(), target="y", **fields).report.columns) == list("abcdef")
