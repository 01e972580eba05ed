"""Public data sets, through HTTP."""

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tests.app.samples import as_csv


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
