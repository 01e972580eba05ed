"""What a model's pages say of it."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.app.console.steps import (
    NOVELTY,
    TARGET,
    button,
    by_hand,
    field,
    fits_a_phone,
    heading,
    open_dataset,
    refusal,
    request_sent,
    rows_of,
    train,
)
from tests.app.samples import ROOT
from tests.app.server import ok

LINEAR = {"kernel": "linear"}


def normal(rows, names):
    return pd.DataFrame(
        np.random.default_rng(0).normal(size=(rows, len(names))).round(3), columns=list(names)
    )


def card(page, title):
    return page.locator("section", has=heading(page, title))


def open_model(page, model, tab=""):
    page.goto(f"/console/models/{model['id']}{tab}")


def test_a_rare_class_leads_with_its_own_scores_and_the_threshold_is_explained(page, server):
    frame = normal(600, "abn")
    frame["fraud"] = np.where(frame.a + 0.6 * frame.pop("n") > 1.6, "yes", "no")
    dataset = server.dataset(frame.to_csv(index=False))
    server.train(dataset, target="fraud", name="rare", params=LINEAR)
    model = server.train(dataset, target="fraud", name="rare", threshold=0.1, params=LINEAR)
    area = model["metrics"]["validation"]["headline"][0]
    open_model(page, model)
    scores = card(page, "How good is it?")
    expect(scores.locator(".headline")).to_have_text(f"{area['value']:.3f}")
    expect(scores).to_contain_text(f"{area['low']:.3f} to {area['high']:.3f}")
    assert scores.get_by_role("rowheader").all_text_contents()[:2] == ["Average precision", "Recall"]
    fits_a_phone(page)

    page.get_by_role("link", name="Make predictions").click()
    field(page, "a").fill("1.2")
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_have_text("yes")
    expect(page.locator(".bars li").first).to_contain_text("no")
    expect(page.get_by_text("It answers “yes” once the probability of that reaches 10%")).to_be_visible()

    page.get_by_role("link", name="Versions and export").click()
    for fact, versions in {
        "Probabilities": ["Yes", "No"],
        "Threshold": ["“yes” from 10%", "None"],
        "Proof": ["Certified, gap"] * 2,
    }.items():
        expect(page.get_by_role("row", name=fact).get_by_role("cell")).to_contain_text(versions)


def test_a_model_that_learned_nothing_says_so_first_and_a_sample_is_called_one(page, server):
    dataset = server.dataset(normal(1000, "xy").to_csv(index=False))
    model = server.train(dataset, target="y", name="useless", validation=0.8, params={"gamma": 50})
    open_model(page, model)
    expect(page.locator("main > .tabs + *")).to_contain_text("does not beat its baseline")
    expect(page.get_by_text("does not beat its baseline")).to_have_count(1)
    rows = model["metrics"]["validation"]["rows"]
    for title in ("Predictions against the truth", "Residuals"):
        expect(card(page, title)).to_contain_text(f"a sample of 300 of the {rows} held-out rows")
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("row", name="useless")).to_contain_text("Does not beat baseline")


def test_novelty_is_checked_against_labels_and_its_chart_counts_as_the_service_does(page, server):
    frame = normal(400, "ab")
    frame["state"] = np.where(np.hypot(frame.a, frame.b) > 2.4, "broken", "fine")
    open_dataset(page, server.dataset(frame.to_csv(index=False)))
    page.get_by_label(TARGET).select_option(NOVELTY)
    page.get_by_label("which rows are truly unusual").select_option("state")
    page.get_by_label("How many rows in 100").fill("10")
    model = train(page, server)
    assert list(model["columns"]) == ["a", "b"]
    assert (model["request"]["recipe"], model["params"]["nu"]) == ("auto", 0.1)
    expect(card(page, "How good is it?")).to_contain_text("Rows labelled “fine” count as ordinary")
    expect(card(page, "How good is it?")).to_contain_text("ROC AUC")
    series = page.evaluate("Object.values(Chart.instances)[0].data.datasets.map(({ data }) => data)")
    unusual, ordinary = (sum(bar["y"] for bar in bars) for bars in series)
    measured = model["metrics"]["validation"]
    assert (unusual, unusual + ordinary) == (measured["novel_rows"], measured["rows"])

    page.get_by_role("link", name="Make predictions").click()
    field(page, "a").fill("90")
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_have_text("unusual")


def test_many_classes_get_a_list_of_mistakes_and_their_held_out_rows_outlive_the_data(page, server):
    frame = normal(250, "x").assign(intent_id=np.arange(250) % 25)
    frame["x"] += frame.intent_id
    dataset = server.dataset(frame.to_csv(index=False))
    model = server.train(dataset, target="intent_id", params=LINEAR)
    open_dataset(page, dataset)
    page.get_by_label(TARGET).select_option("intent_id")
    expect(page.get_by_text("will choose among 25 answers")).to_be_visible()
    button(page, "Delete this data").click()
    expect(heading(page, "Data")).to_be_visible()
    assert "held-out rows lose their columns" in page.questions[0]

    open_model(page, model)
    expect(page.get_by_role("group", name="Commonest mistakes")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Download the held-out rows").click()
    assert "x" not in rows_of(download)[0]


def test_a_version_of_another_task_goes_live_only_when_confirmed(page, server):
    page.refusals.append(409)
    dataset = server.dataset(normal(40, "x").assign(y=np.arange(40) % 3).to_csv(index=False))
    for task in ("classification", "regression"):
        model = server.train(dataset, target="y", task=task, name="swapped", params=LINEAR)
    open_model(page, model, "/versions")
    button(page, "Make live: version 2").click()
    expect(button(page, "Make live: version 1")).to_be_visible()
    [question] = page.questions
    assert "Make it live anyway?" in question
    assert "`" not in question
    assert ok(server.get("/models/swapped"))["task"] == "regression"


def test_a_model_of_the_first_release_has_all_its_pages(page, server):
    page.refusals.append(409)
    file = (ROOT / "tests" / "releases" / "0.1.0" / "churn.pnpe").read_bytes()
    model = ok(server.post("/models", files={"file": file}, data={"name": "early"}), 201)
    open_model(page, model)
    expect(card(page, "How good is it?")).to_contain_text("of its predictions are right")
    page.get_by_role("link", name="Make predictions").click()
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_be_visible()
    expect(page.get_by_text("To see why, train this model again.")).to_be_visible()
    page.get_by_role("link", name="Versions and export").click()
    expect(page.get_by_role("row", name="Fitted")).to_contain_text("By hand")


def test_the_recipe_says_what_it_chose_and_can_be_sent_again_or_left(page, server):
    page.refusals.append(422)
    frame = normal(300, "abn")
    frame["fraud"] = np.where(frame.a + 0.4 * frame.pop("n") > 1.3, "bad", "good")
    open_dataset(page, server.dataset(frame.to_csv(index=False)))
    model = train(page, server)
    assert model["request"]["recipe"] == "auto"
    assert card(page, "What it chose").get_by_role("listitem").all_text_contents() == model["choices"] != []
    for words in ("Huber-smoothed hinge", "Whole problem"):
        expect(card(page, "Its certificate")).to_contain_text(words)
    cut = f"“bad” once the probability of that reaches {100 * (1 - model['cut']['threshold']):.1f}"
    expect(card(page, "How good is it?")).to_contain_text(cut.removesuffix(".0"))

    page.get_by_role("link", name="Versions and export").click()
    button(page, "Download for LIBSVM").click()
    refusal(page, "“How to fit” set to “By hand”")
    page.go_back()
    button(page, "Train again with other settings").click()
    assert {"from_model": None, "test_dataset_id": None} | request_sent(page) == model["request"]
    by_hand(page)
    assert train(page, server)["request"]["recipe"] == "plain"
    expect(heading(page, "What it chose")).to_be_hidden()
