"""A pytest plugin that puts our estimators in place of scikit-learn's, and keeps the tests that use them."""

import inspect

from sklearn import svm

import pnpe_core

NAMES = "SVC", "SVR", "OneClassSVM", "NuSVC", "NuSVR"

for name in NAMES:
    setattr(svm, name, getattr(pnpe_core, name))


def pytest_collection_modifyitems(items):
    def uses_ours(item):
        text = inspect.getsource(item.function)
        return any(f"svm.{name}" in text or f" {name}" in text for name in NAMES)

    items[:] = filter(uses_ours, items)
