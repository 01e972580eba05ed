"""The auto recipe for a target: learn the kernel, then fit one SVM with it."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pnpe.features.arrays import Matrix
from pnpe.features.metric import Parts
from pnpe.features.pipeline import Pipeline
from pnpe.scoring.predictor import TablePredictor
from pnpe.training.data.examples import Examples
from pnpe.training.data.split import linked_groups
from pnpe.training.progress import Stage
from pnpe.training.recipes.auto import encoding, layout, rows, targets, wording
from pnpe.training.recipes.auto.base import Attempt, LearningRecipe
from pnpe.training.recipes.auto.calibration import across_groups
from pnpe.training.recipes.auto.learning import Learner, Lesson
from pnpe.training.recipes.auto.targets import Transform
from pnpe.training.recipes.base import Fitted, LeftOut
from pnpe_core import SVC, SVR
from pnpe_core.resources import thread_count
from pnpe_core.threads import serial_blas

_STEPS, _FURTHER_STEPS, _FURTHER_PACE = 50, 24, 0.5  # from nothing, and from what fewer rows taught
_LEARNING_SHARE, _REFINING_SHARE, _TRIAL_SHARE = 0.3, 0.1, 0.3  # of a time budget
_CAUTION = 1.5  # times the noise, which is too low on the batches that the kernel was fitted to
_CLASS_HUBER = 2.0  # from the margin to the other class's margin
_HINGE_COST = 1.0  # over the noise
_EVENING = 0.5  # the power of a class's rarity that its rows are weighted by
_TRIAL_ROWS = 1500
_FEWEST_GROUPS = 100  # with fewer, one row of each is too small a batch


class SupervisedRecipe(LearningRecipe):
    _learner: Learner | None = None  # of the latest fit
    _is_log = _is_refined = False
    _tried: tuple[str, list[str]] | None = None  # the kind of layout that the trial chose, and what it found

    def attempt(self, fit: Attempt, start: TablePredictor | None) -> Fitted:
        classes = fit.formulation.manifest["classes"]
        sample = rows.sample(fit.examples, fit.limits.rows, self.spec.seed)
        counted = sample[sample.weighted]
        pipeline = encoding.for_targets(counted.schema, counted.inputs)
        parts = pipeline.parts(sample.inputs)
        with serial_blas():
            return (self._classify if classes else self._regress)(fit, sample, pipeline, parts, start)

    def _classify(
        self, fit: Attempt, sample: Examples, pipeline: Pipeline, parts: Parts, start: TablePredictor | None
    ) -> Fitted:
        manifest, weights = fit.formulation.manifest, rows.weights(sample)
        codes = np.searchsorted(np.unique(fit.examples.targets.numbers), sample.targets.numbers)
        learner = self._learned(fit, self._lesson(sample, pipeline, parts, codes), self._learner)
        totals = np.bincount(codes, weights)
        evening = (totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)) ** _EVENING
        loss: dict[str, Any] = {"huber": _CLASS_HUBER, "C": _CLASS_HUBER / (_CAUTION * learner.noise)}
        if len(totals) > rows.MOST_SMOOTHED_CLASSES:
            loss = {"C": _HINGE_COST / learner.noise}
        svm = SVC(
            **self.arguments(
                fit, kernel=learner.shape.kernel, class_weight=dict(enumerate(evening.tolist())), **loss
            )
        )
        matrix = self._encoded(fit, learner, pipeline, parts)
        self._lay_out(fit, svm, matrix, codes, sample)
        self.solve(fit, svm, matrix, codes, weights, sample, start)
        by_group = None
        if svm.huber and (groups := self._groups(sample)) is not None:
            svm, by_group = across_groups(svm, matrix, codes, weights, groups, fit.deadline)
        fit.choices += wording.classification(svm)
        fitted = self.finish(fit, svm, pipeline, manifest, sample)
        if by_group is None or len(totals) > 2:
            return fitted
        return fitted._replace(left_out=LeftOut(sample, by_group, by_group=True))

    def _regress(
        self, fit: Attempt, sample: Examples, pipeline: Pipeline, parts: Parts, start: TablePredictor | None
    ) -> Fitted:
        weights, given, counted = rows.weights(sample), sample.targets.numbers, sample.weighted
        usual = targets.tamed(given[counted])
        values = given.clip(usual.min(), usual.max())
        fit.warnings[:] = wording.wild_targets(given[counted], usual)

        def taught(is_log: bool, earlier: Learner | None, share: float = 1.0) -> tuple[Learner, Transform]:
            transform = Transform.of(usual, weights[counted], is_log)
            lesson = self._lesson(sample, pipeline, parts, transform.forward(values))
            return self._learned(fit, lesson, earlier, share), transform

        if self._learner is None and targets.may_suit_logarithm(usual):
            trials = [taught(is_log, None, 0.5) for is_log in (False, True)]
            self._learner, transform = min(trials, key=lambda trial: self._trial_error(fit, usual, *trial))
            self._is_log = transform.is_log
        learner, transform = taught(self._is_log and usual.min() > 0, self._learner)
        matrix, seen = self._encoded(fit, learner, pipeline, parts), transform.forward(values)
        svm = self._regressor(fit, learner, seen)
        is_alike = start is not None and start.manifest.target_is_log == transform.is_log
        self._lay_out(fit, svm, matrix, seen, sample)
        self.solve(fit, svm, matrix, seen, weights, sample, start if is_alike else None)
        if (left_out := svm.model_.left_out) is not None:
            transform = transform.keeping_sum(left_out[counted], usual, weights[counted])
        fit.choices += wording.regression(svm, transform)
        return self.finish(fit, svm, pipeline, fit.formulation.manifest | transform.manifest, sample)

    def _lay_out(self, fit: Attempt, svm: SVC | SVR, matrix: Matrix, y: np.ndarray, sample: Examples) -> None:
        """Gives the SVM of a long table a basis, cells or both, unless the request has."""
        is_asked = svm.cell_rows or (svm.max_vectors or math.inf) <= layout.LARGEST_GIVEN_BASIS
        if is_asked or len(sample.weighted) <= fit.limits.exact:
            return
        candidates = layout.candidates(matrix, fit.limits.exact, svm.max_vectors)
        if self._tried is None and svm.huber:  # else the pairs are too many for a basis
            self._tried = self._try(fit, svm, matrix, y, sample, candidates)
        kind, said = self._tried or ("cells", [])
        chosen = next(
            (each for each in (*candidates, layout.ModelLayout()) if each.kind == kind), candidates[-1]
        )
        svm.set_params(
            max_vectors=chosen.max_vectors or svm.max_vectors,
            cell_rows=chosen.cell_rows,
            max_seconds=self.seconds_left(fit),
        )
        fit.choices += said

    def _try(
        self,
        fit: Attempt,
        svm: SVC | SVR,
        matrix: Matrix,
        y: np.ndarray,
        sample: Examples,
        candidates: list[layout.ModelLayout],
    ) -> tuple[str, list[str]]:
        groups, split = self._groups(sample), self.spec.split
        times = sample.split_by if split and split.time else None
        is_held = layout.held_out(sample.records if groups is None else groups, times, self.spec.seed)
        trial = layout.Trial(
            svm, matrix, y, rows.weights(sample), is_held, self._pace(fit, "trial", _TRIAL_SHARE)
        )
        few = layout.most_exact_vectors(len(y), fit.limits.exact) if isinstance(svm, SVC) else 0
        if not (losses := trial.losses(candidates, few)):
            return candidates[0].kind, []
        if layout.ModelLayout() in losses:
            return "exact", [wording.FEW_VECTORS]
        kind, means = layout.best(losses).kind, {each.kind: float(own.mean()) for each, own in losses.items()}
        return kind, wording.trial(means, kind, len(losses[candidates[0]]))

    def _pace(self, fit: Attempt, stage: Stage, share: float) -> Callable[[int, int], bool]:
        """Reports each step, and says whether that share of the time has room for it."""
        deadline = time.monotonic() + share * fit.seconds

        def goes_on(step: int, steps: int) -> bool:
            self.reporter.stepping(fit.phase, stage, step, steps, time.monotonic() - fit.began)
            if (is_late := time.monotonic() > deadline) and stage == "kernel":
                fit.warnings.append(wording.LEARNING_CUT_SHORT)
            return not is_late

        return goes_on

    def _regressor(self, fit: Attempt, learner: Learner, seen: np.ndarray) -> SVR:
        """The loss is a parabola for every error that can occur, so that predictions are means."""
        huber = float(np.ptp(seen)) or 1.0
        cost = huber / (_CAUTION * learner.noise)
        return SVR(**self.arguments(fit, kernel=learner.shape.kernel, epsilon=0.0, huber=huber, C=cost))

    def _trial_error(self, fit: Attempt, values: np.ndarray, learner: Learner, transform: Transform) -> float:
        """The leave-one-out error on a sample, in the user's units."""
        lesson = learner.lesson
        chosen = np.random.default_rng(self.spec.seed).permutation(len(values))[:_TRIAL_ROWS]
        seen, weights, values = lesson.targets[chosen], lesson.weights[chosen], values[chosen]
        svm = self._regressor(fit, learner, seen).set_params(max_vectors=None, cell_rows=None)
        left_out = svm.fit(
            learner.shape.metric.apply(lesson.parts.take(chosen)), seen, weights
        ).model_.left_out
        assert left_out is not None
        errors = transform.keeping_sum(left_out, values, weights).back(left_out) - values
        return float(np.hypot.reduce(errors * np.sqrt(weights)))

    def _groups(self, sample: Examples) -> np.ndarray | None:
        if self.spec.split is None or self.spec.split.group is None or sample.split_by is None:
            return None
        return linked_groups(sample.records, sample.split_by)

    def _lesson(self, sample: Examples, pipeline: Pipeline, parts: Parts, seen: np.ndarray) -> Lesson:
        counted, groups = sample.weighted, self._groups(sample)
        units = groups if groups is not None and len(pd.unique(groups)) >= _FEWEST_GROUPS else sample.records
        own = parts if len(counted) == len(sample) else parts.take(counted)
        names = pipeline.number_owners(sample.schema), [each.code_names for each in pipeline.categories]
        return Lesson(own, *names, seen[counted], rows.weights(sample)[counted], units[counted])

    def _learned(self, fit: Attempt, lesson: Lesson, earlier: Learner | None, share: float = 1.0) -> Learner:
        learner = Learner(lesson, self.spec.seed)
        goes_on = self._pace(fit, "kernel", _LEARNING_SHARE * share)
        if earlier is None:
            learner.run(round(share * _STEPS), goes_on)
        else:
            learner.take_over(earlier)
            if not self._is_refined:  # which these steps would undo
                learner.run(_FURTHER_STEPS, goes_on, _FURTHER_PACE)
        return learner

    def _encoded(self, fit: Attempt, learner: Learner, pipeline: Pipeline, parts: Parts) -> Matrix:
        """The pipeline is complete after this."""
        if len(learner.lesson.targets) > fit.limits.exact and not self._is_refined:
            threads = thread_count(self.spec.params.n_jobs)
            self._is_refined = learner.refine(self._pace(fit, "kernel", _REFINING_SHARE), threads)
        self._learner, shape = learner, learner.shape
        pipeline.metric = shape.metric
        fit.choices += wording.kernel(pipeline, shape.metric)
        return shape.metric.apply(parts)
