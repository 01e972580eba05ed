"""What the stages of one solve share: the engine, the resources, the watchman and the counts."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from pnpe_core.arrays import Floats, Precision
from pnpe_core.kernels.engine import KernelEngine, Meter
from pnpe_core.progress import Monitor
from pnpe_core.simd import aligned, padded

PreExtraction = Literal["full", "sample", "none"]

_BLOCK_SHARE, _FACTOR_SHARE = 0.6, 0.3
_LEAST_BAND = 64


class Workspace:
    """One thread's memory. The block's buffer is kept, because fresh pages cost as much as filling them."""

    def __init__(self, budget_bytes: float) -> None:
        self.factor_bytes = _FACTOR_SHARE * budget_bytes
        self._block_bytes = _BLOCK_SHARE * budget_bytes
        self._buffer = np.empty(0, np.uint8)

    def capacity(self, precision: Precision) -> int:
        """The most rows that a band can have."""
        rows = int((self._block_bytes / np.dtype(precision).itemsize) ** 0.5)
        return max(rows - rows % _LEAST_BAND, _LEAST_BAND)

    def block(self, rows: int, precision: Precision) -> Floats:
        width = padded(rows, precision)
        needed = rows * width * np.dtype(precision).itemsize
        if len(self._buffer) < needed:
            self._buffer = np.empty(0, np.uint8)  # let go of the old one first
            spare = min(8 * needed, int(self._block_bytes))  # untouched pages cost nothing
            self._buffer = aligned(np.empty(max(needed, spare) // 8 + 8)).view(np.uint8)
        return self._buffer[:needed].view(precision).reshape(rows, width)


@dataclass
class Run:
    engine: KernelEngine
    workspace: Workspace
    monitor: Monitor
    meter: Meter
    tol: float
    pre_extraction: PreExtraction
    seed: int
    number: int = 0  # of this problem, among those of the fit
    newton_steps: int = 0
    pair_steps: int = 0
    work: float = 0.0  # done inside bands, in the units of `costs`
    rent: float = 0.0  # recent work on pair sweeps
    precision: Precision = field(init=False)

    def __post_init__(self) -> None:
        self.precision = self.engine.fastest_precision

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)
