"""Classification and regression that are given `nu` in place of `C` or of `epsilon`."""

from types import MappingProxyType

from pnpe.training.tasks.classification import Classification
from pnpe.training.tasks.regression import Regression
from pnpe_core import NuSVC, NuSVR


class NuClassification(Classification):
    estimator = NuSVC
    own_fields = ("positive_class", "threshold")
    own_params = MappingProxyType(
        {"nu": None, "class_weight": None, "probability": False, "decision": "score"}
    )


class NuRegression(Regression):
    estimator = NuSVR
    own_fields = ()
    own_params = MappingProxyType({"C": 1.0, "nu": None})
