"""The page that predicts a file or one row."""

import io

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.app.console.steps import TARGET, button, choose, field, heading, menu, refusal, rows_of, train
from tests.app.samples import IRIS


def test_a_row_takes_any_category_and_shows_only_its_own_answer(page, churn_model):
    page.goto(f"/console/models/{churn_model['id']}/predict")
    menu(page, "Known values").first.select_option("Paris")
    expect(field(page, "city")).to_have_value("Paris")
    assert field(page, "joined").input_value().count("-") == 2

    held = []
    page.route("**/predict", lambda route: held.append(route), times=1)
    with page.expect_request("**/predict"):
        button(page, "Predict").click()
    with page.expect_event("requestfailed"):
        field(page, "city").fill("Lagos")
    expect(page.get_by_role("alert")).to_be_hidden()
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_be_visible()
    expect(page.get_by_role("status").last).to_contain_text("Lagos")


def test_a_scored_file_comes_back_in_its_own_form(page, iris_model):
    lines = IRIS.replace(",", ";").replace(".", ",").splitlines()[:3]
    page.goto(f"/console/models/{iris_model['id']}/predict")
    with page.expect_download() as download:
        choose(page, "\ufeff" + "\r\n".join(lines))
    header, first, _ = download.value.path().read_bytes().decode().splitlines()
    assert header.startswith(f"\ufeff{lines[0]};prediction;")
    assert first.startswith(f"{lines[1]};setosa;")
    assert "." not in first


def saved(frame, form):
    if form == "csv":
        return frame.to_csv(index=False)
    if form == "jsonl":
        return frame.to_json(orient="records", lines=True)
    file = io.BytesIO()
    frame.to_parquet(file)
    return file.getvalue()


@pytest.mark.parametrize("form", ["parquet", "jsonl", "csv"])
def test_embeddings_in_one_column_train_and_predict(page, server, real_data, form):
    page.refusals.append(422)
    with np.load(real_data / "banking77.npz") as arrays:
        vectors, intents = arrays["X_train"].astype(float).round(5), arrays["y_train"]
    rows = np.concatenate([np.flatnonzero(intents == intent)[:20] for intent in (3, 30, 60)])
    frame = pd.DataFrame({"intent": intents[rows], "embedding": vectors[rows].tolist()})
    page.goto("/")
    choose(page, saved(frame, form), f"intents.{form}")
    expect(field(page, "Type of embedding")).to_have_value("vector")
    expect(page.get_by_role("row", name="embedding").first).to_contain_text("384 numbers each")
    assert page.get_by_label(TARGET).locator("option").all_text_contents()[:-1] == ["intent"]
    assert train(page, server)["columns"] == {"embedding": "vector"}

    page.get_by_role("link", name="Make predictions").click()
    expect(heading(page, "Predict a whole file")).to_be_visible()
    with page.expect_download() as download:
        choose(page, saved(frame, form), f"intents.{form}")
    assert [int(row["prediction"]) for row in rows_of(download)] == frame.intent.tolist()
    page.get_by_role("textbox").fill("0.1, 0.2")
    button(page, "Predict").click()
    refusal(page, "384")
    unseen = vectors[np.flatnonzero(intents == 30)[25]]
    page.get_by_role("textbox").fill(str(unseen))  # as NumPy prints it, over many lines
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_have_text("30")
