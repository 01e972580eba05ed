"""The console in a real browser. The `page` fixture also watches for errors and for other hosts."""

import json
import os
import re
import subprocess
import sys

import pandas as pd
from playwright.sync_api import expect

from tests.app.console.steps import (
    TARGET,
    button,
    by_hand,
    choose,
    fits_a_phone,
    heading,
    rows_of,
    train,
)
from tests.app.server import ok

MARKUP = "<img src=x onerror=alert(1)>"


def test_penguins_go_from_upload_to_a_file_of_predictions(page, server, real_data):
    penguins = real_data / "raw" / "penguins.csv"
    page.goto("/")
    page.set_input_files("input[type=file]", penguins)
    expect(page.get_by_text("344 rows and 8 columns")).to_be_visible()
    page.get_by_label(TARGET).select_option("species")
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


def test_markup_and_quotes_in_a_file_stay_text(page, server, tmp_path, capsys):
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

    curl, client, python = page.locator(".snippet code").all_text_contents()
    row = {MARKUP: 3, quotes: quotes, "__proto__": float(page.get_by_label("__proto__").input_value())}
    wanted = ok(server.post("/predict", json={"model": MARKUP, "rows": [row]}))
    run = {"cwd": tmp_path, "env": os.environ | {"no_proxy": "*"}, "text": True}
    assert json.loads(subprocess.check_output(["sh", "-c", curl], **run)) == wanted
    assert subprocess.check_output([sys.executable, "-c", python], **run) == f"{wanted}\n"
    assert not (tmp_path / "ran").exists()
    exec(client, {})
    assert capsys.readouterr().out == f"{MARKUP}\n"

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
    assert not [call for call in page.calls if call.startswith("POST /models")]  # the service has the file


def test_regression_with_a_search(page, server, iris):
    page.goto(f"/console/datasets/{iris['id']}")
    page.get_by_label(TARGET).select_option("petal_width")
    expect(page.get_by_text("The model will predict a number")).to_be_visible()
    by_hand(page)
    page.get_by_label("Find the best settings").check()
    model = train(page, server)
    assert model["task"] == "regression"
    expect(heading(page, "Residuals")).to_be_visible()
    expect(page.locator("td.best")).to_have_count(1)
    fits_a_phone(page)
    page.go_back()
    expect(heading(page, "The model is ready")).to_be_visible()
    expect(heading(page, "Settings tried")).to_be_visible()


def test_a_model_is_exported_imported_and_made_live(page, server, iris):
    model = server.train(iris, target="species", name="travels", recipe="plain")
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


def test_the_api_reference_needs_no_other_host(page):
    page.goto("/docs")
    page.get_by_text("/health", exact=True).click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
