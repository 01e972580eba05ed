import numpy as np
import pytest

from tests.pnpe.helpers import train, warns_of
from tests.pnpe.samples import houses, patients

GRID = {"C": [0.001, 1, 100], "gamma": [0.1, 1000], "folds": 3}


@pytest.fixture(scope="module")
def reports():
    return []


@pytest.fixture(scope="module")
def model(reports):
    return train(patients(), target="state", search=GRID, progress=reports.append)


def test_every_candidate_is_stored_and_the_best_is_served(model, reports):
    search, params = model.describe().search, model.report.params
    assert (search.metric, search.folds, search.complete) == ("roc_auc", 3, True)
    by_params = {(each.params.C, each.params.gamma): each for each in search.candidates}
    assert set(by_params) == {(C, gamma) for C in GRID["C"] for gamma in GRID["gamma"]}
    served = by_params[params.C, params.gamma]
    assert served.params == search.best
    assert served.score == max(each.score for each in search.candidates) > 0.75
    assert served.spread > 0
    assert warns_of(model, "edge")
    assert len(reports[-1].search.candidates) == reports[-1].search.planned == 6


def test_held_out_rows_have_no_say(model):
    frame = patients()
    frame.loc[model.held_out.scored.rows, "marker"] += 100
    other = train(frame, target="state", search=GRID)
    assert other.report.search.candidates == model.report.search.candidates
    assert other.metrics.validation != model.metrics.validation


def test_the_stored_request_can_be_sent_again(model):
    first = model.describe()
    again = train(patients(), **first.request).describe()
    assert (again.request, again.search.best) == (first.request, first.search.best)


def test_a_search_is_inherited_until_a_searched_parameter_is_given(model):
    assert train(patients(), from_model=model).report.search.best == model.report.search.best
    fixed = train(patients(), from_model=model, params={"C": 7}).report
    assert (fixed.search, fixed.params.C) == (None, 7)
    assert fixed.params.gamma == model.report.search.best["gamma"]


def test_auto_finds_what_the_defaults_miss():
    x = np.random.default_rng(0).uniform(0, 12, 300).round(3)
    text = "x,y\n" + "".join(f"{value},{int(value) % 2}\n" for value in x)
    plain, tuned = (train(text, target="y", search=search) for search in (None, "auto"))
    assert plain.metrics.validation.accuracy < 0.75
    assert tuned.metrics.validation.accuracy > 0.88


def test_a_regressions_scores_are_in_the_targets_units():
    search = {"epsilon": [0.05, 2], "metric": "neg_root_mean_squared_error"}
    model = train(houses(), target="price", search=search)
    assert model.report.params.epsilon == 0.05
    best = max(each.score for each in model.report.search.candidates)
    assert -best == pytest.approx(model.metrics.validation.rmse, rel=0.5)


def best_score(frame, **fields):
    return train(frame, search={"C": [10], "folds": 3}, **fields).report.search.candidates[0].score


def test_folds_keep_groups_whole():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(60), 5)
    frame = patients().assign(
        person=[f"p{number}" for number in people],
        marker=random.normal(size=60)[people] + random.normal(0, 1e-3, 300),
        luck=random.normal(size=60)[people],
        state=random.choice(["ill", "well"], 60)[people],
    )
    fields = {"target": "state", "params": {"gamma": 100}}
    assert best_score(frame.drop(columns="person"), **fields) > 0.9
    assert best_score(frame, split={"group": "person"}, ignore=["person"], **fields) < 0.7


def test_folds_in_time_only_look_back():
    frame = houses()[["area", "price"]]
    assert best_score(frame, target="price") > 0.9
    assert best_score(frame, target="price", split={"time": "area"}) < 0


def test_a_search_that_runs_out_of_time_says_so():
    model = train(patients(), target="state", search={**GRID, "max_seconds": 1e-6})
    assert (model.report.search.complete, model.certificate.converged) == (False, True)
    assert warns_of(model, "max_seconds")


def test_the_default_metric_follows_the_number_of_classes(model):
    three = patients().assign(state=lambda rows: rows.state.where(rows.luck < 0.8, "away"))
    assert train(three, from_model=model).report.search.metric == "accuracy"


def test_roc_auc_is_found_though_some_folds_lack_the_rare_class():
    frame = patients(60).assign(state=lambda rows: rows.marker.rank() > 57)
    search = train(frame, target="state", search={"C": [0.1, 10]}, validation=0).report.search
    assert (search.metric, search.candidates[0].score > 0.5) == ("roc_auc", True)
