"""Tables in, a certified kernel SVM out.

>>> import pnpe
>>> from sklearn.datasets import load_iris
>>> flowers = load_iris(as_frame=True).frame
>>> pnpe.train(flowers, target="target").predict(flowers).head(2).tolist()
[0, 0]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pnpe.errors import Error, ModelWarning

if TYPE_CHECKING:
    from pnpe.api import load, train
    from pnpe.client import Client
    from pnpe.data import read
    from pnpe.estimators import TableClassifier, TableRegressor
    from pnpe.model import Model
    from pnpe_core import SVC, SVCCV, SVR, SVRCV, NuSVC, NuSVR, OneClassSVM

    __version__: str

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "Client",
    "Error",
    "Model",
    "ModelWarning",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "TableClassifier",
    "TableRegressor",
    "load",
    "read",
    "train",
]

# Each is loaded when first used, so that the command line and the client start at once.
_HOMES = {
    "Client": "pnpe.client",
    "Model": "pnpe.model",
    "TableClassifier": "pnpe.estimators",
    "TableRegressor": "pnpe.estimators",
    "load": "pnpe.api",
    "read": "pnpe.data",
    "train": "pnpe.api",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("pnpe")
    if name not in __all__:
        raise AttributeError(f"module 'pnpe' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "pnpe_core")), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
