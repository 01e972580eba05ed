"""Public data sets, through HTTP."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tests.service.samples import as_csv, csv_rows
from tests.service.server import ok


def accuracy_from_csv(server, data, **params):
    train, test = (server.dataset(as_csv(data[f"X_{part}"], data[f"y_{part}"])) for part in ("train", "test"))
    model = server.train(train, target="y", test_dataset_id=test["id"], scale="standard", params=params)
    assert model["certificate"]["converged"]
    assert model["metrics"]["validation"]["rows"] == len(data["y_test"])
    return model["metrics"]["validation"]["accuracy"]


def test_shuttle(server, real_data):
    assert accuracy_from_csv(server, np.load(real_data / "shuttle.npz"), C=1000) >= 0.998


def test_vehicle_is_within_two_rows_of_libsvm(server, real_data):
    data = np.load(real_data / "vehicle.npz")
    peer = make_pipeline(StandardScaler(), SVC(C=100)).fit(data["X_train"], data["y_train"])
    difference = accuracy_from_csv(server, data, C=100) - peer.score(data["X_test"], data["y_test"])
    assert round(abs(difference) * len(data["y_test"])) <= 2


def test_heart_scale_trains_as_it_is(server, real_data):
    model = server.train(server.dataset((real_data / "raw" / "heart_scale").read_bytes(), "heart_scale"))
    assert (model["classes"], len(model["features"])) == ([-1, 1], 13)
    assert model["metrics"]["validation"]["accuracy"] > 0.75


@pytest.fixture(scope="module")
def raw(server, real_data):
    return lambda name: server.dataset((real_data / "raw" / name).read_bytes(), name)


@pytest.mark.parametrize(
    ("name", "target", "least"),
    [
        ("penguins.csv", "species", 0.97),
        ("titanic.csv", "Survived", 0.80),
        ("vote.arff", None, 0.93),
        ("tr23.wc.arff", None, 0.70),
    ],
)
def test_mean_accuracy_over_ten_seeds(server, raw, name, target, least):
    dataset = raw(name)
    models = [server.train(dataset, target=target, seed=seed, refit=False) for seed in range(10)]
    assert np.mean([model["metrics"]["validation"]["accuracy"] for model in models]) >= least


def test_dry_beans(server, raw):
    assert (
        server.train(raw("Dry_Bean_Dataset.xlsx"), target="Class")["metrics"]["validation"]["accuracy"]
        >= 0.915
    )


def test_bank(server, raw):
    metrics = server.train(raw("bank-additional-full.csv"), target="y", refit=False)["metrics"]["validation"]
    assert metrics["accuracy"] >= 0.90
    assert metrics["roc_auc"] >= 0.88


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("labor.arff", None),
        ("winequality-red.csv", "quality"),
        ("winequality-white.csv", "quality"),
        ("housing.csv", "ocean_proximity"),
    ],
)
def test_other_files_beat_the_commonest_class(server, raw, name, target):
    metrics = server.train(raw(name), target=target, refit=False)["metrics"]["validation"]
    assert metrics["accuracy"] > max(each["support"] for each in metrics["per_class"]) / metrics["rows"]


def test_adult_predicts_its_test_file_as_it_is(server, raw, real_data):
    model = server.train(raw("adult.data"), target="column_15", validation=0)
    rows = csv_rows(server.predict_file(model, (real_data / "raw" / "adult.test").read_bytes()))
    accuracy = np.mean([row["prediction"] + "." == row["column_15"] for row in rows])
    assert len(rows) == 16_281
    assert accuracy >= 0.85
    evaluation = ok(server.evaluate(model, raw("adult.test")), 201)
    assert evaluation["accuracy"] == pytest.approx(accuracy)
    assert "'<=50K.' was taken as '<=50K'" in evaluation["warnings"][0]
