"""The problems of the suites. The mixed suite is drawn by a seed, and nothing is tuned on it."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.preprocessing import StandardScaler

from benchmarks.cases import CASES, CORE, SHAPES, Case, Data

_MIXED_ROWS, _TEST_ROWS = 12_000, 2000
_MIXED_SETS = (
    "usps",
    "satimage",
    "pendigits",
    "splice",
    "svmguide1",
    "phishing",
    "connect-4",
    "covtype",
    "mnist",
    "cadata",
)
_MIXED_TABLES = ("adult", "bank", "crashes", "diamonds", "hotel", "ames", "caravan", "salaries")
_MOST_CLASSES = 30  # a target with more values is cut at a drawn quantile


class Trial(NamedTuple):
    data: Data
    settings: dict[str, Any]
    kind: str = "SVC"


def _listed(case: Case, folder: Path) -> Trial:
    return Trial(case.load(folder), {"C": case.C, "gamma": case.gamma, "kernel": case.kernel})


def _by_nu(case: Case, folder: Path) -> Trial:
    """Half of the largest nu that the classes' sizes allow."""
    data = case.load(folder)
    return Trial(data, {"nu": min(np.mean(data.y > 0), np.mean(data.y < 0)), "gamma": case.gamma}, "NuSVC")


def _regression_by_nu(name: str, folder: Path) -> Trial:
    data = Case(name, name, None, "standard", 1, 1).load(folder)
    y = (data.y - data.y.mean()) / data.y.std()
    return Trial(data._replace(y=y), {"nu": 0.5, "C": 1.0, "gamma": 1 / data.X.shape[1]}, "NuSVR")


def _trial(X: np.ndarray, y: np.ndarray, X_test: np.ndarray, C: float, kernel: str = "rbf") -> Trial:
    gamma = 1 / (X.shape[1] * X.var())
    return Trial(Data(X, y, X_test, np.zeros(len(X_test))), {"C": C, "gamma": gamma, "kernel": kernel})


def _bundled(load: Callable[..., Any], rows: int, _: Path) -> Trial:
    X, y = load(return_X_y=True)
    return _trial(X[:rows], y[:rows], np.resize(X, (_TEST_ROWS, X.shape[1])), 1.0)


def _embeddings(classes: int, rows_each: int, _: Path) -> Trial:
    """Made-up unit vectors around a centre for each class, in a space of 20 hidden factors."""
    random, count = np.random.default_rng(0), classes * rows_each
    y = np.arange(count + _TEST_ROWS) % classes
    factors = random.normal(size=(classes, 20))[y] + 0.8 * random.normal(size=(len(y), 20))
    X = factors @ random.normal(size=(20, 128)) + 2 * random.normal(size=(len(y), 128))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return _trial(X[:count], y[:count], X[count:], 10.0)


def _wide(kernel: str, _: Path) -> Trial:
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1300, 12_000)), np.arange(1300) % 2
    X[:, :100] += 0.5 * y[:, None]
    return _trial(X[:300], y[:300], X[300:], 1.0, kernel)


def _one_hot(_: Path) -> Trial:
    random = np.random.default_rng(0)
    codes = random.integers(67, size=(10_000 + _TEST_ROWS, 10))
    y = random.normal(size=(10, 67))[np.arange(10), codes].sum(axis=1) + random.normal(size=len(codes)) > 0
    X = StandardScaler().fit_transform(np.eye(67)[codes].reshape(len(codes), -1))
    return _trial(X[:10_000], y[:10_000], X[10_000:], 1.0)


def _drawn(name: str, is_table: bool, folder: Path) -> Trial:
    """The split into two classes, C from 1/2 to 128, and gamma within a factor of 4 of "scale"."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    if is_table:
        table = pd.read_csv(folder / "tables" / f"{name}.csv.gz", nrows=_MIXED_ROWS + _TEST_ROWS)
        target = table.pop("target").to_numpy()
        X = pd.get_dummies(table.fillna(table.median(numeric_only=True))).to_numpy(float)
    else:
        with np.load(folder / f"{name}.npz") as arrays:
            chosen = random.permutation(len(arrays["y_train"]))[: _MIXED_ROWS + _TEST_ROWS]
            X, target = arrays["X_train"][chosen].astype(float), arrays["y_train"][chosen]
    values = np.unique(target)
    if len(values) > _MOST_CLASSES:
        y = target > np.quantile(target, random.uniform(0.3, 0.7))
    else:
        y = np.isin(target, random.permutation(values)[: len(values) // 2])
    X, rows = np.ascontiguousarray(StandardScaler().fit_transform(X)), min(_MIXED_ROWS, len(X) * 6 // 7)
    trial = _trial(X[:rows], y[:rows], X[-_TEST_ROWS:], 2.0 ** random.integers(-1, 8))
    trial.settings["gamma"] *= 2.0 ** random.integers(-2, 3)
    return trial


SUITES: dict[str, dict[str, Callable[[Path], Trial]]] = {
    "core": {case.name: partial(_listed, case) for case in CORE},
    "shapes": {
        "iris": partial(_bundled, datasets.load_iris, 150),
        "digits-10": partial(_bundled, datasets.load_digits, 900),
        **{case.name: partial(_listed, case) for case in SHAPES},
        "banking-77": partial(_listed, Case("banking-77", "banking77", None, "none", 10, 1.0)),
        "made-up-200": partial(_embeddings, 200, 15),
        "made-up-1000": partial(_embeddings, 1000, 3),
        "wide-linear": partial(_wide, "linear"),
        "wide-rbf": partial(_wide, "rbf"),
        "one-hot": _one_hot,
    },
    "mixed": {
        **{f"{name}-2": partial(_drawn, name, False) for name in _MIXED_SETS},
        **{f"{name}-table": partial(_drawn, name, True) for name in _MIXED_TABLES},
    },
    "nu": {
        **{
            f"{name}-nu": partial(_by_nu, CASES[name])
            for name in ("spam", "magic", "letter", "a9a", "ijcnn1")
        },
        **{f"{name}-nu": partial(_regression_by_nu, name) for name in ("cadata", "cpusmall")},
    },
}
