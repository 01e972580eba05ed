"""The plain recipe: fixed encoders, and the parameters that were given or that a search finds."""

import math
from functools import partial
from typing import Any

from pnpe.features.digests import distinct, example_keys
from pnpe.features.pipeline import Pipeline
from pnpe.features.schema import IndexedSparse
from pnpe.scoring.predictor import Manifest, TablePredictor
from pnpe.training.data.examples import Examples
from pnpe.training.progress import Phase
from pnpe.training.recipes.base import Fitted, Recipe
from pnpe.training.recipes.engine import engine_warnings, estimator_arguments
from pnpe.training.recipes.search import search
from pnpe.training.report import ReportedParams, SearchReport
from pnpe.training.warm_start import can_start, support_rows
from pnpe_core.kernels.functions import kernel_class
from pnpe_core.kernels.gamma import resolve_gamma


class PlainRecipe(Recipe):
    _search: SearchReport | None = None

    def tune(self, training: Examples, seconds: float) -> list[str]:
        """A search's winners become the parameters."""
        spec = self.spec
        if spec.search is None:
            return []
        seconds = min(seconds, spec.search.max_seconds)
        self._search, warnings = search(self.task, training, spec, seconds, self.reporter.searching)
        self.spec = spec.model_copy(update={"params": spec.params.model_copy(update=self._search.best)})
        return warnings

    def fit(self, examples: Examples, phase: Phase, start: TablePredictor | None, seconds: float) -> Fitted:
        task, spec, counted = self.task, self.spec, examples[examples.weighted]
        formulation = task.pose(examples, spec)
        pipeline = Pipeline.fit(examples.schema, counted.inputs, spec.scale)
        manifest = Manifest(task=task.name, inputs=examples.schema, pipeline=pipeline, **formulation.manifest)
        matrix = pipeline.encode(examples.inputs)
        arguments = estimator_arguments(task, spec.params, formulation)
        arguments["max_seconds"] = seconds if math.isfinite(seconds) else None
        if isinstance(examples.schema.sparse, IndexedSparse):  # whose spare column must not count
            arguments["gamma"] = resolve_gamma(
                spec.params.gamma, kernel_class(spec.params.kernel), matrix[:, :-1], warns=False
            )
        warm: dict[str, Any] = {}
        if start is not None and can_start(manifest, start):
            warm = {"from_model": start.svm, "support_rows": support_rows(start, examples)}
        callback = partial(self.reporter.fitting, phase)
        with engine_warnings() as warnings:
            svm = task.estimator(**arguments).fit(
                matrix, formulation.y, sample_weight=examples.weights, callback=callback, **warm
            )
        keys = example_keys(examples.digests, examples.targets.numbers)
        predictor = TablePredictor(manifest, svm, distinct(counted.digests), keys[svm.support_])
        return Fitted(predictor, warnings + formulation.warnings)

    def describe(self, predictor: TablePredictor) -> dict[str, Any]:
        params = self.spec.params
        gamma = float(predictor.svm.gamma_) or params.gamma
        return {
            "params": ReportedParams.model_validate(params.model_dump() | {"gamma": gamma}),
            "search": self._search,
        }
