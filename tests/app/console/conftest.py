import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MILLISECONDS = 120_000


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    flags = ["--disable-gpu", "--disable-software-rasterizer"]  # or it emulates a GPU, at the CPU's cost
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=flags) as launched,
    ):
        yield launched


@pytest.fixture(scope="module")
def context(browser, server):
    """Its tabs share a cache of the scripts. Nothing spins, since drawing takes the CPU from the service."""
    with browser.new_context(base_url=_origin(server), reduced_motion="reduce") as opened:
        opened.set_default_timeout(PATIENCE_MILLISECONDS)
        yield opened


@pytest.fixture
def page(context, server):
    """A tab that fails its test on any console error, any alert and any request to another host.

    Chromium logs a refused request as an error, so a test lists the statuses it expects in `page.refusals`.
    `page.calls` has each request's method and path, and `page.questions` what the tab asked to confirm.
    """
    origin, faults, urls = _origin(server), [], []
    page = context.new_page()
    page.refusals, page.calls, page.questions = [], [], []

    def record(request):
        urls.append(request.url)
        page.calls.append(f"{request.method} {urlsplit(request.url).path}")

    page.on("request", record)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: _answer(dialog, page.questions, faults))
    yield page
    for tab in context.pages:
        tab.close()
    assert [text for text in faults if not any(f"status of {code}" in text for code in page.refusals)] == []
    assert urls
    assert [url for url in urls if not url.startswith((f"{origin}/", f"blob:{origin}/", "data:"))] == []


def _origin(server):
    return f"http://127.0.0.1:{server.port}"


def _answer(dialog, questions, faults):
    (questions if dialog.type == "confirm" else faults).append(dialog.message)
    dialog.accept()
