"""What the auto recipe does alike for every task."""

import math
import time
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from pnpe.features.arrays import Matrix
from pnpe.features.digests import distinct, example_keys
from pnpe.features.pipeline import Pipeline
from pnpe.scoring.predictor import Manifest, TablePredictor
from pnpe.training.data.examples import Examples
from pnpe.training.progress import Phase, Reporter
from pnpe.training.recipes.auto import rows, wording
from pnpe.training.recipes.base import Fitted, LeftOut, Recipe
from pnpe.training.recipes.engine import engine_warnings, estimator_arguments
from pnpe.training.report import ReportedParams
from pnpe.training.specification import Specification
from pnpe.training.tasks import Task
from pnpe.training.tasks.base import PosedProblem
from pnpe.training.warm_start import support_rows
from pnpe_core import KernelMachine

_LEAST_TO_SOLVE = 0.3  # of a time budget, however long the rest took


@dataclass
class Attempt:
    """One fit, and what there is to say of it."""

    examples: Examples
    formulation: PosedProblem
    phase: Phase
    seconds: float
    began: float
    warnings: list[str]
    limits: rows.RowLimits
    choices: list[str] = field(default_factory=list)

    @property
    def deadline(self) -> float:
        return self.began + self.seconds


class LearningRecipe(Recipe):
    """It chooses anew in each fit, so that the served model's encoding and kernel have seen all the rows."""

    def __init__(self, task: Task, spec: Specification, reporter: Reporter) -> None:
        super().__init__(task, spec, reporter)
        self._choices: list[tuple[KernelMachine, list[str]]] = []
        self._was_exact = False

    @abstractmethod
    def attempt(self, fit: Attempt, start: TablePredictor | None) -> Fitted: ...

    def tune(self, training: Examples, seconds: float) -> list[str]:
        return []

    def fit(self, examples: Examples, phase: Phase, start: TablePredictor | None, seconds: float) -> Fitted:
        began, formulation = time.monotonic(), self.task.pose(examples, self.spec)
        classes = len(formulation.manifest["classes"]) * (self.task.name == "classification")
        limits = rows.limits(examples, classes, seconds, self.spec.params, self._was_exact)
        self._was_exact = len(examples.weighted) <= limits.exact
        fit = Attempt(examples, formulation, phase, seconds, began, list(formulation.warnings), limits)
        with engine_warnings():  # those of a trial or a fold are not about the model
            return self.attempt(fit, start)

    def describe(self, predictor: TablePredictor) -> dict[str, Any]:
        svm, params = predictor.svm, self.spec.params.model_dump()
        chosen = {
            name: getattr(svm, name, None) for name in ("C", "epsilon", "huber", "max_vectors", "cell_rows")
        }
        chosen |= {"kernel": svm.model_.kernel.name, "gamma": float(svm.gamma_) or params["gamma"]}
        choices = next(choices for fitted, choices in self._choices if fitted is svm)
        return {"params": ReportedParams.model_validate(params | chosen), "choices": choices}

    def arguments(self, fit: Attempt, **chosen: Any) -> dict[str, Any]:
        arguments = estimator_arguments(self.task, self.spec.params, fit.formulation)
        return arguments | chosen | {"max_seconds": self.seconds_left(fit)}

    def seconds_left(self, fit: Attempt) -> float | None:
        left = max(fit.deadline - time.monotonic(), _LEAST_TO_SOLVE * fit.seconds)
        return left if math.isfinite(left) else None

    def solve(
        self,
        fit: Attempt,
        svm: KernelMachine,
        matrix: Matrix,
        y: np.ndarray | None,
        weights: np.ndarray,
        sample: Examples,
        start: TablePredictor | None,
    ) -> None:
        warm: dict[str, Any] = {}
        if start is not None and (start.manifest.task, start.manifest.classes) == (
            self.task.name,
            fit.formulation.manifest["classes"],
        ):
            warm = {"from_model": start.svm, "support_rows": support_rows(start, sample)}
        with engine_warnings() as warnings:
            svm.fit(matrix, y, weights, callback=partial(self.reporter.fitting, fit.phase), **warm)
        fit.warnings += warnings
        fit.choices += wording.scope(svm)

    def finish(
        self, fit: Attempt, svm: KernelMachine, pipeline: Pipeline, fields: dict[str, Any], sample: Examples
    ) -> Fitted:
        manifest = Manifest(task=self.task.name, inputs=sample.schema, pipeline=pipeline, **fields)
        keys = example_keys(sample.digests, sample.targets.numbers)[svm.support_]
        predictor = TablePredictor(manifest, svm, distinct(fit.examples.digests[fit.examples.weighted]), keys)
        self._choices.append((svm, fit.choices))
        said = wording.sample(len(sample.weighted), len(fit.examples.weighted))
        return Fitted(
            predictor,
            list(dict.fromkeys(said + fit.warnings)),
            None if svm.model_.left_out is None else LeftOut(sample, svm.model_.left_out),
            sampled=len(sample.weighted) if said else None,
        )
