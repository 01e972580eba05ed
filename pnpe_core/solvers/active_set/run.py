"""What the stages of one solve share."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pnpe_core.arrays import Precision
from pnpe_core.solvers.interface import SolverContext


@dataclass
class Counters:
    newton_steps: int = 0
    smo_steps: int = 0
    work: float = 0.0  # done inside subproblems, in the units of `costs`


@dataclass
class Heuristics:
    """What the solve has learned of its problem. It steers the choice of method, never the answer's check."""

    precision: Precision
    cg_iterations: float = 3.0  # lately needed; low at first, so that they are tried before a factor
    offsets_margin: bool = True  # until a round falters: the offset can push bounded rows past the margin
    smo_cost: float = 0.0  # recent work on SMO steps


class Overdue(Exception):
    """A pass over the rows was abandoned, because time ran out."""


class Run:
    def __init__(self, context: SolverContext) -> None:
        self.context, self.engine, self.settings = context, context.engine, context.settings
        self.memory, self.monitor = context.resources.memory, context.resources.monitor
        self.meter, self.counters = context.meter(), Counters()
        self.heuristics = Heuristics(self.engine.fastest_precision)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Leave the block if time runs out in the middle of a pass."""

        def check() -> None:
            if monitor.is_overdue():
                raise Overdue

        monitor, self.meter.between_pieces = self.monitor, check
        with suppress(Overdue):
            yield
        self.meter.between_pieces = monitor.keep_in_touch

    @property
    def precision(self) -> Precision:
        return self.heuristics.precision

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.settings.seed)
