"""A warm start changes the work, and never the truth of the certificate."""

import numpy as np
import pytest
from scipy import sparse

from pnpe_core import SVC, SVR, OneClassSVM, dump_model, load_model
from tests.pnpe_core.reference import (
    assert_certified,
    assert_one_problem_certified,
    blobs,
    curved,
    overlapping,
)

ROWS = 4200
ORDER = np.random.default_rng(0).permutation(ROWS)
TASKS = {
    "two classes": (SVC, overlapping(ROWS), assert_certified),
    "three classes": (SVC, blobs(ROWS, 3), assert_certified),
    "regression": (SVR, curved(ROWS), assert_one_problem_certified),
    "novelty": (OneClassSVM, curved(ROWS), assert_one_problem_certified),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "rows", [np.arange(ROWS), ORDER, np.sort(ORDER[:3500])], ids=["added", "shuffled", "some gone"]
)
@pytest.mark.parametrize("stored", [False, True], ids=["in memory", "from a file"])
def test_retraining_is_certified(task, rows, stored):
    kind, (X, y), check = TASKS[task]
    earlier = kind(gamma=0.3).fit(X[:4000], y[:4000])
    earlier = load_model(dump_model(earlier)) if stored else earlier
    check(kind(gamma=0.3).fit(X[rows], y[rows], from_model=earlier), X[rows], y[rows])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("rows", [np.arange(ROWS), ORDER], ids=["added", "shuffled"])
def test_retraining_takes_fewer_steps(form, rows):
    X, y = overlapping(ROWS)
    earlier = SVC(C=30, gamma=1).fit(form(X[:4000]), y[:4000])
    cold, warm = (
        SVC(C=30, gamma=1).fit(form(X[rows]), y[rows], from_model=start) for start in (None, earlier)
    )
    assert warm.certificate_.pair_steps < 0.75 * cold.certificate_.pair_steps


@pytest.mark.parametrize("task", ["two classes", "regression"])
@pytest.mark.parametrize(
    "change",
    [{"C": 7.0}, {"C": 0.1}, {"gamma": 0.31}, {"gamma": 5.0}, {"kernel": "linear"}, {"tol": 1e-7}],
    ids=str,
)
def test_a_model_may_start_from_itself_with_other_parameters(task, change):
    kind, (X, y), check = TASKS[task]
    X, y = X[:2000], y[:2000]
    model = kind(gamma=0.3).fit(X, y)
    check(model.set_params(**change).fit(X, y, from_model=model), X, y)


@pytest.mark.parametrize("change", ["values", "labels", "weights", "classes", "columns"])
def test_rows_that_changed_are_not_taken_on_trust(change):
    X, y = overlapping(2000)
    earlier = SVC(gamma=0.3).fit(X, y)
    X, y, weights = X.copy(), y.copy(), np.ones(len(y))
    changed = earlier.support_[::5]
    if change == "values":
        X[changed] += 1
    elif change == "labels":
        y[changed] = 1 - y[changed]
    elif change == "weights":
        weights[changed] = 0.25
    else:
        X, y = (X[:, :2], y) if change == "columns" else (X, y + (X[:, 1] > 1))
    assert_certified(SVC(gamma=0.3).fit(X, y, weights, from_model=earlier), X, y, weights)


def test_support_rows_say_where_the_vectors_went():
    X, y = overlapping(3000)
    earlier, rescaled = SVC(C=30, gamma=1).fit(X, y), 1.001 * X
    cold = SVC(C=30, gamma=1).fit(rescaled, y, from_model=earlier)
    warm = SVC(C=30, gamma=1).fit(rescaled, y, from_model=earlier, support_rows=earlier.support_)
    assert_certified(warm, rescaled, y)
    assert warm.certificate_.pair_steps < 0.5 * cold.certificate_.pair_steps
    with pytest.raises(ValueError, match="support_rows"):
        SVC().fit(X, y, from_model=earlier, support_rows=earlier.support_ + len(y))
