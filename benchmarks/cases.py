"""The benchmark's problems, and how each is read from a folder of public data sets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from sklearn.datasets import load_svmlight_files
from sklearn.preprocessing import normalize

from pnpe_core.arrays import Floats, Matrix

Scaling = Literal["none", "standard", "minmax", "unit", "bytes", "rows"]


class Data(NamedTuple):
    X: Matrix
    y: Floats
    X_test: Matrix
    y_test: Floats


@dataclass(frozen=True)
class Case:
    name: str
    data: str
    positive: tuple[int, ...] | None  # the classes labelled +1; None keeps every class
    scaling: Scaling
    C: float
    gamma: float
    dual: float | None = None  # the optimum, where it is known
    kernel: str = "rbf"
    rows: int | None = None  # train on a seeded sample of this size

    def load(self, folder: Path) -> Data:
        X, y, X_test, y_test = _read(folder, self.data)
        if self.rows is not None:
            chosen = np.random.default_rng(0).permutation(len(y))[: self.rows]
            X, y = X[chosen], y[chosen]
        if self.positive is not None:
            y, y_test = (np.where(np.isin(labels, self.positive), 1, -1) for labels in (y, y_test))
        if self.scaling == "rows":
            X, X_test = normalize(X), normalize(X_test)
        elif self.scaling != "none":
            shift, spread = _shift_and_spread(X, self.scaling)
            for matrix in (X, X_test):
                matrix -= shift
                matrix /= np.where(spread == 0, 1, spread)
        return Data(X, y, X_test, y_test)


def _read(folder: Path, name: str) -> Data:
    if (archive := folder / f"{name}.npz").exists():
        with np.load(archive) as arrays:
            X, X_test = (np.ascontiguousarray(arrays[key], float) for key in ("X_train", "X_test"))
            return Data(X, arrays["y_train"], X_test, arrays["y_test"])
    X, y, X_test, y_test = load_svmlight_files(
        [folder / f"{name}.{part}.libsvm.gz" for part in ("train", "test")]
    )
    for matrix in (X, X_test):  # LIBSVM takes no others
        matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return Data(X, y, X_test, y_test)


def _shift_and_spread(X: Floats, scaling: Scaling) -> tuple[Floats | float, Floats | float]:
    if scaling == "bytes":
        return 0.0, 255.0
    if scaling == "standard":
        return X.mean(axis=0), X.std(axis=0)
    low, span = X.min(axis=0), np.ptp(X, axis=0)
    return (low, span) if scaling == "unit" else (low + span / 2, span / 2)


CORE = (
    Case("spam", "spambase", (1,), "standard", 10, 1 / 57, 4099.65),
    Case("shuttle", "shuttle", (0,), "minmax", 10, 1, 11284.7),
    Case("shuttle-hard", "shuttle", (0,), "standard", 1000, 1 / 9, 13741.7),
    Case("magic", "magic04", (1,), "standard", 10, 0.1, 43907),
    Case("magic-hard", "magic04", (1,), "standard", 1000, 0.1, 3175475),
    Case("letter", "letter", tuple(range(13)), "standard", 10, 0.125, 9161.53),
    Case("a9a", "a9a", (1,), "none", 1, 0.05, 10725.9),
    Case("a9a-c32", "a9a", (1,), "none", 32, 2**-7, 343142),
    Case("ijcnn1", "ijcnn1", (1,), "none", 32, 2, 33139.9),
    Case("w8a", "w8a", (1,), "none", 8, 0.05, 6380.98),
    Case("cod-rna", "cod-rna", (1,), "standard", 10, 0.125, 51892.4),
    Case("skin", "skin_nonskin", (0,), "standard", 10, 1, 5267.57),
)
STIFF = Case("magic-stiff", "magic04", (1,), "standard", 10000, 0.02)
LARGE = (
    Case("mnist", "mnist", (0, 2, 4, 6, 8), "bytes", 10, 0.02, 4922.05),
    Case("covtype", "covtype", (1,), "unit", 32, 32),
)
SHAPES = (
    Case("letter-26", "letter", None, "standard", 10, 0.125),
    Case("usps-10", "usps", None, "minmax", 10, 2**-7),
    Case("reuters", "reuters", None, "rows", 10, 1),
    Case("vehicle", "vehicle", None, "standard", 100, 1 / 18),
)
LINEAR = Case("a9a-linear", "a9a", (1,), "none", 1, 1, kernel="linear")
VEHICLE_HALVES = Case("vehicle-2", "vehicle", (0, 1), "standard", 100, 1 / 18)  # SVMlight takes two classes
CASES = {case.name: case for case in (*CORE, STIFF, *LARGE, *SHAPES, LINEAR, VEHICLE_HALVES)}
