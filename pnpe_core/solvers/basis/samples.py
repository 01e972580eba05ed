"""Nested samples that stand for all the rows, though a class be rare or a few rows heavy."""

import numpy as np

from pnpe_core.arrays import Floats, Indices


class Samples:
    def __init__(self, weights: Floats, groups: Indices, lots: Floats) -> None:
        """Each group gets an equal part of a sample, as far as it has the rows. `lots` are uniform."""
        self._priorities = weights / np.bincount(groups, weights)[groups]
        self._keys = lots / self._priorities

    def draw(self, count: int) -> tuple[Indices, Floats]:
        """The rows, and how many each stands for (Duffield, Lund and Thorup's priority sampling, 2007)."""
        if count >= len(self._keys):
            return np.arange(len(self._keys)), np.ones(len(self._keys))
        cut = np.partition(self._keys, count)[count]
        chosen = (self._keys < cut).nonzero()[0]
        return chosen, np.maximum(1 / (cut * self._priorities[chosen]), 1)
