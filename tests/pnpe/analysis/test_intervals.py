"""Conformal ranges and sets of labels."""

import numpy as np
import pandas as pd
import pytest

import pnpe
from pnpe.analysis.intervals import ConformalCalibration, Ranks
from pnpe.analysis.spread import Spread, Term
from tests.app.samples import IRIS, ROOT
from tests.pnpe.analysis.test_cuts import claims
from tests.pnpe.helpers import refusal, table, train


def prices(rows, seed=0):
    """The noise grows with `b`, and is larger in the north."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(0, 1, (rows, 2)).round(4), columns=list("ab"))
    frame["region"] = random.choice(["north", "south"], rows)
    noise = (0.1 + frame.b) * np.where(frame.region == "north", 1, 0.4)
    return frame.assign(y=10 * frame.a + noise * random.normal(size=rows))


def grades(rows, seed=0, count=3):
    frame = prices(rows, seed)
    blurred = frame.y + np.random.default_rng(seed + 9).normal(0, 2, rows)
    return frame.assign(y=pd.qcut(blurred, count, labels=["low", "mid", "top"][:count]).astype(str))


NEW = prices(4000, seed=1)


def coverage(model, rows=NEW, level=0.9):
    ranges = model.predict_interval(rows, level)
    return rows.y.between(ranges.low, ranges.high).mean()


@pytest.fixture(scope="module", params=["auto", "plain"])
def model(request):
    return train(prices(2000), target="y", recipe=request.param)


def test_ranges_cover_and_follow_the_noise(model):
    assert [coverage(model, level=level) for level in (0.5, 0.9)] == pytest.approx([0.5, 0.9], abs=0.05)
    ranges, predicted = model.predict_interval(NEW), model.predict(NEW)
    widths, is_north = ranges.high - ranges.low, NEW.region == "north"
    assert predicted.between(ranges.low, ranges.high).all()
    assert widths[is_north & (NEW.b > 0.8)].mean() > 2 * widths[~is_north & (NEW.b < 0.2)].mean()
    assert widths.mean() < 0.95 * 2 * np.quantile(np.abs(NEW.y - predicted), coverage(model))


@pytest.mark.filterwarnings("ignore::pnpe.ModelWarning")
def test_a_row_unlike_the_training_rows_gets_a_wider_range(model):
    ranges = model.predict_interval([[0.5, 1, "north"], [0.5, 5, "north"], [None, 1e20, "east"]])
    usual, far, wild = ranges.high - ranges.low
    assert 1.5 * usual < far < wild < np.inf


def test_a_saved_model_gives_the_same_ranges_alone_and_in_a_batch(model):
    alone = pnpe.Model.from_bytes(model.export()).predict_interval(NEW[7:8])
    pd.testing.assert_frame_equal(alone, model.predict_interval(NEW)[7:8])


@pytest.mark.parametrize(("recipe", "count"), [("auto", 2), ("auto", 3), ("plain", 2), ("plain", 3)])
def test_sets_cover_and_grow_with_the_level(recipe, count):
    model = train(grades(1600, count=count), target="y", recipe=recipe, validation=0.6)
    new = grades(3000, 1, count)
    sets, larger = model.predict_interval(new), model.predict_interval(new, 0.99)
    assert np.mean([y in each for y, each in zip(new.y, sets, strict=True)]) == pytest.approx(0.9, abs=0.035)
    assert {1, 2} <= set(sets.map(len))
    assert all(set(each) <= set(more) for each, more in zip(sets, larger, strict=True))


def test_a_rare_class_is_covered_like_any_other():
    model, new = train(claims(3000), target="y", validation=0.6), claims(4000, seed=1)
    held = pd.Series([y in each for y, each in zip(new.y, model.predict_interval(new), strict=True)])
    assert held.groupby(new.y).mean().tolist() == pytest.approx([0.9, 0.9], abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_a_refit_does_not_move_tied_rows_out_of_their_sets(seed):
    """A cell with one class gives all its rows one score."""
    model = train(claims(1500, seed), target="y", params={"cell_rows": 400, "probability": True})
    new = claims(2000, seed=9)
    assert np.mean([y in each for y, each in zip(new.y, model.predict_interval(new, 0.8), strict=True)]) > 0.7


def test_no_range_is_below_zero_if_no_target_was():
    frame = prices(300).assign(y=lambda frame: frame.y.clip(0))
    assert train(frame, target="y").predict_interval(NEW).low.min() == 0


def test_coverage_counts_the_weights():
    frame = prices(1500).drop(columns="region").assign(w=lambda frame: np.where(frame.b > 0.7, 1, 0.02))
    model = train(frame, target="y", weight="w", ignore=["b"])
    assert coverage(model, NEW[NEW.b > 0.7]) == pytest.approx(0.89, abs=0.05)


def test_without_held_out_rows_it_takes_left_out_ones_or_a_test_set():
    frame = prices(800)
    assert coverage(train(frame, target="y", recipe="auto", validation=0)) == pytest.approx(0.9, abs=0.05)
    assert coverage(train(frame, target="y", test=prices(500, 2))) == pytest.approx(0.9, abs=0.05)
    for fields in ({"validation": 0}, {"test": frame}):
        model = train(frame, target="y", **fields)
        assert model.report.max_interval is None
        with refusal("too_few_rows", "`validation` above 0"):
            model.predict_interval(NEW)


def test_a_level_needs_enough_rows():
    model, rows = train(IRIS, target="species"), table(IRIS)
    assert model.report.max_interval == pytest.approx(30 / 31, abs=1e-5)
    assert len(model.predict_interval(rows, model.report.max_interval)) == 150
    with refusal("too_few_rows", "at most 0.967"):
        model.predict_interval(rows, 0.99)
    with refusal("invalid_request", "`interval`"):
        model.predict_interval(rows, 90)


def test_a_model_that_has_no_intervals_says_why():
    with refusal("invalid_request", "novelty"):
        train(prices(100), task="novelty").predict_interval(prices(100))
    earlier = pnpe.load(ROOT / "tests/releases/0.1.0/churn.pnpe")
    with refusal("retrain_needed", "intervals", "Retrain"):
        earlier.predict_interval([[None] * len(earlier.features)])


@pytest.mark.parametrize(
    "damage",
    [
        {"overall": Ranks(levels=np.zeros(1))},
        {"other_labels": Ranks(misfits=[np.nan], levels=[0.5])},
        {"by_label": [("a", Ranks(misfits=[2, 1], levels=[0.5, 0.6]))]},
        {"spread": Spread(terms=[Term(column="absent")], heights=np.zeros(1))},
        {"spread": Spread(terms=[Term(column="a", knots=[0, 1])], heights=np.zeros(1))},
    ],
)
def test_a_damaged_calibration_is_refused(damage):
    model = train(prices(60), target="y")
    damaged = model.predictor.with_parts(model.predictor.part(ConformalCalibration).model_copy(update=damage))
    with refusal("invalid_model", "calibration"):
        pnpe.Model.from_bytes(pnpe.Model(damaged, model.report).export())
