"""What the form sends, and what it keeps."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.app.console.steps import (
    NOVELTY,
    TARGET,
    button,
    by_hand,
    field,
    menu,
    open_dataset,
    refusal,
    request_sent,
    tick,
    ticked,
    train,
    unfold,
)


def visits(seed=0, rows=60):
    random = np.random.default_rng(seed)
    spend = random.normal(size=rows).round(3)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "site": "shop",
            "spend": spend,
            "age": random.integers(20, 70, rows),
            "share": random.uniform(0.5, 2, rows).round(2),
            "outcome": np.where(spend + random.normal(0, 0.5, rows) > 0, "good", "bad"),
        }
    ).to_csv(index=False)


@pytest.fixture(scope="module")
def dataset(server):
    return server.dataset(visits(), "visits.csv")


def test_by_default_it_leaves_every_choice_to_the_service(page, dataset):
    open_dataset(page, dataset)
    usual = {"dataset_id": dataset["id"], "ignore": [], "promote": False, "params": {}}
    assert request_sent(page) == usual | {"target": "outcome"}

    unfold(page, "Advanced settings")
    field(page, "Threshold, in %").fill("30")
    button(page, "Train").click()
    expect(menu(page, "Positive class")).to_be_focused()
    menu(page, "Positive class").select_option("bad")
    assert request_sent(page) == usual | {"target": "outcome", "positive_class": "bad", "threshold": 0.3}

    by_hand(page)
    menu(page, "Kernel").select_option("Tanimoto")
    expect(field(page, "Gamma")).to_be_hidden()
    field(page, "C, the cost of an error").fill("3")
    assert request_sent(page)["params"] == {"kernel": "tanimoto", "C": 3, "probability": True}

    menu(page, "How to fit").select_option("Automatically")
    page.get_by_label(TARGET).select_option(NOVELTY)
    assert request_sent(page) == usual | {"task": "novelty"}


def test_the_ticks_are_what_the_model_uses_and_survive_a_reload_and_back(page, server, dataset):
    open_dataset(page, dataset)
    page.get_by_label(TARGET).select_option("age")
    field(page, "Type of id").select_option("Category")
    tick(page, "outcome").uncheck()
    unfold(page, "Advanced settings")
    menu(page, "Row weights").select_option("By share")
    page.get_by_label("Make it live").check()
    page.reload()
    expect(field(page, "Type of id")).to_have_value("categorical")
    expect(page.get_by_label("Make it live")).to_be_visible()
    assert ticked(page) == ["spend"]
    field(page, "Name").fill("ticks")
    assert list(train(page, server)["columns"]) == ["spend"]

    page.evaluate("history.go(-2)")
    expect(page.get_by_label(TARGET)).to_have_value("age")
    expect(page.get_by_label("Make it live")).not_to_be_checked()
    assert ticked(page) == ["spend"]
    page.get_by_label(TARGET).select_option(NOVELTY)
    assert ticked(page) == ["site", "spend", "age"]  # another value of a constant would be unusual
    tick(page, "site").uncheck()
    assert list(train(page, server)["columns"]) == ["spend", "age"]


def test_arffs_own_weights_and_labels_are_shown_as_no_features(page, server):
    rows = "".join(f"{row / 7},{'ab'[row % 2]},{{{1 + row % 3}}}\n" for row in range(30))
    arff = f"@relation r\n@attribute x numeric\n@attribute kind {{a,b}}\n@data\n{rows}"
    open_dataset(page, server.dataset(arff))
    page.get_by_label(TARGET).select_option(NOVELTY)
    assert ticked(page) == ["x"]
    assert request_sent(page)["weight"] == "instance_weight"
    unfold(page, "Advanced settings")
    menu(page, "Row weights").select_option("All equal")
    model = train(page, server)
    assert (list(model["columns"]), model["request"]["weight"]) == (["x"], None)


def test_train_again_is_the_same_request_without_promote(page, server, dataset):
    page.refusals.append(404)
    more, test = server.dataset(visits(1), "more.csv"), server.dataset(visits(2), "test.csv")
    fields = {
        "dataset_id": [dataset["id"], more["id"]],
        "test_dataset_id": test["id"],
        "target": "outcome",
        "name": "again",
        "ignore": ["share", "age"],
        "positive_class": "bad",
        "threshold": 0.3,
        "seed": 7,
        "search": {"gamma": [0.5], "folds": 2},
        "params": {"C": 2, "class_weight": {"bad": 2}, "huber": 0.4},
    }
    model = server.train(dataset, promote=True, **fields)
    page.goto(f"/console/models/{model['id']}")
    button(page, "Train again with other settings").click()
    expect(tick(page, "Also train on more.csv")).to_be_checked()
    expect(field(page, "Threshold, in %")).to_have_value("30")
    page.reload()
    same = {name: value for name, value in model["request"].items() if name != "from_model"}
    assert request_sent(page) == same | {"promote": False}

    field(page, "Threshold, in %").fill("45")
    assert request_sent(page) == same | {"promote": False, "threshold": 0.45}

    assert server.delete(f"/datasets/{test['id']}").status_code == 204
    page.reload()
    expect(page.get_by_text("test data was deleted")).to_be_visible()
    tick(page, "Also train on more.csv").uncheck()
    page.get_by_label(TARGET).select_option("spend")
    page.get_by_label("Find the best settings").uncheck()
    changed = train(page, server)["request"]
    assert (changed["task"], changed["dataset_id"], changed["validation"]) == (
        "regression",
        dataset["id"],
        0.2,
    )
    assert (changed["seed"], changed["ignore"], changed["params"]["C"]) == (7, ["share", "age"], 2)


def test_each_refusal_names_a_step_on_the_page(page, server, dataset):
    page.refusals += [409, 422]
    server.train(dataset, target="outcome", name="refusing", params={"kernel": "linear"})
    open_dataset(page, dataset)

    def refused(*words):
        button(page, "Train").click()
        refusal(page, *words)

    page.get_by_label(TARGET).select_option("site")
    refused("only one class", f"or “{NOVELTY}”")
    page.get_by_label(TARGET).select_option("outcome")
    for name in ticked(page):
        tick(page, name).uncheck()
    refused("Tick at least one")

    tick(page, "spend").check()
    by_hand(page)
    field(page, "Gamma").fill("wide")
    refused("“Gamma”: give a positive number")
    expect(field(page, "Gamma")).to_be_focused()
    field(page, "Gamma").fill("")
    menu(page, "Task").select_option("Regression")
    refused("needs a target of numbers", "Set “Task” to “Automatic”")
    menu(page, "Task").select_option("Automatic")
    menu(page, "Row weights").select_option("By spend")
    tick(page, "age").check()
    refused("“Row weights”: column 'spend' goes down to")
    menu(page, "Row weights").select_option("All equal")
    field(page, "Name").fill("refusing")
    page.get_by_label("Make it live").check()
    refused("Untick “Make it live”")
