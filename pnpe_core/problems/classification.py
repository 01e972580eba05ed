"""One against one: a binary problem for each pair of classes, and a vote."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.kernels.gram import Engine
from pnpe_core.model import KernelModel
from pnpe_core.problems.duplicates import Merged
from pnpe_core.problems.formulation import Formulation
from pnpe_core.settings import FitSettings, TrainingSet
from pnpe_core.solvers.pair_solutions import ClassRows, PairSolutions, PairStarts, pair_of
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution


class OneVsOne(Formulation):
    POSES_PLAIN_PAIRS: ClassVar = (
        True  # `class_rows` says all that `problem` does, so `pairs.py` may solve them
    )

    def __init__(self, rows: TrainingSet, merged: Merged, settings: FitSettings, engine: Engine) -> None:
        super().__init__(rows, merged, settings, engine)
        labels, self._classes = rows.targets, rows.classes
        leaders = self.leaders[
            np.argsort(labels[self.leaders].astype(np.min_scalar_type(rows.classes)), kind="stable")
        ]
        edges = np.zeros(rows.classes + 1, np.int64)
        np.cumsum(np.bincount(labels[leaders], minlength=rows.classes), out=edges[1:])
        self.class_rows = ClassRows(leaders, edges, merged.bounds[leaders], self.huber)

    @cached_property
    def sizes(self) -> Floats:
        counts, labels = np.diff(self.class_rows.edges).astype(float), np.arange(self._classes)
        return np.add.outer(counts, counts)[np.less.outer(labels, labels)]

    def problem(self, number: int) -> DualProblem:
        first, second = (
            self.class_rows.rows[self.class_rows.span(label)] for label in pair_of(number, self._classes)
        )
        rows, targets = np.concatenate([first, second]), np.ones(len(first) + len(second))
        targets[len(first) :] = -1
        signed = targets * self.merged.bounds[rows]
        return DualProblem(rows, targets, np.minimum(signed, 0.0), np.maximum(signed, 0.0), huber=self.huber)

    def assemble(self, solutions: list[Solution]) -> KernelModel:
        together = PairSolutions(self.class_rows)
        for number, solution in enumerate(solutions):
            together.put(number, solution)
        return self.assemble_pairs(together)

    def assemble_pairs(self, solutions: PairSolutions) -> KernelModel:
        places, labels = np.flatnonzero(solutions.coefficients.any(axis=0)), self.rows.targets
        support, coefficients = self.class_rows.rows[places], solutions.coefficients.take(places, axis=1)
        if (self.merged.own[support] != self.merged.bounds[support]).any():  # some stand for several rows
            support, coefficients = self.merged.share_out(support, coefficients, evenly=bool(self.huber))
            order = np.argsort(labels[support], kind="stable")
            support, coefficients = support[order], coefficients[:, order]
        counts = np.bincount(labels[support], minlength=self._classes)
        return self.model(
            support, counts, np.ascontiguousarray(coefficients), solutions.biases, solutions.certificate()
        )

    def starts(self, model: KernelModel, stretch: float, places: Indices) -> PairStarts:
        edges = np.append(0, np.cumsum(model.counts))
        return PairStarts(places, edges, model.coefficients, model.intercepts, stretch)
