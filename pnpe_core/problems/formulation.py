"""What every task has in common."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.certificate import Certificate
from pnpe_core.problems.duplicates import Merged
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution, Start


class KernelModel(NamedTuple):
    """In LIBSVM's layout, where a pair's score is positive for its first class."""

    support: Indices
    counts: Indices  # of each class's support vectors; without classes, one count
    coefficients: Floats
    intercepts: Floats
    certificate: Certificate
    sigmoids: Floats = np.zeros((0, 2))  # A and B of each pair, if it is calibrated


class Formulation(ABC):
    """One problem over all the rows that have weight. Classification has more."""

    def __init__(self, merged: Merged, huber: float) -> None:
        self.merged, self.huber = merged, huber
        self.leaders = (merged.bounds > 0).nonzero()[0]

    @property
    def sizes(self) -> Floats:
        """The rows of each problem."""
        return np.array([float(len(self.leaders))])

    @abstractmethod
    def problem(self, number: int) -> DualProblem: ...

    def assemble(self, solutions: list[Solution]) -> KernelModel:
        [solution] = solutions
        members = (self.merged.own > 0).nonzero()[0]
        support, beta = self.merged.share_out(solution.rows, solution.beta, members, bool(self.huber))
        return KernelModel(
            support, np.array([len(support)]), beta[None], np.array([solution.bias]), solution.certificate
        )

    def starts(self, model: KernelModel, stretch: float) -> list[Start]:
        """The reverse of `assemble`. The rows are places in the model's own `support`."""
        return [Start(np.arange(len(model.support)), model.coefficients[0], model.intercepts[0], stretch)]


def power_of_two_below(value: float) -> float:
    return float(2.0 ** np.floor(np.log2(value)))
