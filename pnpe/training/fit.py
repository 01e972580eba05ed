"""One fit: the feature pipeline, then the solver."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pnpe.errors import Invalid
from pnpe.features.arrays import Matrix
from pnpe.features.digests import example_keys, row_digests
from pnpe.features.inputs import Inputs
from pnpe.features.pipeline import Pipeline
from pnpe.features.schema import IndexedSparse
from pnpe.scoring.predictor import Manifest, TrainedModel
from pnpe.training.data.examples import Examples
from pnpe.training.specification import Params, TrainRequest
from pnpe.training.tasks import Task, foreign_params
from pnpe.training.tasks.base import Problem
from pnpe_core import Progress


class Fitted(NamedTuple):
    model: TrainedModel
    advice: list[str]  # on the fit
    remarks: list[str]  # on its rows


def fit(
    task: Task,
    examples: Examples,
    request: TrainRequest,
    start: TrainedModel | None,
    callback: Callable[[Progress], None],
) -> Fitted:
    """`start` is an earlier model whose support vectors the solver may begin with."""
    counted = examples[examples.weighted]
    problem = task.pose(examples, request)
    pipeline = Pipeline.fit(examples.schema, counted.inputs, request.scale)
    manifest = Manifest(task=task.name, inputs=examples.schema, pipeline=pipeline, **problem.manifest)
    matrix = pipeline.encode(examples.inputs)
    arguments = estimator_arguments(task, request.params, problem)
    if isinstance(examples.schema.sparse, IndexedSparse) and isinstance(request.params.gamma, str):
        arguments["gamma"] = _gamma(matrix[:, :-1], request.params.gamma)
    keys = example_keys(examples.digests, examples.targets.numbers)
    warm: dict[str, Any] = {}
    if start is not None and can_start(manifest, start):
        warm = {"from_model": start.svm, "support_rows": support_rows(start, examples)}
    with engine_advice() as advice:
        svm = task.estimator(**arguments).fit(
            matrix, problem.y, sample_weight=examples.weights, callback=callback, **warm
        )
    model = TrainedModel(manifest, svm, np.unique(counted.digests), keys[svm.support_])
    return Fitted(model, advice, problem.remarks)


def estimator_arguments(task: Task, params: Params, problem: Problem) -> dict[str, Any]:
    return params.model_dump(exclude=set(foreign_params(task))) | problem.arguments


@contextmanager
def engine_advice() -> Iterator[list[str]]:
    """Collects the engine's warnings, and turns its refusals into problems."""
    advice: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield advice
        except ValueError as error:
            raise Invalid("training_failed", str(error)) from error
    advice += [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]


def can_start(manifest: Manifest, earlier: TrainedModel) -> bool:
    return (earlier.manifest.task, earlier.manifest.classes) == (manifest.task, manifest.classes)


def support_rows(model: TrainedModel, examples: Examples) -> np.ndarray | None:
    """The example that each of the model's support vectors is, or -1. None if its file does not tell."""
    if model.support_keys is None:
        return None
    digests, inputs = examples.digests, examples.inputs
    if (names := [field.name for field in model.schema.fields]) != list(inputs.values):
        shared = {name: inputs.values[name] for name in names if name in inputs.values}
        digests = row_digests(Inputs(inputs.rows, shared, inputs.sparse))
    keys, rows = np.unique(example_keys(digests, examples.targets.numbers), return_index=True)
    found = pd.Index(keys).get_indexer(pd.Index(model.support_keys))
    return np.where(found < 0, -1, rows[found])


def _gamma(values: Matrix, rule: str) -> float:
    """The engine's rule, applied here so that the spare column of IndexedSparse does not count."""
    if rule == "auto":
        return 1 / values.shape[1]
    variance = values.var() if isinstance(values, np.ndarray) else values.power(2).mean() - values.mean() ** 2
    return float(1 / (values.shape[1] * variance)) if variance > 0 else 1.0
