import pytest

from tests.service.samples import IRIS, customers
from tests.service.server import Server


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
