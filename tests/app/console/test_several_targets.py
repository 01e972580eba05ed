"""Choosing several targets, and using their model."""

from playwright.sync_api import expect

from tests.app.console.steps import (
    TARGET,
    button,
    fits_a_phone,
    heading,
    menu,
    open_dataset,
    request_sent,
    tick,
    ticked,
    train,
    unfold,
)
from tests.pnpe.orders import orders


def test_from_ticked_targets_to_a_row_and_back(page, server):
    open_dataset(page, server.dataset(orders().to_csv(index=False), "shipments.csv"))
    menu(page, TARGET).select_option("late")
    unfold(page, "Predict more columns too")
    for name in ("size", "cost"):
        tick(page.get_by_role("group", name="More targets"), name).check()
    assert ticked(page) == ["distance", "weight", "carrier"]
    model = train(page, server)
    assert model["request"]["target"] == ["late", "size", "cost"]

    expect(heading(page, "Results for “late”")).to_be_visible()
    page.get_by_role("group", name="Targets").get_by_role("link", name="cost").click()
    expect(heading(page, "Results for “cost”")).to_be_visible()
    expect(page.locator(".headline")).to_have_text(
        f"{model['metrics']['targets']['cost']['validation']['r2']:.3f}"
    )
    fits_a_phone(page)

    button(page, "Train again with other settings").click()
    request = request_sent(page)
    assert (request["target"], request["by_target"]) == (
        ["late", "size", "cost"],
        model["request"]["by_target"],
    )

    page.goto(f"/console/models/{model['id']}/predict")
    button(page, "Predict").click()
    expect(page.locator(".answer")).to_have_count(3)
    unfold(page, "Why, for “cost”")
    expect(page.get_by_text("Each column adds this much")).to_be_visible()
    fits_a_phone(page)

    page.get_by_role("link", name="Versions and export").click()
    expect(page.get_by_role("rowheader", name="“size”")).to_be_visible()
    menu(page, "An ONNX or LIBSVM file holds one target").select_option("size")
    with page.expect_download() as download:
        button(page, "Download ONNX").click()
    assert download.value.suggested_filename == "shipments-v1-size.onnx"
