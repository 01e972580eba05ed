"""Classification and regression with `nu` in place of C or of epsilon. `solvers.nu` has the method."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from pnpe_core.model import KernelModel
from pnpe_core.problems.classification import OneVsOne
from pnpe_core.problems.regression import EpsilonRegression
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution


class NuOneVsOne(OneVsOne):
    POSES_PLAIN_PAIRS: ClassVar = False

    def problem(self, number: int) -> DualProblem:
        return replace(super().problem(number), nu=float(self.settings.nu))

    def assemble(self, solutions: list[Solution]) -> KernelModel:
        """Copies of a row share its coefficient by their bounds, so that comes before the stretch."""
        model = super().assemble([replace(each, beta=each.beta / each.stretch) for each in solutions])
        classes = len(model.counts)
        stretches = np.zeros((classes, classes))
        stretches[np.triu_indices(classes, 1)] = [each.stretch for each in solutions]
        by_other_class = (stretches + stretches.T)[~np.eye(classes, dtype=bool)].reshape(classes, -1).T
        return replace(
            model, coefficients=model.coefficients * np.repeat(by_other_class, model.counts, axis=1)
        )


class NuTube(EpsilonRegression):
    def problem(self, number: int) -> DualProblem:
        return replace(self._without_tube(), nu=float(self.settings.nu))
