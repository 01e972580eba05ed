import numpy as np
import pytest

from tests.service.samples import csv_rows
from tests.service.server import ok
from tests.service.toolkit.samples import column, houses, patients, post, retrain, upload

GRID = {"C": [0.001, 1, 100], "gamma": [0.1, 1000], "folds": 3}


@pytest.fixture(scope="module")
def job(server, patient_data):
    return server.ended(ok(server.submit(patient_data, target="state", search=GRID), 202))


@pytest.fixture(scope="module")
def model(server, job):
    return server.model_of(job)


def test_every_candidate_is_stored_and_the_best_is_served(model, job):
    search = model["search"]
    assert (search["metric"], search["folds"], search["complete"]) == ("accuracy", 3, True)
    by_params = {(each["params"]["C"], each["params"]["gamma"]): each for each in search["candidates"]}
    assert set(by_params) == {(C, gamma) for C in GRID["C"] for gamma in GRID["gamma"]}
    served = by_params[model["params"]["C"], model["params"]["gamma"]]
    assert served["params"] == search["best"]
    assert served["score"] == max(each["score"] for each in search["candidates"]) > 0.75
    assert served["spread"] > 0
    assert any("edge" in warning for warning in model["warnings"])
    assert len(job["progress"]["search"]["candidates"]) == job["progress"]["search"]["planned"] == 6


def test_held_out_rows_have_no_say(server, model):
    held_out = column(csv_rows(server.get(f"/models/{model['id']}/validation")), "row").astype(int) - 1
    frame = patients()
    frame.loc[held_out, "marker"] += 100
    other = server.train(upload(server, frame), target="state", search=GRID)
    assert other["search"]["candidates"] == model["search"]["candidates"]
    assert other["metrics"]["validation"] != model["metrics"]["validation"]


def test_the_stored_request_can_be_sent_again(server, model):
    again = server.model_of(ok(post(server, **model["request"]), 202))
    assert (again["request"], again["search"]["best"]) == (model["request"], model["search"]["best"])


def test_a_search_is_inherited_until_a_searched_parameter_is_given(server, model):
    assert retrain(server, model)["search"]["best"] == model["search"]["best"]
    fixed = retrain(server, model, params={"C": 7})
    assert (fixed["search"], fixed["params"]["C"]) == (None, 7)
    assert fixed["params"]["gamma"] == model["search"]["best"]["gamma"]


def test_auto_finds_what_the_defaults_miss(server):
    x = np.random.default_rng(0).uniform(0, 12, 300).round(3)
    dataset = server.dataset("x,y\n" + "".join(f"{value},{int(value) % 2}\n" for value in x))
    plain, tuned = (server.train(dataset, target="y", search=search) for search in (None, "auto"))
    assert plain["metrics"]["validation"]["accuracy"] < 0.75
    assert tuned["metrics"]["validation"]["accuracy"] > 0.88


def test_a_regressions_scores_are_in_the_targets_units(server, house_data):
    search = {"epsilon": [0.05, 2], "metric": "neg_root_mean_squared_error"}
    model = server.train(house_data, target="price", search=search)
    assert model["params"]["epsilon"] == 0.05
    best = max(each["score"] for each in model["search"]["candidates"])
    assert -best == pytest.approx(model["metrics"]["validation"]["rmse"], rel=0.5)


def best_score(server, dataset, **request):
    return server.train(dataset, search={"C": [10], "folds": 3}, **request)["search"]["candidates"][0][
        "score"
    ]


def test_folds_keep_groups_whole(server):
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(60), 5)
    frame = patients().assign(
        person=[f"p{number}" for number in people],
        marker=random.normal(size=60)[people] + random.normal(0, 1e-3, 300),
        luck=random.normal(size=60)[people],
        state=random.choice(["ill", "well"], 60)[people],
    )
    request = {"target": "state", "ignore": ["person"], "params": {"gamma": 100}}
    dataset = upload(server, frame)
    assert best_score(server, dataset, **request) > 0.9
    assert best_score(server, dataset, split={"group": "person"}, **request) < 0.7


def test_folds_in_time_only_look_back(server):
    dataset = upload(server, houses()[["area", "price"]])
    assert best_score(server, dataset, target="price") > 0.9
    assert best_score(server, dataset, target="price", split={"time": "area"}) < 0


def test_a_search_that_runs_out_of_time_says_so(server, patient_data):
    model = server.train(patient_data, target="state", search={**GRID, "max_seconds": 1e-6})
    assert (model["search"]["complete"], model["certificate"]["converged"]) == (False, True)
    assert any("max_seconds" in warning for warning in model["warnings"])
