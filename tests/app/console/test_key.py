"""The console and the command line against a service that needs a key."""

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from pnpe.cli import cli
from tests.app.console.steps import button, heading, rows_of
from tests.app.server import Server

KEY = "a-long-enough-secret-key"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), api_key=KEY) as running:
        yield running


def test_the_console_asks_for_the_key_once(page):
    page.refusals.append(401)
    page.goto("/console/models")
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That key was not accepted")).to_be_visible()
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Train a new model").click()

    page.get_by_role("button", name="Try the example").click()
    button(page, "Train").click()
    expect(heading(page, "How good is it?")).to_be_visible()
    page.reload()
    with page.expect_download() as download:
        button(page, "Download the held-out rows").click()
    assert len(rows_of(download)) == 30
    page.get_by_role("link", name="Make predictions").click()
    expect(page.locator(".snippet").first).to_contain_text("Bearer $PNPE_API_KEY")
    assert KEY not in page.content()

    button(page, "Forget key").click()
    expect(heading(page, "This service needs a key")).to_be_visible()


def test_the_command_line_sends_the_key(server):
    def jobs(key):
        environment = {"PNPE_URL": str(server.base_url), "PNPE_API_KEY": key, "no_proxy": "*"}
        return CliRunner().invoke(cli, ["jobs"], env=environment)

    assert jobs(KEY).exit_code == 0
    refused = jobs("wrong")
    assert refused.exit_code == 1
    assert "PNPE_API_KEY" in refused.stderr
