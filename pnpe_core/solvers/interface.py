"""What a solver is given, and what it must do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from pnpe_core.arrays import Floats, Indices
from pnpe_core.kernels.engine import Meter
from pnpe_core.kernels.gram import Engine
from pnpe_core.progress import Monitor
from pnpe_core.settings import FitSettings
from pnpe_core.solvers.memory import ScratchMemory
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution, Start


@dataclass(frozen=True)
class Resources:
    """What a fit may use."""

    threads: int
    memory: ScratchMemory
    monitor: Monitor


class Basis(NamedTuple):
    """Rows to whose span a model is held."""

    rows: Indices
    whitening: Floats  # takes kernel values against them to orthonormal coordinates; 0 above its diagonal


@dataclass(frozen=True)
class SolverContext:
    engine: Engine
    settings: FitSettings
    resources: Resources
    number: int = 0  # of this problem among those of the fit, for progress reports
    stage: str = ""  # to report, in place of the solver's own
    basis: Basis | None = None

    def meter(self) -> Meter:
        return Meter(self.resources.threads, between_pieces=self.resources.monitor.keep_in_touch)


class Solver(ABC):
    """It holds no state, since threads share it."""

    def suits(self, problem: DualProblem, context: SolverContext) -> bool:
        return True

    @abstractmethod
    def solve(self, problem: DualProblem, context: SolverContext, start: Start | None) -> Solution | None:
        """A feasible point and its certificate, or None to leave the problem to the next solver.

        Poll `monitor.stopped()`, and once it is true give the best point so far. If `settings.certifies`,
        the certificate must be true in float64, and name its `scope`.
        """
