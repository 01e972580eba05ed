"""One fit: the feature pipeline, then the solver."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.errors import Invalid, listed
from app.features.arrays import Matrix
from app.features.inputs import Inputs
from app.features.labels import Label, class_weights
from app.features.pipeline import Pipeline
from app.features.scaling import Scale
from app.features.schema import IndexedSparse, Schema
from app.tabular.table import Coded
from app.training.model import Manifest, TrainedModel
from app.training.request import Params
from pnpe_core import SVC, Progress


@dataclass(frozen=True)
class Examples:
    """Labelled rows. The levels of `labels` are the spellings of `classes`."""

    schema: Schema
    inputs: Inputs
    digests: np.ndarray
    labels: Coded
    classes: list[Label]

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        return Examples(self.schema, self.inputs[rows], self.digests[rows], self.labels[rows], self.classes)


def fit(
    examples: Examples, scale: Scale, params: Params, callback: Callable[[Progress], None]
) -> tuple[TrainedModel, list[str]]:
    """The model, and warnings about the fit."""
    spellings = examples.labels.levels
    present, codes = np.unique(examples.labels.codes, return_inverse=True)
    pipeline = Pipeline.fit(examples.schema, examples.inputs, scale)
    matrix = pipeline.encode(examples.inputs)
    arguments = params.model_dump(exclude={"probability", "decision", "epsilon", "nu"})
    if isinstance(params.class_weight, dict):
        arguments["class_weight"] = dict(
            enumerate(class_weights(params.class_weight, spellings)[present].tolist())
        )
    if isinstance(examples.schema.sparse, IndexedSparse) and isinstance(params.gamma, str):
        arguments["gamma"] = _gamma(matrix[:, :-1], params.gamma)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            svc = SVC(**arguments).fit(matrix, codes, callback=callback)
        except ValueError as error:
            raise Invalid("training_failed", str(error)) from error
    advice = [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
    if absent := [spellings[code] for code in np.setdiff1d(np.arange(len(spellings)), present)]:
        advice.append(f"Every row of {listed(absent)} was held out, so it is never predicted.")
    manifest = Manifest(
        inputs=examples.schema,
        pipeline=pipeline,
        classes=[examples.classes[code] for code in present],
        spellings=[spellings[code] for code in present],
    )
    return TrainedModel(manifest, svc, np.unique(examples.digests)), advice


def _gamma(values: Matrix, rule: str) -> float:
    """The engine's rule, applied here so that the spare column of IndexedSparse does not count."""
    if rule == "auto":
        return 1 / values.shape[1]
    variance = values.var() if isinstance(values, np.ndarray) else values.power(2).mean() - values.mean() ** 2
    return float(1 / (values.shape[1] * variance)) if variance > 0 else 1.0
