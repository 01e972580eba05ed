"""The pages on drift, and on a version that was to go live only if better."""

from playwright.sync_api import expect

from tests.app.console.steps import by_hand, choose, fits_a_phone, heading, open_dataset, train
from tests.app.server import ok
from tests.pnpe.samples import houses


def test_drift_of_traffic_and_of_a_file(page, server):
    def rows(seed):
        return houses(seed=seed).rename(columns={"area": "<b>area"})

    model = server.train(server.dataset(rows(0).to_csv(index=False)), target="price", name="page-drift")
    page.goto(f"/console/models/{model['id']}")
    page.get_by_role("link", name="Drift").click()
    expect(page.get_by_text("It has predicted no rows since")).to_be_visible()
    ok(server.predict(model, rows(1).to_dict("records")))
    page.get_by_label("Period").select_option("Last week")
    expect(page.get_by_text("no column has drifted. The predictions have not drifted.")).to_be_visible()

    stored = len(ok(server.get("/datasets?limit=1000"))["items"])
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        choose(page, rows(2).assign(**{"<b>area": 500}).to_csv(index=False), "later.csv")
    expect(page.get_by_text("In 300 rows of later.csv, 1 of 3 columns has drifted.")).to_be_visible()
    expect(page.get_by_role("listitem").filter(has_text="<b>area Drifted")).to_contain_text("100% now")
    assert len(ok(server.get("/datasets?limit=1000"))["items"]) == stored
    fits_a_phone(page)


def test_a_better_version_goes_live_and_shows_its_comparison(page, server):
    weak = houses(seed=0).assign(price=houses(seed=1).price)
    server.train(server.dataset(weak.to_csv(index=False)), target="price", name="page-contest")
    open_dataset(page, server.dataset(houses(seed=2).to_csv(index=False), name="page-contest"))
    by_hand(page)
    page.get_by_role("checkbox", name="Go live only if better").check()
    model = train(page, server)
    assert (model["version"], model["live"], model["request"]["promote"]) == (2, True, "if_better")
    page.get_by_role("link", name="Versions and export").click()
    expect(heading(page, "Compared with version 1")).to_be_visible()
    expect(page.get_by_role("group", name="Comparison")).to_contain_text("60 rows")
    expect(page.get_by_text("Better than version 1")).to_be_visible()
    fits_a_phone(page)
