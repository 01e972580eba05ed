"""The estimators can stand in for scikit-learn's."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from pnpe_core import SVC, SVCCV, SVR, SVRCV, NuSVC, NuSVR, OneClassSVM, dump_model, load_model
from tests.pnpe_core.reference import blobs, curved

# scikit-learn's own SVMs declare the same two: gamma="scale" ignores weights, and the check wants 7 digits.
EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{form}_data": "as scikit-learn's SVMs"
    for form in ("dense", "sparse")
}
NU_SVC_FAILURE = {"check_class_weight_classifiers": "as scikit-learn's: these weights leave no feasible nu"}
PEERS = pytest.mark.parametrize(
    ("ours", "theirs", "data"),
    [
        (SVC, svm.SVC, blobs(120, 2)),
        (SVC, svm.SVC, blobs(120, 4)),
        (SVR, svm.SVR, curved(120)),
        (OneClassSVM, svm.OneClassSVM, (curved(120)[0] + 2, None)),
    ],
    ids=["two classes", "four classes", "regression", "novelty"],
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        SVC(probability=True),
        SVC(kernel="precomputed"),
        SVR(),
        NuSVC(),
        NuSVR(),
        OneClassSVM(),
        SVCCV(C=[1, 10], gamma="scale", folds=2),
        SVRCV(C=[1, 10], gamma="scale", folds=2),
    ],
    ids=repr,
)
def test_the_estimator_checks_pass(estimator):
    expected = EXPECTED_FAILURES | (NU_SVC_FAILURE if isinstance(estimator, NuSVC) else {})
    results = check_estimator(estimator, expected_failed_checks=expected, on_fail=None)
    assert len(results) > 40
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []


@PEERS
def test_every_parameter_of_scikit_learn_is_taken_with_its_default(ours, theirs, data):
    defaults = theirs().get_params()
    defaults.pop("probability", None)  # which scikit-learn is retiring
    assert defaults.items() <= ours().get_params().items()


@PEERS
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_linear_kernel_has_the_same_weights(ours, theirs, data, form):
    X, y = data
    our_model, their_model = (kind(kernel="linear", tol=1e-8).fit(form(X), y) for kind in (ours, theirs))
    assert sparse.issparse(our_model.coef_) == sparse.issparse(their_model.coef_)
    our_weights, their_weights = (
        sparse.csr_matrix(model.coef_).toarray() for model in (our_model, their_model)
    )
    np.testing.assert_allclose(our_weights, their_weights, rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(our_model.n_support_, their_model.n_support_)
    assert not hasattr(ours().fit(X, y), "coef_")


@PEERS
def test_a_precomputed_kernel_or_a_function_gives_the_same_model(ours, theirs, data):
    X, y = data
    others, gram = X[:7] + 0.1, rbf_kernel(X, gamma=0.2)
    expected = ours(gamma=0.2, tol=1e-8).fit(X, y).outputs(others).scores
    given = load_model(dump_model(ours(kernel="precomputed", tol=1e-8).fit(gram, y)))
    called = ours(kernel=lambda left, right: rbf_kernel(left, right, gamma=0.2), tol=1e-8).fit(X, y)
    assert given.certificate_.proved
    np.testing.assert_allclose(given.outputs(rbf_kernel(others, X, gamma=0.2)).scores, expected, atol=1e-3)
    np.testing.assert_allclose(called.outputs(others).scores, expected, atol=1e-3)


def test_an_indefinite_or_misshapen_matrix_proves_nothing():
    X, y = blobs(80, 2)
    assert not SVC(kernel="precomputed").fit(np.tanh(X @ X.T / 20), y).certificate_.proved
    with pytest.raises(ValueError, match="square"):
        SVC(kernel="precomputed").fit(X, y)


@pytest.mark.parametrize(("kind", "data"), [(SVC, blobs(150, 3)), (SVR, curved(150))])
def test_a_pipeline_is_searched_and_stored_by_joblib(kind, data, tmp_path):
    X, y = pd.DataFrame(data[0], columns=list("abcd")), pd.Series(data[1])
    name = f"{kind.__name__.lower()}__C"
    pipeline = clone(make_pipeline(StandardScaler().set_output(transform="pandas"), kind()))
    search = GridSearchCV(pipeline, {name: [1e-4, 1]}, cv=3).fit(X, y)
    assert search.best_params_ == {name: 1}
    joblib.dump(search, tmp_path / "model")
    np.testing.assert_array_equal(joblib.load(tmp_path / "model").predict(X), search.predict(X))
