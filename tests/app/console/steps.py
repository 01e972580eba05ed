"""What a user does in the console, and reads there."""

import csv
import re

from playwright.sync_api import expect

from tests.app.server import ok

TARGET = "What do you want to predict?"
NOVELTY = "Nothing: find unusual rows"
API_TERMS = re.compile(r"`|\b(GET|POST|PUT|DELETE) /|PNPE_|\b[a-z]+_(id|class|seconds|rows|model|mb)\b")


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


def field(page, label):
    return page.get_by_label(label, exact=True)


def menu(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def tick(page, name):
    return page.get_by_role("checkbox", name=name, exact=True)


def ticked(page):
    """The columns that the page says the model will learn from."""
    return page.get_by_role("group", name="Columns").locator("label:has(:checked)").all_text_contents()


def unfold(page, summary):
    page.locator("summary", has_text=summary).evaluate("summary => summary.parentElement.open = true")


def by_hand(page):
    unfold(page, "Advanced settings")
    menu(page, "How to fit").select_option("By hand")


def open_dataset(page, dataset):
    page.goto(f"/console/datasets/{dataset['id']}")


def read_again(page, server):
    """The dataset that the page then shows."""
    before = page.url
    button(page, "Read the file again").click()
    page.wait_for_url(lambda url: url != before)
    expect(page.locator("h1")).to_be_focused()
    return ok(server.get(f"/datasets/{page.url.rpartition('/')[2]}"))


def request_sent(page):
    """What Train sends. It is refused on the way, since training costs more than the rest of a test."""
    page.refusals.append(429)
    problem = {"status": 429, "code": "queue_full", "detail": ""}
    answer = {"status": 429, "json": problem, "content_type": "application/problem+json"}
    page.route("**/train", lambda route: route.fulfill(**answer), times=1)
    with page.expect_request("**/train") as sent:
        button(page, "Train").click()
    refusal(page, "Too many jobs")
    return sent.value.post_data_json


def refusal(page, *words):
    """Checks that the page shows a refusal with these words, and with none of the API's."""
    alert = page.get_by_role("alert")
    for each in words:
        expect(alert).to_contain_text(each)
    assert not API_TERMS.search(alert.inner_text())
