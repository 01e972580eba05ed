import pytest

from tests.app.samples import IRIS, customers
from tests.pnpe.helpers import train
from tests.pnpe.samples import houses


@pytest.fixture(scope="session")
def flower_model():
    return train(IRIS, target="species")


@pytest.fixture(scope="session")
def customer_model():
    return train(customers(), target="churned", params={"tol": 1e-8})


@pytest.fixture(scope="session")
def house_model():
    return train(houses(), target="price")
