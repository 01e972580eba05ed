"""The console in a real browser. The `page` fixture also watches for errors and for other hosts."""

import csv
import json
import os
import re
import subprocess
import sys

import pandas as pd
from playwright.sync_api import expect

from tests.service.samples import noise
from tests.service.server import ok

MARKUP = "<img src=x onerror=alert(1)>"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def choose(page, content, name="data.csv"):
    content = content.encode() if isinstance(content, str) else content
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/csv", "buffer": content})


def train(page, server):
    """Presses Train, and waits for the model's page."""
    button(page, "Train").click()
    expect(heading(page, "How good is it?")).to_be_visible()
    return ok(server.get(f"/models/{page.url.rpartition('/')[2]}"))


def rows_of(download):
    with open(download.value.path(), newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


def test_penguins_go_from_upload_to_a_file_of_predictions(page, server, real_data):
    penguins = real_data / "raw" / "penguins.csv"
    page.goto("/")
    page.set_input_files("input[type=file]", penguins)
    expect(page.get_by_text("344 rows and 8 columns")).to_be_visible()
    page.get_by_label("What do you want to predict?").select_option("species")
    page.get_by_role("checkbox", name="year").uncheck()
    model = train(page, server)
    assert (model["request"]["target"], model["request"]["ignore"]) == ("species", ["year"])
    expect(page.get_by_text("proved to be within")).to_be_visible()
    for title in ("Where it goes wrong", "Which columns matter", "ROC curve", "Calibration"):
        expect(heading(page, title)).to_be_visible()
    expect(page.get_by_text("Always answering “Adelie”")).to_be_visible()

    page.get_by_role("link", name="Make predictions").click()
    expect(heading(page, "Predict a whole file")).to_be_visible()
    with page.expect_download() as download:
        page.set_input_files("input[type=file]", penguins)
    assert download.value.suggested_filename == "penguins-predictions.csv"
    rows = rows_of(download)
    assert len(rows) == 344
    assert sum(row["prediction"] == row["species"] for row in rows) >= 335


def test_markup_and_quotes_in_a_file_stay_text(page, server, tmp_path):
    quotes = 'it\'s "$(touch ran)" `touch ran` \\ !'
    frame = pd.DataFrame(
        {MARKUP: range(60), quotes: [quotes, "b", "c"] * 20, "__proto__": [0.5, 2, 3, 1] * 15}
    )
    frame[MARKUP] = frame[MARKUP] * 1.5
    frame["label"] = [MARKUP] * 45 + ["other"] * 15

    def shows_text():
        expect(page.locator("main").get_by_text(MARKUP).filter(visible=True).first).to_be_visible()
        assert page.locator("main img").count() == 0

    page.goto("/")
    choose(page, frame.to_csv(index=False), f"{MARKUP}.csv")
    expect(page.get_by_role("checkbox", name=MARKUP)).to_be_visible()
    shows_text()
    train(page, server)
    expect(page.get_by_role("rowheader", name=MARKUP).first).to_be_visible()
    shows_text()
    fits_a_phone(page)
    page.get_by_role("link", name="Make predictions").click()
    page.get_by_label(MARKUP).fill("3")
    page.get_by_role("combobox").select_option(quotes)
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_have_text(MARKUP)
    shows_text()

    curl, python = page.locator(".snippet code").all_text_contents()
    row = {MARKUP: 3, quotes: quotes, "__proto__": float(page.get_by_label("__proto__").input_value())}
    wanted = ok(server.post("/predict", json={"model": MARKUP, "rows": [row]}))
    run = {"cwd": tmp_path, "env": os.environ | {"no_proxy": "*"}, "text": True}
    assert json.loads(subprocess.check_output(["sh", "-c", curl], **run)) == wanted
    assert subprocess.check_output([sys.executable, "-c", python], **run) == f"{wanted}\n"
    assert not (tmp_path / "ran").exists()

    for path in ("/", "/console/models", "/console/datasets", "/console/jobs"):
        page.goto(path)
        shows_text()


def test_the_example_works_by_keyboard_alone(page):
    def tab_to(text):
        target = page.locator("main").locator("a, button").filter(has_text=re.compile(text)).first
        target.wait_for()
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reached {text}")

    page.goto("/")
    tab_to("Try the example")
    tab_to("^Train$")
    tab_to("Make predictions")
    with page.expect_download() as download:
        tab_to("predict the rows of iris.csv")
    assert {row["prediction"] for row in rows_of(download)} == {"setosa", "versicolor", "virginica"}


def test_a_reading_can_be_corrected(page, server):
    page.refusals.append(422)
    lines = [
        f"{row % 3 + 1},{-999 if row == 7 else row / 10},{'é' if row < 20 else 'o'}" for row in range(40)
    ]
    page.goto("/")
    choose(page, "\n".join(["zone,size,kind", *lines]).encode("cp1252"))
    expect(page.get_by_role("alert")).to_contain_text("encoding")
    expect(page.get_by_label("Encoding")).to_be_focused()
    page.keyboard.type("cp1252\n")

    page.get_by_text("How the file was read").click()
    page.get_by_label("Marks for a missing value").fill("-999")
    button(page, "Read the file again").click()
    expect(page.get_by_role("row", name=re.compile("size.*1 missing"))).to_be_visible()
    page.get_by_label("Type of zone").select_option("Category")
    assert train(page, server)["columns"] == {"zone": "categorical", "size": "numeric"}


def test_regression_with_a_search(page, server, iris):
    page.goto(f"/console/datasets/{iris['id']}")
    page.get_by_label("What do you want to predict?").select_option("petal_width")
    expect(page.get_by_text("The model will predict a number")).to_be_visible()
    page.get_by_label("Find the best settings").check()
    model = train(page, server)
    assert model["task"] == "regression"
    expect(heading(page, "Residuals")).to_be_visible()
    expect(page.locator("td.best")).to_have_count(1)
    fits_a_phone(page)
    page.go_back()
    expect(heading(page, "The model is ready")).to_be_visible()
    expect(heading(page, "Settings tried")).to_be_visible()


def test_novelty(page, server, iris):
    page.goto(f"/console/datasets/{iris['id']}")
    page.get_by_label("What do you want to predict?").select_option("Nothing: find unusual rows")
    assert train(page, server)["params"]["nu"] == 0.05
    expect(heading(page, "Scores of the held-out rows")).to_be_visible()
    page.get_by_role("link", name="Make predictions").click()
    page.get_by_label("petal_length").fill("90")
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_have_text("unusual")


def test_a_model_is_exported_imported_and_made_live(page, server, iris):
    model = server.train(iris, target="species", name="travels")
    page.goto(f"/console/models/{model['id']}/versions")
    for label, extension in (("ONNX", "onnx"), ("for LIBSVM", "libsvm"), ("for pnpe", "pnpe")):
        with page.expect_download() as download:
            button(page, f"Download {label}").click()
        assert download.value.suggested_filename == f"travels-v1.{extension}"
    page.goto("/console/models")
    with page.expect_file_chooser() as chooser:
        button(page, "Import a model").click()
    chooser.value.set_files(download.value.path())
    expect(page.get_by_text("This model was imported.")).to_be_visible()
    page.get_by_role("link", name="Versions and export").click()
    button(page, "Make live: version 2").click()
    expect(button(page, "Make live: version 1")).to_be_visible()
    assert ok(server.get("/models/travels"))["version"] == 2


def test_a_running_job_is_drawn_and_can_be_cancelled(page, server):
    endless = {"C": 1e6, "gamma": 1, "tol": 1e-12}
    job = ok(server.submit(server.dataset(noise(20_000)), target="y", params=endless), 202)
    try:
        page.goto(f"/console/jobs/{job['id']}")
        expect(page.get_by_role("img", name="The relative gap over time")).to_be_visible()
        button(page, "Cancel").click()
        expect(heading(page, "Training was cancelled")).to_be_visible()
    finally:
        server.post(f"/jobs/{job['id']}/cancel")


def test_a_failed_job_leads_back_to_its_settings(page, server, iris):
    overflow = {"kernel": "poly", "degree": 900, "gamma": 100}
    job = server.ended(ok(server.submit(iris, target="species", scale="none", params=overflow), 202))
    page.goto(f"/console/jobs/{job['id']}")
    expect(page.get_by_role("alert")).to_have_text(job["error"]["detail"])
    button(page, "Change the settings and try again").click()
    expect(page.get_by_label("Degree")).to_have_value("900")


def test_an_unknown_address_says_so(page):
    page.refusals.append(404)
    for path in ("/console/nowhere", "/console/models/no-such-model"):
        page.goto(path)
        expect(heading(page, "Not found")).to_be_visible()


def test_the_api_reference_needs_no_other_host(page):
    page.goto("/docs")
    page.get_by_text("/health", exact=True).click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
