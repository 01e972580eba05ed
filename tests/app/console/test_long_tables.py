"""The settings for many rows, and what the certificate then covers."""

from playwright.sync_api import expect

from tests.app.console.steps import (
    NOVELTY,
    TARGET,
    button,
    by_hand,
    field,
    open_dataset,
    refusal,
    request_sent,
    train,
)
from tests.app.console.test_training_form import visits

NU = "Nu, the % of support vectors"


def test_nu_takes_the_place_of_c_or_of_epsilon(page, server):
    open_dataset(page, server.dataset(visits()))
    by_hand(page)
    field(page, "C, the cost of an error").fill("3")
    field(page, NU).fill("40")
    expect(field(page, "Most support vectors")).to_be_hidden()
    assert request_sent(page)["params"] == {"kernel": "rbf", "nu": 0.4, "probability": True}
    page.get_by_label(TARGET).select_option("spend")
    expect(field(page, "Epsilon, in standard deviations")).to_be_hidden()
    params = train(page, server)["params"]
    assert (params["nu"], params["C"]) == (0.4, 3)

    button(page, "Train again with other settings").click()
    expect(field(page, NU)).to_have_value("40")
    field(page, NU).fill("")
    assert "nu" not in request_sent(page)["params"]
    page.get_by_label(TARGET).select_option(NOVELTY)
    assert request_sent(page)["params"]["nu"] == 0.05


def test_cells_with_bases(page, server):
    page.refusals.append(422)
    open_dataset(page, server.dataset(visits(rows=300)))
    page.get_by_label(TARGET).select_option("spend")
    by_hand(page)
    field(page, "Rows in a cell").fill("100")
    field(page, "Most support vectors").fill("30")
    cells = train(page, server)["certificate"]["cells"]
    for words in ("Certified by cell", f"Each of {cells} cells, over its basis", "limited set"):
        expect(page.locator("main")).to_contain_text(words)
    page.get_by_role("link", name="Versions and export").click()
    button(page, "Download for LIBSVM").click()
    refusal(page, "a model with cells (“Rows in a cell”)")
