"""Jobs, as they change."""

from playwright.sync_api import expect

from tests.app.console.steps import button, field, heading, refusal
from tests.app.samples import noise
from tests.app.server import ok


def test_a_running_job_is_drawn_through_an_outage_and_the_list_follows_it(page, server):
    page.refusals += [503, 404]
    endless = {"C": 1e6, "gamma": 1, "tol": 1e-12}
    statuses = [503, 404]  # a proxy may answer either while the service is away
    page.route("**/events", lambda route: route.fulfill(status=statuses.pop(), body="Away"), times=2)
    page.clock.install()
    job = ok(server.submit(server.dataset(noise(20_000)), target="y", name="endless", params=endless), 202)
    try:
        with page.expect_response("**/events"):
            page.goto(f"/console/jobs/{job['id']}")
        expect(heading(page, "Waiting for the service")).to_be_visible()
        page.clock.fast_forward(1500)
        expect(page.get_by_role("img", name="The relative gap over time")).to_be_visible()
        with page.expect_request("**/events") as again:
            page.clock.fast_forward(60_000)  # to the page, the connection has gone silent
        assert again.value.headers["last-event-id"]

        listing = page.context.new_page()
        listing.goto("/console/jobs")
        row = listing.get_by_role("row", name="endless")
        expect(row).to_contain_text("Running")
        button(page, "Cancel").click()
        expect(heading(page, "Training was cancelled")).to_be_visible()
        expect(row).to_contain_text("Cancelled")
    finally:
        server.post(f"/jobs/{job['id']}/cancel")


def test_a_failed_job_leads_back_to_its_settings(page, server, iris):
    overflow = {"kernel": "poly", "degree": 900, "gamma": 100}
    job = server.ended(ok(server.submit(iris, target="species", scale="none", params=overflow), 202))
    page.goto(f"/console/jobs/{job['id']}")
    refusal(page, "overflow")
    button(page, "Change the settings and try again").click()
    expect(field(page, "Degree")).to_have_value("900")


def test_a_job_whose_model_was_deleted_says_so(page, server, iris):
    page.refusals.append(404)
    job = ok(server.submit(iris, target="species", name="brief", params={"kernel": "linear"}), 202)
    assert server.delete(f"/models/{server.model_of(job)['id']}").status_code == 204
    page.goto(f"/console/jobs/{job['id']}")
    expect(heading(page, "Its model was deleted")).to_be_visible()
    expect(page.get_by_role("link", name="See the model")).to_be_hidden()
