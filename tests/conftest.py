import os
from pathlib import Path

import pytest

from benchmarks import postgresql
from tests.app.samples import IRIS, customers
from tests.app.server import Server


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="run the servers on a throwaway PostgreSQL")
    parser.addoption(
        "--pgbouncer", action="store_true", help="the same, through PgBouncer in transaction mode"
    )
    parser.addoption("--no-skips", action="store_true", help="fail a test that lacks what it needs")


def _refuse_skip(config, report):
    if report.skipped and config.getoption("no_skips") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"With --no-skips, nothing may skip. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _refuse_skip(item.config, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _refuse_skip(collector.config, (yield))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that PNPE_TEST_DATA names."""
    folder = os.environ.get("PNPE_TEST_DATA")
    if not folder:
        pytest.skip("set PNPE_TEST_DATA to a folder of real data sets")
    assert Path(folder).is_dir(), f"PNPE_TEST_DATA names {folder}, which is not a folder"
    return Path(folder)


@pytest.fixture(scope="session")
def needs_postgresql():
    if postgresql.find_programs() is None:
        pytest.skip("needs PostgreSQL's server programs")


@pytest.fixture(scope="session", autouse=True)
def chosen_database(request):
    pooled = request.config.getoption("pgbouncer")
    if not (pooled or request.config.getoption("postgresql")):
        yield
        return
    with postgresql.Cluster(pooled) as Server.cluster:
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def iris(server):
    return server.dataset(IRIS, "iris.csv")


@pytest.fixture(scope="session")
def iris_model(server, iris):
    return server.train(iris, target="species", name="iris-fixture")


@pytest.fixture(scope="session")
def churn_model(server):
    dataset = server.dataset(customers().to_csv(index=False))
    return server.train(dataset, target="churned", params={"tol": 1e-8})
