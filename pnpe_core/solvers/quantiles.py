"""Weighted quantiles in linear time."""

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.jit import compiled, reduction, subroutine


@compiled
def weighted_quantile(values: Floats, weights: Floats, rank: float) -> float:
    """The least value with at least `rank` of weight at or below it. Overwrites both arrays."""
    return select(values, weights, rank)


@subroutine
def select(values: Floats, weights: Floats, rank: float) -> float:
    count, pivot = len(values), np.nan
    while count:
        a, b, c = values[count // 4], values[count // 2], values[3 * count // 4]
        pivot = max(min(a, b), min(max(a, b), c))
        below, equal = _weights_up_to(values[:count], weights, pivot)
        side = -1.0 if below >= rank else 1.0
        if side > 0:
            rank -= below + equal
            if rank <= 0:
                break
        kept = 0
        for i in range(count):
            values[np.uint64(kept)], weights[np.uint64(kept)] = values[i], weights[i]
            kept += side * (values[i] - pivot) > 0
        count = kept
    return pivot


@reduction
def _weights_up_to(values: Floats, weights: Floats, pivot: float) -> tuple[float, float]:
    below = equal = 0.0
    for i in range(len(values)):
        weight = weights[i]
        below, equal = (
            below + (weight if values[i] < pivot else 0.0),
            equal + (weight if values[i] == pivot else 0.0),
        )
    return below, equal
