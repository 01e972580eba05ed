"""Progress, stopping, threads and repeatability."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from pnpe_core import SVC
from tests.pnpe_core.reference import assert_certified, blobs, overlapping, verdict


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("data", [overlapping(8000), blobs(6000, 4)], ids=["binary", "multiclass"])
def test_the_same_seed_and_threads_give_the_same_model(data, n_jobs):
    first, second = (SVC(random_state=3, n_jobs=n_jobs).fit(*data) for _ in range(2))
    assert_certified(first, *data)
    np.testing.assert_array_equal(first.dual_coef_, second.dual_coef_)
    np.testing.assert_array_equal(first.intercept_, second.intercept_)


def test_progress_goes_from_samples_to_newton():
    reports = []
    model = SVC().fit(*overlapping(8000), callback=reports.append)
    assert (reports[0].stage, reports[-1].stage) == ("pre-extraction", "newton")
    assert reports[-1].dual == pytest.approx(model.certificate_.dual, rel=1e-2)
    assert [report.elapsed for report in reports] == sorted(report.elapsed for report in reports)


def test_the_latest_report_is_repeated_inside_a_band_and_can_stop_the_fit(monkeypatch):
    monkeypatch.setattr("pnpe_core.progress.SILENCE_SECONDS", 0)
    X, y = overlapping(8000)
    duals = []

    def stop_at_a_repeat(report):
        duals.append(report.dual)
        return report.stage == "newton" and duals[-2] == report.dual

    with pytest.warns(ConvergenceWarning, match="callback"):
        model = SVC(C=100, tol=1e-8).fit(X, y, callback=stop_at_a_repeat)
    assert model.certificate_.gap == pytest.approx(verdict(model, X, y).gap, rel=1e-3)


@pytest.mark.parametrize("reports", [1, 3, 5])
def test_a_stopped_fit_is_usable_and_tells_its_true_gap(reports):
    X, y = overlapping(8000)
    seen = []
    with pytest.warns(ConvergenceWarning, match="callback"):
        model = SVC(C=10, tol=1e-8).fit(
            X, y, callback=lambda report: seen.append(report) or len(seen) == reports
        )
    assert len(seen) == reports
    assert not model.certificate_.converged
    assert not model.certificate_.proved
    assert model.certificate_.gap == pytest.approx(verdict(model, X, y).gap, rel=1e-3)
    assert model.score(X, y) > 0.75


@pytest.mark.parametrize("mode", ["full", "sample", "none"])
def test_a_spent_time_budget_still_gives_a_model(mode):
    X, y = blobs(6000, 3)
    with pytest.warns(ConvergenceWarning, match="max_seconds"):
        model = SVC(max_seconds=1e-9, pre_extraction=mode).fit(X, y)
    assert model.certificate_.gap == pytest.approx(verdict(model, X, y).gap, rel=1e-3)
    assert model.score(X, y) > 0.6


def test_an_error_in_the_callback_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        SVC().fit(*blobs(6000, 4), callback=lambda report: 1 / 0)


def test_a_tolerance_below_rounding_is_reported_missed():
    X, y = overlapping(300)
    with pytest.warns(ConvergenceWarning, match="raise tol"):
        model = SVC(tol=1e-18).fit(X, y)
    assert not model.certificate_.converged
    assert verdict(model, X, y).gap < 1e-9


def test_works_in_a_grid_search():
    X, y = overlapping(200)
    search = GridSearchCV(clone(SVC(gamma=0.5)), {"C": [1e-3, 1]}, cv=3).fit(X, y)
    assert search.best_params_ == {"C": 1}


def test_the_examples_in_the_manual_run():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    names = {}
    for block in page.split("```python")[1:]:
        exec(block.split("```")[0], names)
    assert names["model"].score(names["X"], names["y"]) > 0.95
    assert names["search"].best_score_ > 0.95
    assert names["later"].certificate_.proved
