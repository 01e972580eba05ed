from dataclasses import replace

import pytest

from benchmarks.cases import CASES, CORE, STIFF
from benchmarks.toolkit import standardised
from pnpe_core import SVC, SVCCV, SVR, OneClassSVM
from tests.pnpe_core.reference import assert_certified, assert_one_problem_certified


def fit_and_check(case, folder, **params):
    data = case.load(folder)
    model = SVC(C=case.C, gamma=case.gamma, kernel=case.kernel, **params).fit(data.X, data.y)
    assert_certified(model, data.X, data.y)
    if case.dual:
        assert model.certificate_.dual == pytest.approx(case.dual, rel=1e-3)


@pytest.mark.parametrize(
    "case", [*CORE, STIFF, CASES["reuters"], CASES["a9a-linear"]], ids=lambda case: case.name
)
def test_default_settings_certify(case, real_data):
    fit_and_check(case, real_data)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("spam", {"tol": 1e-6}),
        ("magic", {"tol": 1e-6}),
        ("shuttle-hard", {"pre_extraction": "sample"}),
        ("magic", {"pre_extraction": "sample"}),
        ("spam", {"pre_extraction": "none"}),
        ("vehicle", {"pre_extraction": "none"}),
    ],
    ids=str,
)
def test_other_settings_certify(name, params, real_data):
    fit_and_check(CASES[name], real_data, **params)


@pytest.mark.parametrize("gamma", [1e-4, 0.1, 10])
@pytest.mark.parametrize("C", [1e-3, 1e5])
def test_the_corners_of_a_search_grid_certify(C, gamma, real_data):
    fit_and_check(replace(CASES["magic"], C=C, gamma=gamma, rows=3000, dual=None), real_data)


@pytest.mark.parametrize(
    ("name", "model"),
    [("cpusmall", SVR(C=10)), ("abalone", SVR(C=10)), ("shuttle", OneClassSVM(nu=0.05))],
    ids=str,
)
def test_the_other_tasks_certify(name, model, real_data):
    X, y, _, _ = standardised(name).load(real_data)
    y = y / y.std()
    assert_one_problem_certified(model.fit(X, y), X, y)


def test_an_automatic_search_finds_a_good_model(real_data):
    X, y, X_test, y_test = standardised("svmguide1").load(real_data)
    assert SVCCV().fit(X, y).score(X_test, y_test) >= 0.965
