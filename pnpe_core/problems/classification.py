"""One against one: a binary problem for each pair of classes, and a vote."""

from itertools import combinations

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.certificate import Certificate
from pnpe_core.kernels.gram import Engine
from pnpe_core.model import KernelModel
from pnpe_core.problems.duplicates import Merged
from pnpe_core.problems.formulation import Formulation
from pnpe_core.settings import FitSettings, TrainingSet
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution, Start


class OneVsOne(Formulation):
    def __init__(self, rows: TrainingSet, merged: Merged, settings: FitSettings, engine: Engine) -> None:
        super().__init__(rows, merged, settings, engine)
        labels, classes = rows.targets, rows.classes
        self._labels, self._pairs = labels, list(combinations(range(classes), 2))
        by_class = np.argsort(labels.astype(np.min_scalar_type(classes)), kind="stable")
        self._by_class = by_class = by_class[merged.own[by_class] > 0]
        self._members = np.split(by_class, np.cumsum(np.bincount(labels[by_class], minlength=classes))[:-1])
        self._leaders = [own[merged.first[own] == own] for own in self._members]

    @property
    def sizes(self) -> Floats:
        return np.array([sum(len(self._leaders[label]) for label in pair) for pair in self._pairs], float)

    def problem(self, number: int) -> DualProblem:
        first, second = (self._leaders[label] for label in self._pairs[number])
        rows, targets = np.concatenate([first, second]), np.ones(len(first) + len(second))
        targets[len(first) :] = -1
        signed = targets * self.merged.bounds[rows]
        return DualProblem(rows, targets, np.minimum(signed, 0.0), np.maximum(signed, 0.0), huber=self.huber)

    def assemble(self, solutions: list[Solution]) -> KernelModel:
        shares = []  # of each class in each pair: the line of the coefficients, the rows, and theirs
        for (first, second), solution in zip(self._pairs, solutions, strict=True):
            for label, line, own in (
                (first, second - 1, solution.beta > 0),
                (second, first, solution.beta < 0),
            ):
                parts = solution.rows[own], solution.beta[own], self._members[label]
                shares.append((line, *self.merged.share_out(*parts, evenly=bool(self.huber))))
        is_support = np.zeros(len(self._labels), bool)
        for _, rows, _ in shares:
            is_support[rows] = True
        support = self._by_class[is_support[self._by_class]]
        places = np.empty(len(self._labels), np.int64)
        places[support] = np.arange(len(support))
        coefficients = np.zeros((len(self._members) - 1, len(support)))
        for line, rows, beta in shares:
            coefficients[line, places[rows]] = beta
        return self._model(
            support,
            np.bincount(self._labels[support], minlength=len(self._members)),
            coefficients,
            np.array([solution.bias for solution in solutions]),
            Certificate.of_all([solution.certificate for solution in solutions]),
        )

    def starts(self, model: KernelModel, stretch: float) -> list[Start]:
        places = np.split(np.arange(len(model.support)), np.cumsum(model.counts)[:-1])
        starts = []
        for (first, second), bias in zip(self._pairs, model.intercepts, strict=True):
            rows = np.concatenate([places[first], places[second]])
            beta = np.append(
                model.coefficients[second - 1, places[first]], model.coefficients[first, places[second]]
            )
            starts.append(Start(rows[beta != 0], beta[beta != 0], bias, stretch))
        return starts
