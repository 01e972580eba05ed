"""Pre-extraction inside a block: SMO steps sort the rows into free, bounded and the rest.

A step takes the row i that most wants to rise, and the partner j whose exact two-variable move gains most:
(g_i - g_j)^2 / (K_ii + K_jj - 2 K_ij). That is the second-order rule of Fan, Chen and Lin (2005). Both
searches are vector loops. A row that cannot move in a direction is kept out of that search by a huge penalty.
"""

from typing import Any

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.jit import inlined, subroutine
from pnpe_core.simd import (
    filled,
    fma,
    if_greater,
    lane_count,
    lane_numbers,
    largest,
    load,
    maximum,
    rough_inverse,
    store,
)
from pnpe_core.solvers.blocks import BlockSource, diagonal_value, gather

_BARRED = 1e30  # beyond any error, and within float32
_FLAT_IN_FLOAT32, _FLAT_IN_FLOAT64 = 2e-7, 1e-15  # a curvature below this share of the diagonal is rounding
_LEAST_CURVATURE = 1e-100  # for a row of zeros
_ALL_BUT = 1 - 1e-14  # of the way to a bound


@inlined
def _position(best: Any, positions: Any) -> int:
    return int(largest(if_greater(largest(best), best, -1.0, positions)))


@inlined
def _move_and_find_first(errors: Floats, no_rise: Floats, row_i: Floats, row_j: Floats, step: float) -> int:
    best, positions, here = filled(errors, -np.inf), filled(errors, 0.0), lane_numbers(errors)
    for at in range(0, len(errors), lane_count(errors)):
        moved = fma(load(row_j, at) - load(row_i, at), step, load(errors, at))
        store(errors, at, moved)
        unclipped = moved - load(no_rise, at)
        positions, best = if_greater(unclipped, best, here, positions), maximum(unclipped, best)
        here = here + lane_count(errors)
    return _position(best, positions)


@inlined
def _find_partner(errors: Floats, no_fall: Floats, halves: Floats, row: Floats, i: int, flat: float) -> int:
    best, positions, here = filled(errors, 0.0), filled(errors, -1.0), lane_numbers(errors)
    error, half = errors[i], halves[i]
    for at in range(0, len(errors), lane_count(errors)):
        slope = maximum(error - load(errors, at) - load(no_fall, at), 0.0)
        gain = slope * slope * rough_inverse(maximum(load(halves, at) - load(row, at) + half, flat))
        positions, best = if_greater(gain, best, here, positions), maximum(gain, best)
        here = here + lane_count(errors)
    return _position(best, positions)


@subroutine
def take_steps(
    block: Floats,
    space: Floats,
    source: BlockSource | None,
    beta: Floats,
    gradient: Floats,
    lower: Floats,
    upper: Floats,
    smoothing: Floats,
    bias: float,
    steps: int,
) -> int:
    """Take up to `steps` steps; fewer means that no pair can gain. Without a `source`, the block is full.

    `space` is aligned, and holds four lines of the block.
    """
    size, width = block.shape
    errors, halves = space[:width], space[width : 2 * width]
    no_rise, no_fall = space[2 * width : 3 * width], space[3 * width : 4 * width]
    for i in range(width):
        no_rise[i] = 0.0 if i < size and beta[i] < upper[i] else _BARRED
        no_fall[i] = 0.0 if i < size and beta[i] > lower[i] else _BARRED
        errors[i] = halves[i] = 0.0
        if i < size:
            diagonal = block[i, i] if source is None else diagonal_value(source, i)
            errors[i], halves[i] = gradient[i] - bias, (diagonal + smoothing[i]) / 2
    rounding = _FLAT_IN_FLOAT32 if block.itemsize == 4 else _FLAT_IN_FLOAT64
    i, taken = _move_and_find_first(errors, no_rise, halves, halves, 0.0), 0
    while taken < steps and i >= 0 and no_rise[i] == 0:
        flat = max(rounding * abs(halves[i]), _LEAST_CURVATURE)
        if source is not None and not source.is_gathered[i]:
            gather(source, i, block)
        j = _find_partner(errors, no_fall, halves, block[i], i, flat)
        if j < 0:
            break
        if source is not None and not source.is_gathered[j]:
            gather(source, j, block)
        curvature = 2 * max(np.float64(halves[i]) + halves[j] - block[i, j], flat)
        rise, fall = upper[i] - beta[i], beta[j] - lower[j]
        step = min((errors[i] - errors[j]) / curvature, rise, fall)
        # A step that all but reaches a bound lands on it, so that no residue counts as a free row.
        beta[i] = upper[i] if step >= rise * _ALL_BUT else beta[i] + step
        beta[j] = lower[j] if step >= fall * _ALL_BUT else beta[j] - step
        errors[i] -= step * smoothing[i]
        errors[j] += step * smoothing[j]
        no_rise[i], no_fall[i] = (
            0.0 if beta[i] < upper[i] else _BARRED,
            0.0 if beta[i] > lower[i] else _BARRED,
        )
        no_rise[j], no_fall[j] = (
            0.0 if beta[j] < upper[j] else _BARRED,
            0.0 if beta[j] > lower[j] else _BARRED,
        )
        i = _move_and_find_first(errors, no_rise, block[i], block[j], step)
        taken += 1
    for i in range(size):
        gradient[i] = errors[i] + bias
    return taken
