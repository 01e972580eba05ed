"""The slider that chooses a cut, the aims of the training form, and intervals."""

from playwright.sync_api import expect

from tests.app.console.steps import button, field, fits_a_phone, menu, request_sent, rows_of
from tests.app.server import ok
from tests.pnpe.analysis.test_cuts import claims
from tests.pnpe.analysis.test_intervals import prices


def test_the_slider_shows_a_cut_and_saves_it(page, server):
    dataset = server.dataset(claims(400, labels=("ok", "fraud")).to_csv(index=False))
    model = server.train(dataset, target="y", name="slider", recipe="auto")
    curve = model["cut_curve"]
    page.goto(f"/console/models/{model['id']}")
    page.get_by_role("slider", name="Cut").fill("70")
    flagged = int(1000 * curve["flagged"][70] + 0.5)  # `round` would take a half to the even number
    expect(page.get_by_text(f"it flags {flagged} of every 1,000")).to_be_visible()
    fits_a_phone(page)
    field(page, "Put it live at once").check()
    button(page, "Save as a new version").click()
    expect(page.get_by_text("Version 2 · live")).to_be_visible()
    expect(page.get_by_role("slider", name="Cut")).to_have_value("70")
    cut = ok(server.get("/models/slider"))["cut"]
    assert (cut["threshold"], cut["label"]) == (curve["thresholds"][70], "fraud")


def test_training_again_keeps_an_aim_or_changes_it(page, server):
    dataset = server.dataset(claims(200).to_csv(index=False))
    model = server.train(dataset, target="y", name="aimed", threshold={"recall": 0.8})
    page.goto(f"/console/models/{model['id']}")
    button(page, "Train again with other settings").click()
    expect(field(page, "That share, in %")).to_have_value("80")
    assert request_sent(page)["threshold"] == {"recall": 0.8}
    menu(page, "Cut it to").select_option("Cost least")
    menu(page, "Positive class").select_option("yes")
    field(page, "False alarms that one miss costs").fill("20")
    assert request_sent(page)["threshold"] == {"costs": {"false_positive": 1, "false_negative": 20}}
    menu(page, "Cut it to").select_option("No aim")
    assert "threshold" not in request_sent(page)
    field(page, "Threshold, in %").fill("30")
    assert request_sent(page)["threshold"] == 0.3


def test_a_prediction_has_its_range(page, server):
    model = server.train(server.dataset(prices(200).to_csv(index=False)), target="y")
    page.goto(f"/console/models/{model['id']}/predict")
    button(page, "Predict").click()
    expect(page.get_by_text("Likely range:")).to_contain_text("for 90% of rows")
    page.get_by_label("Add a 90% interval").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="predict the rows of").click()
    row = rows_of(download)[0]
    assert float(row["interval_low"]) < float(row["prediction"]) < float(row["interval_high"])
