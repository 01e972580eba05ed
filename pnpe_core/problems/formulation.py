"""What every formulation has in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.certificate import Certificate
from pnpe_core.kernels.gram import Engine
from pnpe_core.model import KernelModel
from pnpe_core.problems.duplicates import Merged
from pnpe_core.settings import FitSettings, TrainingSet
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution, Start


class Formulation(ABC):
    """One problem over all the rows that have weight. Classification has more."""

    def __init__(self, rows: TrainingSet, merged: Merged, settings: FitSettings, engine: Engine) -> None:
        self.rows, self.merged, self.settings, self.engine = rows, merged, settings, engine
        self.huber = float(settings.huber or 0)
        self.leaders = (merged.bounds > 0).nonzero()[0]

    @property
    def sizes(self) -> Floats:
        """The rows of each problem."""
        return np.array([float(len(self.leaders))])

    @abstractmethod
    def problem(self, number: int) -> DualProblem: ...

    def assemble(self, solutions: list[Solution]) -> KernelModel:
        [solution] = solutions
        support, beta = self.merged.share_out(solution.rows, solution.beta, bool(self.huber))
        return self.model(
            support, np.array([len(support)]), beta[None], np.array([solution.bias]), solution.certificate
        )

    def starts(self, model: KernelModel, stretch: float, places: Indices) -> Sequence[Start]:
        """The reverse of `assemble`. `places` has our row for each of the model's vectors, or -1."""
        return [Start(places, model.coefficients[0], model.intercepts[0], stretch)]

    def model(
        self,
        support: Indices,
        counts: Indices,
        coefficients: Floats,
        intercepts: Floats,
        certificate: Certificate,
    ) -> KernelModel:
        kernel = self.engine.kernel
        vectors = np.empty((0, 0)) if kernel.is_pairwise else self.rows.X[support]
        return KernelModel(kernel, vectors, support, counts, coefficients, intercepts, certificate)


def power_of_two_below(value: float) -> float:
    return float(2.0 ** np.floor(np.log2(value)))
