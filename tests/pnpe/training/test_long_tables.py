"""The auto recipe beyond the rows that it fits exactly. Lowered limits make small tables long."""

import numpy as np
import pandas as pd
import pytest

import pnpe
from pnpe.training.planning import long_tables
from pnpe.training.recipes.auto import layout, learning, rows
from pnpe.training.recipes.auto.layout import ModelLayout
from tests.pnpe.helpers import warns_of
from tests.pnpe.samples import normal


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    for name in ("MOST_ROWS", "MOST_WITH_MANY_CLASSES"):
        monkeypatch.setattr(rows, name, 800)
    monkeypatch.setattr(learning, "_MOST_POOLED_ROWS", 1000)
    monkeypatch.setattr(learning, "_MOST_STRETCH", 1)
    monkeypatch.setattr(learning, "_STEPS_A_ROUND", 6)


def train(frame, **fields):
    return pnpe.train(frame, **{"target": "y", "validation": 0} | fields)


def says(model, words):
    return any(words in choice for choice in model.report.choices)


def chequered(count, seed=0, classes=2):
    frame = pd.DataFrame(np.random.default_rng(seed).uniform(0, 7, (count, 2)), columns=["a", "b"])
    return frame.assign(y=[f"class {number}" for number in frame.astype(int).sum(axis=1) % classes])


def test_a_smooth_noisy_table_gets_a_basis_and_true_probabilities():
    frame, random = normal(4000, "ab")
    truth = 1 / (1 + np.exp(2 - 1.2 * frame.a))
    model = train(frame.assign(y=random.random(4000) < truth))
    assert (model.certificate.scope, model.certificate.proved) == ("basis", True)
    assert (model.report.training_rows, model.report.request.params.max_vectors) == (4000, None)
    assert model.report.support_vectors <= model.report.params.max_vectors
    assert says(model, "over a basis")
    assert np.abs(model.predict_proba(frame)[True] - truth).mean() < 0.04


@pytest.mark.parametrize("classes", [2, 3])
def test_a_detailed_table_gets_cells(classes):
    stages, new = set(), chequered(500, 1, classes)
    model = train(chequered(4000, 0, classes), progress=lambda report: stages.add(report.stage))
    assert (model.certificate.scope, model.certificate.proved) == ("cells", True)
    assert says(model, "trial rows")
    assert says(model, "cells of neighbours")
    assert (model.predict(new) == new.y).mean() > 0.88
    assert {"kernel", "trial"} <= stages


def test_separable_classes_are_fitted_exactly(monkeypatch):
    monkeypatch.setattr(rows, "MOST_ROWS", 2000)
    frame = normal(4000, "ab")[0]
    model = train(frame.assign(a=frame.a + 2 * np.sign(frame.a), y=frame.a > 0))
    assert (model.certificate.scope, model.certificate.proved) == ("exact", True)
    assert says(model, "few rows near the margin")


def test_an_overlap_that_the_regions_miss_still_rules_out_an_exact_fit(monkeypatch):
    frame, random = normal(6000, "ab")
    monkeypatch.setattr(layout.Trial, "_regions", lambda *_: [(np.arange(300), np.arange(300, 400))])
    model = train(frame.assign(y=(frame.index >= 400) & (random.random(6000) < 0.5)))
    assert model.certificate.scope != "exact"


def test_a_regression_is_the_same_each_time_and_its_refit_keeps_the_layout():
    frame = chequered(3000)
    frame["y"] = np.sin(3 * frame.a) * np.sin(3 * frame.b)
    first, second = (train(frame, validation=0.2) for _ in range(2))
    assert (first.certificate.scope, first.report.training_rows) == ("cells", 3000)
    assert first.metrics.validation.rmse < 0.1
    assert first.predict(frame[:50]).equals(second.predict(frame[:50]))


@pytest.mark.parametrize("params", [{"max_vectors": 60}, {"cell_rows": 300}])
def test_the_request_s_own_layout_is_obeyed(params):
    model = train(chequered(1200), params=params)
    assert model.report.params.model_dump(include={"max_vectors", "cell_rows"}, exclude_none=True) == params
    assert not says(model, "trial rows")


def test_novelty_gets_a_basis_and_flags_its_share():
    model = pnpe.train(normal(4000, "abc")[0], task="novelty", validation=0)
    assert (model.certificate.scope, model.report.training_rows) == ("basis", 4000)
    assert (model.predict(normal(4000, "abc", seed=1)[0]) == -1).mean() == pytest.approx(0.05, abs=0.02)


def test_the_plain_recipe_stays_exact():
    assert train(chequered(1200), recipe="plain").certificate.scope == "exact"


@pytest.mark.parametrize(
    ("count", "width", "limit"), [(50_000, 20, None), (10**6, 20, 9000), (10**7, 30, None)]
)
def test_no_candidate_passes_the_limits_of_a_model(count, width, limit):
    found = layout.candidates(np.broadcast_to(0.0, (count, width)), 25_000, limit)
    vectors = [each.max_vectors or count for each in found]
    assert len(found) > 1
    assert vectors == sorted(vectors)
    assert max(vectors) <= min(limit or count, 2**29 / 8 / width)


def test_a_smaller_model_wins_only_if_it_is_about_as_good():
    small, large = ModelLayout(10), ModelLayout(None, 10)
    losses, noise = np.random.default_rng(0).random((2, 2000))
    noise -= noise.mean()
    assert layout.best({small: losses + noise + 0.002, large: losses}) == small
    assert layout.best({small: losses + noise / 100 + 0.002, large: losses}) == large


def test_few_rows_are_held_out_and_there_is_no_refit_unless_asked(monkeypatch):
    monkeypatch.setattr(long_tables, "_HELD_OUT_ROWS", 50)
    frame = normal(700, "ay")[0]
    model = pnpe.train(frame, "y")
    assert model.metrics.validation.rows == pytest.approx(50, abs=5)
    assert model.report.training_rows == 700 - model.metrics.validation.rows
    assert not warns_of(model, "model that was scored")
    for other in (pnpe.train(frame, "y", validation=0.2), pnpe.train(frame[:100], from_model=model)):
        assert (other.report.request.validation, other.report.request.refit) == (0.2, True)
