"""One fit: scaling, then the solver."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.errors import Invalid
from app.tabular.features import Features, IndexedFeatures
from app.tabular.labels import typed_labels
from app.tabular.scaling import Scale, Scaling
from app.tabular.table import Matrix
from app.training.classifier import Classifier
from app.training.request import Params
from pnpe_core import SVC, Progress


@dataclass(frozen=True)
class Examples:
    """Raw feature values, and each row's position in `classes`."""

    features: Features
    classes: list[str]
    values: Matrix
    codes: np.ndarray

    def where(self, mask: np.ndarray) -> "Examples":
        return (
            self if mask.all() else Examples(self.features, self.classes, self.values[mask], self.codes[mask])
        )


def fit(
    examples: Examples, scale: Scale, params: Params, callback: Callable[[Progress], None]
) -> tuple[Classifier, list[str]]:
    """The model, and the solver's warnings."""
    indexed = isinstance(examples.features, IndexedFeatures)
    scaling = Scaling.fit(examples.values, scale, indexed)
    scaled = scaling.apply(examples.values)
    arguments = params.model_dump(exclude={"probability"})
    if isinstance(params.class_weight, dict):
        arguments["class_weight"] = {
            code: params.class_weight.get(label, 1.0) for code, label in enumerate(examples.classes)
        }
    if indexed and isinstance(params.gamma, str):
        arguments["gamma"] = _gamma(scaled[:, :-1], params.gamma)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            svc = SVC(**arguments).fit(scaled, examples.codes, callback=callback)
        except ValueError as error:
            raise Invalid("training_failed", str(error)) from error
    advice = [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
    return Classifier(examples.features, scaling, typed_labels(examples.classes), svc), advice


def _gamma(values: Matrix, rule: str) -> float:
    """The engine's rule, applied here so that the spare column of IndexedFeatures does not count."""
    if rule == "auto":
        return 1 / values.shape[1]
    variance = sparse.csr_matrix(values).power(2).mean() - values.mean() ** 2
    return float(1 / (values.shape[1] * variance)) if variance > 0 else 1.0
