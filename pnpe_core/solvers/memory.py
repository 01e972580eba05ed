"""The working memory of one solve."""

from collections.abc import Hashable

import numpy as np

from pnpe_core.arrays import Floats, Precision
from pnpe_core.simd import aligned, padded

_BLOCK_SHARE, _FACTOR_SHARE = 0.6, 0.3  # of the budget; the rest is for tiles and temporaries
_LEAST_ROWS = 64  # the widest vector
_GROWTH, _MOST_SPARE = 16, 0.7  # room for the next sample's block, short of the whole share


class _Buffer:
    """Memory that is kept between uses, because fresh pages cost as much as filling them."""

    def __init__(self, most_bytes: float) -> None:
        self._most_bytes, self._bytes = most_bytes, np.empty(0, np.uint8)

    def matrix(self, rows: int, width: int, precision: Precision) -> Floats:
        needed = rows * width * np.dtype(precision).itemsize
        if len(self._bytes) < needed:
            self._bytes = np.empty(0, np.uint8)  # let go of the old one first
            spare = min(_GROWTH * needed, int(_MOST_SPARE * self._most_bytes))  # untouched pages cost nothing
            self._bytes = aligned(np.empty(max(needed, spare) // 8 + 9)).view(np.uint8)
        return self._bytes[:needed].view(precision).reshape(rows, width)


class BlockCache:
    """Blocks of one engine, kept for as long as there is room."""

    def __init__(self, owner: object, most_bytes: float) -> None:
        self.owner, self._room = owner, most_bytes
        self._blocks: dict[Hashable, Floats] = {}
        self.has_room = True

    def get(self, key: Hashable) -> Floats | None:
        return self._blocks.get(key)

    def offer(self, key: Hashable, block: Floats) -> None:
        self.has_room = block.nbytes <= self._room
        if self.has_room:
            self._blocks[key], self._room = block, self._room - block.nbytes


class ScratchMemory:
    """One thread's memory."""

    def __init__(self, budget_bytes: float) -> None:
        self.budget_bytes = budget_bytes
        self.factor_bytes = _FACTOR_SHARE * budget_bytes
        self._block_bytes = _BLOCK_SHARE * budget_bytes
        self._blocks, self._factors = _Buffer(self._block_bytes), _Buffer(self.factor_bytes)
        self._cache = BlockCache(None, 0)

    def cache_for(self, engine: object) -> BlockCache:
        """It has the factor's share, which small problems do not need. Another engine starts it afresh."""
        if self._cache.owner is not engine:
            self._cache = BlockCache(engine, self.factor_bytes)
        return self._cache

    def capacity(self, precision: Precision) -> int:
        """The most rows that a subproblem can have."""
        rows = int((self._block_bytes / np.dtype(precision).itemsize) ** 0.5)
        return max(rows - rows % _LEAST_ROWS, _LEAST_ROWS)

    def block(self, rows: int, precision: Precision) -> Floats:
        return self._blocks.matrix(rows, padded(rows, precision), precision)

    def factor(self, rows: int, width: int) -> Floats:
        return self._factors.matrix(rows, width, np.float64)
