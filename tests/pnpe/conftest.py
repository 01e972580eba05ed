import pytest

from tests.service.toolkit.samples import houses, patients


@pytest.fixture(scope="package")
def house_data(server):
    return server.dataset(houses().to_csv(index=False), "houses.csv")


@pytest.fixture(scope="package")
def house_model(server, house_data):
    return server.train(house_data, target="price")


@pytest.fixture(scope="package")
def patient_data(server):
    return server.dataset(patients().to_csv(index=False), "patients.csv")
