"""The tutorial's steps in the browser: from a table with a rare class to a cut, reasons and drift."""

import runpy

import numpy as np
from playwright.sync_api import expect

from tests.app.console.steps import TARGET, button, choose, field, fits_a_phone, heading, rows_of, train
from tests.app.samples import ROOT
from tests.app.server import ok


def test_from_a_rare_class_to_a_saved_cut_an_explained_row_and_drift(page, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/loans.py"))
    applications = (tmp_path / "applications.csv").read_bytes()
    page.goto("/")
    choose(page, (tmp_path / "loans.csv").read_bytes(), "loans.csv")
    expect(page.get_by_label(TARGET).locator("option:checked")).to_have_text("defaulted")
    fits_a_phone(page)
    curve = train(page, server)["cut_curve"]
    assert curve["precision"][-1] < 0.1

    place = int(np.argmax(np.array(curve["recall"]) >= 0.8))
    page.get_by_role("slider", name="Cut").fill(str(place))
    fits_a_phone(page)
    field(page, "Put it live at once").check()
    button(page, "Save as a new version").click()
    expect(page.get_by_text("Version 2 · live")).to_be_visible()
    assert ok(server.get("/models/loans"))["cut"]["threshold"] == curve["thresholds"][place]

    page.get_by_role("link", name="Make predictions").click()
    field(page, "late_payments").fill("4")
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_have_text("yes")
    why = page.get_by_role("region", name="Why")
    expect(why).to_contain_text("Bars to the right speak for “yes”")
    expect(why.get_by_role("listitem").first).to_contain_text("late_payments: 4")
    expect(why.locator(".number").first).to_contain_text("+")

    page.get_by_label("Add the three main reasons").check()
    with page.expect_download() as download:
        choose(page, applications, "applications.csv")
    rows = rows_of(download)
    assert len(rows) == 500
    assert {row["reason_3"] for row in rows} <= set(rows[0])
    fits_a_phone(page)

    page.get_by_role("link", name="Drift").click()
    expect(heading(page, "Live traffic")).to_be_visible()
    choose(page, applications, "applications.csv")
    traffic, file = page.locator("[data-part=verdict]").first, page.locator("[data-part=verdict]").nth(1)
    expect(file).to_contain_text("In 500 rows of applications.csv, 2 of 6 columns have drifted.")
    expect(traffic).to_contain_text("In 501 rows")
    for name in ("amount", "channel"):
        expect(page.get_by_role("listitem").filter(has_text=f"{name} Drifted")).to_have_count(2)
    fits_a_phone(page)
