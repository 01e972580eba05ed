"""What the stages of one solve share: the engine, the resources, the watchman and the counts."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from pnpe_core.arrays import Floats, Precision
from pnpe_core.kernels.engine import Meter
from pnpe_core.kernels.gram import Engine
from pnpe_core.progress import Monitor
from pnpe_core.simd import aligned, padded

PreExtraction = Literal["full", "sample", "none"]

_BLOCK_SHARE, _FACTOR_SHARE = 0.6, 0.3
_LEAST_ROWS = 64


class _Buffer:
    """Memory that is kept between uses, because fresh pages cost as much as filling them."""

    def __init__(self, most_bytes: float) -> None:
        self._most_bytes, self._bytes = most_bytes, np.empty(0, np.uint8)

    def matrix(self, rows: int, width: int, precision: Precision) -> Floats:
        needed = rows * width * np.dtype(precision).itemsize
        if len(self._bytes) < needed:
            self._bytes = np.empty(0, np.uint8)  # let go of the old one first
            spare = min(16 * needed, int(0.7 * self._most_bytes))  # untouched pages cost nothing
            self._bytes = aligned(np.empty(max(needed, spare) // 8 + 9)).view(np.uint8)
        return self._bytes[:needed].view(precision).reshape(rows, width)


class ScratchMemory:
    """One thread's memory."""

    def __init__(self, budget_bytes: float) -> None:
        self.budget_bytes = budget_bytes
        self.factor_bytes = _FACTOR_SHARE * budget_bytes
        self._block_bytes = _BLOCK_SHARE * budget_bytes
        self._blocks, self._factors = _Buffer(self._block_bytes), _Buffer(self.factor_bytes)

    def capacity(self, precision: Precision) -> int:
        """The most rows that a subproblem can have."""
        rows = int((self._block_bytes / np.dtype(precision).itemsize) ** 0.5)
        return max(rows - rows % _LEAST_ROWS, _LEAST_ROWS)

    def block(self, rows: int, precision: Precision) -> Floats:
        return self._blocks.matrix(rows, padded(rows, precision), precision)

    def factor(self, rows: int, width: int) -> Floats:
        return self._factors.matrix(rows, width, np.float64)


@dataclass
class Run:
    engine: Engine
    memory: ScratchMemory
    monitor: Monitor
    meter: Meter
    tol: float
    pre_extraction: PreExtraction
    seed: int
    certifies: bool = True  # a fold's fit does not: it needs neither Newton's last step nor float64
    number: int = 0  # of this problem, among those of the fit
    stage: str = ""  # to report, in place of the level's own
    newton_steps: int = 0
    pair_steps: int = 0
    work: float = 0.0  # done inside subproblems, in the units of `costs`
    iterations: float = 3.0  # that conjugate gradients have lately needed
    smo_cost: float = 0.0  # recent work on SMO steps
    precision: Precision = field(init=False)

    def __post_init__(self) -> None:
        self.precision = self.engine.fastest_precision

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)
