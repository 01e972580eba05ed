"""Sets the cut of each of a job's fits."""

import math

import numpy as np

from pnpe.analysis.curves import Curve
from pnpe.analysis.schemas import Cut, CutCurve
from pnpe.analysis.thresholds import best_f1, choose_cut, has_cuts, rare_class
from pnpe.analysis.unseen import Unseen
from pnpe.scoring.predictor import TablePredictor
from pnpe.training import out_of_fold
from pnpe.training.budget import Budget
from pnpe.training.data.examples import Examples
from pnpe.training.progress import Phase
from pnpe.training.recipes.base import Fitted, Recipe
from pnpe.training.recipes.choice import make_recipe
from pnpe.training.specification import Specification

_FOR_FOLDS = 0.4  # of the time that is left


def respects_split(fitted: Fitted, spec: Specification) -> bool:
    """Whether it has leave-one-out scores that no row of the same group, or of a later time, has helped."""
    return fitted.left_out is not None and (spec.split is None or fitted.left_out.by_group)


class Cutter:
    """The first fit's cut owes nothing to the held-out rows, so that its metrics test the cut too."""

    def __init__(self, recipe: Recipe, budget: Budget) -> None:
        self.recipe, self.budget = recipe, budget
        self.held_out: list[Unseen] = []  # the job sets them once they are scored
        self._folds: list[Unseen] = []

    def cut(self, fitted: Fitted, examples: Examples, phase: Phase) -> Fitted:
        """Changes the SVM's threshold."""
        model, wanted = fitted.predictor, self.recipe.spec.threshold
        if not has_cuts(model):
            return fitted
        classes, cut, curve = model.manifest.classes, None, None
        if isinstance(wanted, float):
            cut = choose_cut(wanted, None, classes)
        elif wanted is not None:
            curve = _curve(model, 1, self._left_out(fitted) or self._out_of_fold(examples, phase))
            cut = choose_cut(wanted, curve, classes)
        elif fitted.left_out and (rare := _rare_class(examples)) is not None:
            own = _curve(model, rare, [out_of_fold.left_out(model, fitted.left_out)])
            cut = None if own is None else best_f1(own, classes)
            curve = own if cut and respects_split(fitted, self.recipe.spec) else None
        if cut is not None:
            model.svm.set_params(threshold=cut.threshold)
        return fitted._replace(cut=cut, curve=curve)

    def describe(self, fitted: Fitted, examples: Examples) -> tuple[Cut | None, CutCurve | None]:
        """The curve is for the cut's class; without a cut, for the positive class or else a rare one."""
        model, cut, curve = fitted.predictor, fitted.cut, fitted.curve
        classes = model.manifest.classes
        if curve is None and has_cuts(model):
            place = int(self.recipe.spec.positive_class is not None or _rare_class(examples) != 0)
            place = place if cut is None else classes.index(cut.label)
            curve = _curve(model, place, self._left_out(fitted) or self.held_out)
        if cut is not None and cut.aim == "given":
            cut = choose_cut(cut.threshold, curve, classes)
        return cut, None if curve is None else curve.stored(classes, cut.threshold if cut else 0.5)

    def _left_out(self, fitted: Fitted) -> list[Unseen]:
        if fitted.left_out and respects_split(fitted, self.recipe.spec):
            return [out_of_fold.left_out(fitted.predictor, fitted.left_out)]
        return []

    def _out_of_fold(self, examples: Examples, phase: Phase) -> list[Unseen]:
        """Scores grow with the rows, so a refit has folds of its own, unless time is limited."""
        if self._folds and math.isfinite(self.budget.total):
            return self._folds + self.held_out
        self._folds = self._by_folds(examples, phase)
        return self._folds

    def _by_folds(self, examples: Examples, phase: Phase) -> list[Unseen]:
        spec = self.recipe.spec
        # Probabilities, which a fold does not need, would take five more fits.
        params = {"probability": False, "decision": "score"} if spec.recipe == "plain" else {}
        spec = spec.model_copy(update={"threshold": None, "params": spec.params.model_copy(update=params)})

        def fit(rows: Examples, seconds: float) -> TablePredictor:
            recipe = make_recipe(self.recipe.task, spec, self.recipe.reporter.calibrating())
            return recipe.fit(rows, phase, None, seconds).predictor

        return list(out_of_fold.by_folds(examples, spec, fit, self.budget.allowance(_FOR_FOLDS)))


def _rare_class(examples: Examples) -> int | None:
    codes = examples.targets.numbers
    return rare_class(np.bincount(codes > codes.min(), examples.weights))


def _curve(model: TablePredictor, place: int, unseen: list[Unseen]) -> Curve | None:
    """Scores carry over from one fit to the next, while each fit's sigmoid has noise of its own."""
    if not unseen:
        return None
    columns = [(each.truth, each.outputs.scores, each.weights) for each in unseen]
    truth, scores, weights = map(np.concatenate, zip(*columns, strict=True))
    return Curve.of(place, truth, out_of_fold.second_chances(model, scores), weights)
