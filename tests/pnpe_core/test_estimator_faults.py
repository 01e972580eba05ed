"""Refits, files, threads and searches that are cut short; and what scikit-learn's SVMs also take."""

import threading

import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.datasets import load_iris, make_classification
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from threadpoolctl import threadpool_info, threadpool_limits

from pnpe_core import SVC, SVCCV, SVR, Candidate, InputError, OneClassSVM, dump_model, load_model
from pnpe_core.search.ranking import rank

X, Y = make_classification(200, 6, flip_y=0.05, random_state=0)
NAN = np.nan


def fail(report):
    raise RuntimeError("from the callback")


@pytest.mark.parametrize(
    "model", [SVC(kernel="poly"), SVR(kernel="poly"), OneClassSVM(kernel="poly"), SVCCV(C=[1], gamma=1)]
)
def test_a_fit_that_raises_leaves_the_old_model(model):
    before = model.fit(X, Y).predict(X)
    other = pd.DataFrame(X[:, :3], columns=["a", "b", "c"])
    with pytest.raises(RuntimeError):
        model.fit(other, 5 - Y, callback=fail)
    with pytest.raises(InputError):
        model.fit(other * NAN, 5 - Y)
    assert (model.predict(X) == before).all()
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize(
    "change", [{"kernel": "linear"}, {"probability": True}, {"C": -1}, {"threshold": 0.1}]
)
def test_a_file_holds_what_was_fitted(change):
    model = SVC(C=3).fit(X, Y)
    before, params = model.predict(X), model.get_params()
    loaded = load_model(dump_model(model.set_params(**change)))
    assert (loaded.get_params(), loaded.predict(X).tolist()) == (params, before.tolist())


@pytest.mark.parametrize("threshold", [0.9, None])
def test_a_file_follows_a_threshold_that_was_moved(threshold):
    model = SVC(threshold=0.1).fit(X, Y).set_params(threshold=threshold)
    assert (load_model(dump_model(model)).predict(X) == model.predict(X)).all()


def test_a_search_is_a_start():
    X, Y = make_classification(3000, 6, random_state=0)
    search = SVCCV(C=[1], gamma=0.1, folds=2).fit(X, Y)
    cold, warm = (
        SVC(gamma=0.1, **search.best_params_).fit(X, Y, from_model=start) for start in (None, search)
    )
    assert warm.certificate_.kernel_evaluations < cold.certificate_.kernel_evaluations


def test_fits_that_overlap_give_blas_its_threads_back():
    def blas_threads():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    second_began, first_ended = threading.Event(), threading.Event()

    def wait(report):
        second_began.set()
        first_ended.wait()

    def start_second(report):
        if not second_began.is_set():
            second.start()
            second_began.wait()

    second = threading.Thread(target=lambda: SVC().fit(X, Y, callback=wait))
    with threadpool_limits(2, "blas"):
        SVC().fit(X, Y, callback=start_second)
        first_ended.set()
        second.join()
        assert set(blas_threads()) == {2}


def test_stop_iteration_ends_a_search_with_the_best_so_far():
    seen = []

    def stop(report):
        seen[:] = report.candidates
        if len(seen) == 3:
            raise StopIteration

    selection = SVCCV(C=[1e-4, 1e-3, 1, 10], gamma=0.1, n_jobs=1).select(X, Y, callback=stop)
    assert (selection.best, selection.complete) == ({"C": 1}, False)


def candidate(rows, *scores):
    return Candidate({}, np.nanmean(scores), 0, rows, int(np.isfinite(scores).sum()), scores)


def test_candidates_are_compared_on_the_folds_that_they_share():
    scored = {
        "worst": candidate(9, 0.5, 0.99),
        "best": candidate(9, 0.7, NAN),
        "fair": candidate(9, 0.6, NAN),
    }
    assert list(rank({9: scored}, str)) == ["best", "fair", "worst"]


def test_a_larger_sample_counts_once_the_leader_is_scored_on_it():
    small = {"a": candidate(9, 0.9), "b": candidate(9, 0.7), "c": candidate(9, 0.8)}
    assert list(rank({9: small, 36: {"b": candidate(36, 0.95)}}, str)) == ["a", "c", "b"]
    large = {"a": candidate(36, 0.6), "b": candidate(36, 0.65)}
    assert list(rank({9: small, 36: large}, str)) == ["b", "a", "c"]


def test_cv_results_are_those_of_a_grid_search():
    grid, folds = {"C": [1e-5, 1e-4, 1], "gamma": [0.1]}, StratifiedKFold(3)
    ours, theirs = SVCCV(**grid, folds=folds).fit(X, Y), GridSearchCV(svm.SVC(), grid, cv=folds).fit(X, Y)
    mine, reference = (pd.DataFrame(each.cv_results_).sort_values("param_C") for each in (ours, theirs))
    assert mine.columns.tolist() == [*reference.columns, "n_resources"]
    compared = [name for name in reference if name.endswith("_test_score") or name.startswith("param_")]
    np.testing.assert_allclose(mine[compared], reference[compared], atol=0.02)
    assert ours.cv_results_["params"][ours.best_index_] == ours.best_params_ == theirs.best_params_


def test_balanced_class_weights_count_rows():
    weights = np.where(Y == 1, 5.0, 0.5)
    ours, theirs = (kind(class_weight="balanced", tol=1e-6).fit(X, Y, weights) for kind in (SVC, svm.SVC))
    np.testing.assert_allclose(ours.class_weight_, theirs.class_weight_)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.01)


def test_an_infinite_c_is_a_hard_margin():
    flowers, species = load_iris(return_X_y=True)
    ours, theirs = (
        kind(C=np.inf, kernel="linear", tol=1e-6).fit(flowers[:100], species[:100]) for kind in (SVC, svm.SVC)
    )
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert np.inf == load_model(dump_model(ours)).C


def test_a_callable_kernel_may_take_any_objects():
    def shared_letters(some, others):
        return np.array([[float(len(set(one) & set(other))) for other in others] for one in some])

    words, labels = ["ab", "abc", "ba", "cab", "xy", "xyz", "zy", "zx"], [0] * 4 + [1] * 4
    for model in (SVC(kernel=shared_letters), SVCCV(kernel=shared_letters, C=[1, 2], folds=2)):
        assert model.fit(words, labels).predict(["bca", "yx", "a"]).tolist() == [0, 1, 0]
