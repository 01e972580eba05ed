"""With only the target named, the model is a good one, whatever the table holds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import pnpe
from pnpe.training.recipes.auto import rows
from tests.pnpe.helpers import refusal, table, warns_of
from tests.pnpe.samples import houses, normal, patients

pytestmark = pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")  # of new levels and later dates


def train(data, **fields):
    return pnpe.train(data, **{"target": "y", "validation": 0} | fields)


def says(model, *words):
    return any(all(word in choice for word in words) for choice in model.report.choices)


@pytest.fixture(scope="module")
def priced():
    return pnpe.train(houses(), target="price")


def test_the_default_learns_its_kernel_and_says_so(priced):
    assert priced.report.request.recipe == "auto"
    assert priced.report.params.kernel == "composite"
    assert (priced.certificate.objective, priced.certificate.proved) == ("huber", True)
    new = houses(seed=1)
    assert np.std(priced.predict(new) - new.price) < 5600  # the noise is 5,000
    assert says(priced, "kernel was learned")
    assert says(priced, "levels of 'district'")


def test_the_same_data_and_seed_give_the_same_model_which_survives_a_file(priced, tmp_path):
    again, new = pnpe.train(houses(), target="price"), houses(20, seed=1)
    again.save(tmp_path / "again.pnpe")
    np.testing.assert_array_equal(pnpe.load(tmp_path / "again.pnpe").predict(new), priced.predict(new))


@pytest.mark.parametrize(
    ("fields", "recipe"),
    [
        ({"params": {"tol": 0.01, "probability": True}, "threshold": 0.4, "positive_class": "ill"}, "auto"),
        ({"params": {"kernel": "rbf"}}, "plain"),
        ({"params": {"C": 1}}, "plain"),
        ({"params": {"class_weight": "balanced"}}, "plain"),
        ({"scale": "auto"}, "plain"),
        ({"search": {"C": [1], "folds": 2}}, "plain"),
        ({"recipe": "plain"}, "plain"),
    ],
)
def test_a_request_that_shapes_the_fit_is_plain(fields, recipe):
    model = train(patients(60), target="state", **fields)
    assert model.report.request.recipe == recipe
    assert bool(model.report.choices) == (recipe == "auto")
    again = pnpe.train(patients(60), **model.report.request.model_dump())
    assert again.report.request == model.report.request


def test_auto_refuses_what_it_would_ignore():
    with refusal("invalid_request", "`params.C`", '"plain"'):
        train(patients(60), target="state", recipe="auto", params={"C": 3})


def test_retraining_keeps_the_recipe_unless_the_request_changes_it(priced):
    assert pnpe.train(houses(), from_model=priced, validation=0).report.request.recipe == "auto"
    plain = pnpe.train(houses(), from_model=priced, params={"C": 3}, validation=0)
    assert (plain.report.request.recipe, plain.report.params.C) == ("plain", 3)
    assert pnpe.train(houses(), from_model=plain).report.request.recipe == "plain"
    assert pnpe.train(houses(), from_model=plain, recipe="auto").report.params.kernel == "composite"


@pytest.mark.parametrize("wild", [999999, -1e30])
def test_a_wild_cell_does_no_harm(wild):
    frame, random = normal(1000, "ab")
    frame["y"] = frame.a + 0.2 * random.normal(size=1000) > 0
    frame.loc[3, "a"] = wild
    model = train(frame[:500])
    assert (model.predict(frame[500:]) == frame.y[500:]).mean() > 0.92
    assert model.predict(pd.DataFrame({"a": [3, -3], "b": 0.0})).tolist() == [True, False]


def test_a_wild_target_does_no_harm():
    frame, random = normal(400, "ab")
    frame["y"] = frame.a + 0.1 * random.normal(size=400)
    model = train(frame.assign(y=frame.y.mask(frame.index == 7, 999999)))
    assert r2_score(frame.y, model.predict(frame)) > 0.9
    assert warns_of(model, "999999")


def test_a_rare_class_is_ranked_calibrated_and_flagged():
    frame, random = normal(6000, "abcde")
    chances = 1 / (1 + np.exp(3.5 - 1.2 * frame.a))
    frame["y"] = random.random(6000) < chances
    model, new = train(frame[:2000]), frame[2000:]
    found = model.predict_proba(new)[True]
    assert roc_auc_score(new.y, found) > roc_auc_score(new.y, new.a) - 0.03
    assert np.abs(found - chances[2000:]).mean() < 0.02
    assert model.report.cut.aim == "f1"
    assert 0.02 < model.predict(new).mean() < 0.3


def test_noise_gets_no_confidence():
    frame, random = normal(1200, "abcdef")
    frame = frame.assign(
        y=random.random(1200) < 0.5, shop=[f"s{code}" for code in random.integers(120, size=1200)]
    )
    assert train(frame[:600]).predict_proba(frame[600:])[True].std() < 0.12


def test_probabilities_are_for_new_groups():
    random, person = np.random.default_rng(0), np.repeat(np.arange(120), 8)
    traits, is_ill = random.normal(size=(120, 4)), random.random(120) < 0.5  # which nothing predicts
    frame = pd.DataFrame(traits[person] + 0.05 * random.normal(size=(960, 4)), columns=list("abcd"))
    frame = frame.assign(y=is_ill[person], person=[f"p{number}" for number in person])
    model = pnpe.train(frame[:480], target="y", split={"group": "person"})
    assert model.predict_proba(frame[480:])[True].std() < 0.2


def test_a_meaningless_date_causes_no_decay():
    frame, random = normal(1460, "a")
    frame = frame.assign(
        day=pd.date_range("2020-01-01", periods=1460), y=frame.a + 0.1 * random.normal(size=1460)
    )
    assert r2_score(frame.y[730:], train(frame[:730]).predict(frame[730:])) > 0.98


def test_predicted_claims_add_up():
    frame, random = normal(1500, "ab")
    happens = random.random(1500) < 1 / (1 + np.exp(2.5 - frame.a))
    frame["y"] = happens * random.lognormal(6.5, 1.2, 1500)
    predicted = train(frame).predict(normal(5000, "ab", seed=1)[0])
    assert predicted.min() >= 0
    assert predicted.mean() == pytest.approx(frame.y.mean(), rel=0.08)


def test_a_skewed_target_is_fitted_by_its_logarithm():
    frame, random = normal(1200, "ab")
    frame["y"] = np.exp(4 + 1.5 * frame.a + 0.1 * random.normal(size=1200))
    model = train(frame[:600])
    assert np.abs(model.predict(frame[600:]) / frame.y[600:] - 1).mean() < 0.1
    assert says(model, "logarithm")


def test_text_counts_beside_columns_of_noise():
    frame, random = normal(600, "abcdefghij")
    frame["y"] = random.random(600) < 0.5
    words = [f"word{number}" for number in range(200)]
    frame["note"] = [" ".join([*random.choice(words, 8), "good" if y else "bad"]) for y in frame.y]
    model = train(frame[:400])
    assert model.report.columns["note"] == "text"
    assert says(model, "as a whole", "'note'")
    assert (model.predict(frame[400:]) == frame.y[400:]).mean() > 0.98


def test_an_embedding_a_category_and_a_number_count_together():
    random = np.random.default_rng(0)
    vectors, kind, size = (
        random.normal(size=(900, 24)),
        random.choice(list("pqrs"), 900),
        random.normal(size=900),
    )
    y = vectors @ random.normal(size=24) / 5 + (kind == "q") + np.abs(size)
    frame = pd.DataFrame({"vector": list(vectors), "kind": kind, "size": size, "y": y})
    assert r2_score(y[600:], train(frame[:600]).predict(frame[600:])) > 0.95


def test_a_few_telling_columns_are_found_among_hundreds():
    frame, random = normal(900, [f"x{number}" for number in range(200)])
    frame["y"] = np.abs(frame.x7) + frame.x150 + 0.1 * random.normal(size=900)
    assert r2_score(frame.y[600:], train(frame[:600]).predict(frame[600:])) > 0.9


def test_rare_bits_of_a_fingerprint_are_not_blown_up():
    random = np.random.default_rng(0)
    bits = random.random((900, 300)) < np.where(np.arange(300) < 60, 0.3, 0.004)
    frame = pd.DataFrame(bits.astype(int)).add_prefix("bit").assign(y=bits[:, :60] @ random.normal(size=60))
    assert r2_score(frame.y[600:], train(frame[:600]).predict(frame[600:])) > 0.9


def test_sparse_counts_are_learned():
    random = np.random.default_rng(0)

    def line(label):
        words = np.append(random.integers(11, 2000, 40), random.integers(1, 6, 3) + 5 * label)
        return f"{label} " + " ".join(
            f"{word}:{count}" for word, count in zip(*np.unique(words, return_counts=True), strict=True)
        )

    training, test = (table("\n".join(line(row % 2) for row in range(300))) for _ in range(2))
    assert pnpe.train(training, validation=0).evaluate(test).accuracy > 0.95


def test_many_classes_use_the_hinge():
    frame, _ = normal(900, "abc")
    frame["y"] = [f"c{sector}" for sector in (np.arctan2(frame.a, frame.b) * 6 / np.pi // 1).astype(int)]
    model = train(frame[:600])
    assert (model.certificate.objective, model.certificate.proved) == ("hinge", True)
    assert (model.predict(frame[600:]) == frame.y[600:]).mean() > 0.85


def test_the_scale_of_the_weights_does_not_matter():
    frame = patients().assign(w=np.random.default_rng(0).integers(0, 4, 300))
    whole, shares = (
        train(frame.assign(w=frame.w * factor), target="state", weight="w") for factor in (1, 2.0**-12)
    )
    np.testing.assert_allclose(whole.predict_proba(frame), shares.predict_proba(frame), atol=1e-9)
    assert (shares.predict(frame) == frame.state).mean() > 0.8


@pytest.mark.parametrize("y", [["a", "b"], ["a", "b", "b", "c"], [0.5, 1.5, 1.5]])
def test_a_handful_of_rows_give_a_model(y):
    frame = pd.DataFrame({"x": np.arange(len(y)) / 2, "kind": ["p"] + ["q"] * (len(y) - 1), "y": y})
    assert train(frame).certificate.proved


def test_a_table_beyond_the_budget_is_sampled_and_its_probabilities_stay_true(monkeypatch):
    monkeypatch.setattr(rows, "limits", lambda *_: rows.RowLimits(600, 600))
    frame, random = normal(8000, "ab")
    frame["y"] = random.random(8000) < 1 / (1 + np.exp(3.5 - 1.2 * frame.a))
    model = train(frame)
    assert warns_of(model, "of the 8,000 rows")
    assert model.report.training_rows <= 600
    assert model.predict_proba(frame)[True].mean() == pytest.approx(frame.y.mean(), rel=0.15)


@pytest.mark.parametrize(("fields", "share"), [({}, 0.05), ({"recipe": "auto", "params": {"nu": 0.2}}, 0.2)])
def test_novelty_flags_its_share_from_the_outside_in(fields, share):
    frame, new = normal(1000, "abc")[0], normal(4000, "abc", seed=1)[0]
    frame.loc[0, "a"] = 999999
    frame["at"], new["at"] = (
        pd.date_range(start, periods=count, freq="37min")
        for start, count in (("2020-01-01", 1000), ("2024-06-01", 4000))
    )
    for columns in (list("abc"), [*"abc", "at"]):
        is_novel = (
            pnpe.train(frame[columns], task="novelty", validation=0, **fields).predict(new[columns]) == -1
        )
        radii = np.linalg.norm(new[list("abc")], axis=1)
        assert is_novel.mean() == pytest.approx(share, rel=0.35)
        assert not is_novel[radii < 1.3].any()
        assert is_novel[radii > 3.7].all()


def test_numbers_that_are_really_codes_are_looked_up():
    frame, random = normal(1500, "ab")
    codes, effects = random.integers(30, size=1500), random.normal(size=30)
    frame = frame.assign(fee=codes * 2.5, y=effects[codes] * (frame.a > 0) + 0.1 * random.normal(size=1500))
    model = train(frame[:1000])
    assert model.predictor.manifest.pipeline.metric.warped == [0, 1, 2, 2]
    assert r2_score(frame.y[1000:], model.predict(frame[1000:])) > 0.85


def test_a_rare_class_that_nothing_predicts_is_not_flagged_everywhere():
    frame = normal(300, "ab")[0].assign(y=np.arange(300) == 3)
    assert train(frame).predict(frame).mean() < 0.05
