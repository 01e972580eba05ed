"""The service's messages, in the terms of the page."""

from playwright.sync_api import expect

from tests.app.console.steps import API_TERMS, heading

IN_PAGE_TERMS = {
    "Line 1 could be data. Set `header` to true or false.": (
        "Line 1 could be data. Set “Header” to “The first row” or “None: all is data”."
    ),
    "Column 'a `b` GET /c. `ignore`' gives the target away. If so, add it to `ignore`.": (
        "Column 'a `b` GET /c. `ignore`' gives the target away. If so, untick it under “Columns”."
    ),
    "The fit missed tol=0.001: its gap is 0.2. It ran out of time. Raise max_seconds or tol.": (
        "The fit missed its tolerance of 0.001: its gap is 0.2. It ran out of time. "
        "Raise “Time limit, in seconds” or “Tolerance of the gap”."
    ),
    "The file is over 5 MB. Send fewer rows, or raise PNPE_MAX_UPLOAD_MB.": (
        "The file is over 5 MB. Send fewer rows, or ask whoever runs the service to raise its limit."
    ),
    "`from_model` has other classes. Set `unheard_of`, then PUT /models/m/live.": (
        "The earlier model has other classes."
    ),
}


def test_fields_become_controls_and_a_users_own_text_stays(page):
    page.goto("/console/nowhere")
    expect(heading(page, "Not found")).to_be_visible()
    script = "async text => (await import('/console/static/js/terms.js')).inPageTerms(text)"
    assert {text: page.evaluate(script, text) for text in IN_PAGE_TERMS} == IN_PAGE_TERMS


def test_what_was_deleted_says_where_to_look(page):
    page.refusals.append(404)
    for kind, place in (("datasets", "“Data”"), ("jobs", "“Jobs”"), ("models", "“Models”")):
        page.goto(f"/console/{kind}/gone")
        expect(page.locator("main")).to_contain_text(place)
        assert not API_TERMS.search(page.locator("main").inner_text())
