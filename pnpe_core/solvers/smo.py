"""Pre-extraction inside a block: SMO steps sort the rows into free, bounded and the rest.

A step takes the row i that most wants to rise, and the partner j whose exact two-variable move gains most:
(g_i - g_j)^2 / (K_ii + K_jj - 2 K_ij). That is the second-order rule of Fan, Chen and Lin (2005). Both
searches are vector loops. A row that cannot move in a direction is kept out of that search by a huge penalty.
"""

from typing import Any, NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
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
    prefetch_ahead,
    rough_inverse,
    store,
)
from pnpe_core.solvers.blocks import BlockSource, diagonal_value, gather
from pnpe_core.team import share

_HALVES, _NO_RISE, _NO_FALL = 1, 2, 3  # lines of the scratch space, after that of the errors
# As in Gauss-Seidel, going past a pair's own optimum spares a fifth of the steps, unless the rows are few.
_OVER_RELAXATION, _LEAST_TO_RELAX = 1.35, 120
_BARRED = 1e30  # beyond any error, and within float32
_FLAT_IN_FLOAT32, _FLAT_IN_FLOAT64 = 2e-7, 1e-15  # a curvature below this share of the diagonal is rounding
_LEAST_CURVATURE = 1e-100  # for a row of zeros
_ALL_BUT = 1 - 1e-14  # of the way to a bound


class Team(NamedTuple):
    """Threads that each search a part of the rows."""

    board: Indices
    found: Floats  # for each part a cache line, which begins with its best value and that one's position


@inlined
def _best(best: Any, positions: Any) -> tuple[float, float]:
    return np.float64(largest(best)), np.float64(largest(if_greater(largest(best), best, -1.0, positions)))


@inlined
def _move_and_find_first(
    space: Floats, block: Floats, i: int, j: int, step: float, begin: int, end: int
) -> tuple[float, float]:
    no_rise, line_i, line_j = space[_NO_RISE * block.shape[1] :], block[i], block[j]
    if not step:  # at the start, when those lines may not be there yet
        line_i = line_j = space[_HALVES * block.shape[1] :]
    best, positions, here = filled(space, -np.inf), filled(space, 0.0), lane_numbers(space) + begin
    for at in range(begin, end, lane_count(space)):
        prefetch_ahead(line_j, at)
        moved = fma(load(line_j, at) - load(line_i, at), step, load(space, at))
        store(space, at, moved)
        unclipped = moved - load(no_rise, at)
        positions, best = if_greater(unclipped, best, here, positions), maximum(unclipped, best)
        here = here + lane_count(space)
    return _best(best, positions)


@inlined
def _find_partner(
    space: Floats, block: Floats, i: int, flat: float, begin: int, end: int
) -> tuple[float, float]:
    width = block.shape[1]
    best, positions, here = filled(space, 0.0), filled(space, -1.0), lane_numbers(space) + begin
    error, half = space[i], space[_HALVES * width + i]
    for at in range(begin, end, lane_count(space)):
        prefetch_ahead(block, i * width + at)
        slope = maximum(error - load(space, at) - load(space, _NO_FALL * width + at), 0.0)
        curvature = load(space, _HALVES * width + at) - load(block, i * width + at) + half
        gain = slope * slope * rough_inverse(maximum(curvature, flat))
        positions, best = if_greater(gain, best, here, positions), maximum(gain, best)
        here = here + lane_count(space)
    return _best(best, positions)


@inlined
def _search_part(
    piece: int, _: int, space: Floats, block: Floats, i: int, j: int, amount: float, found: Floats
) -> None:
    vectors, lanes = block.shape[1] // lane_count(space), lane_count(space)
    begin, end = piece * vectors // len(found) * lanes, (piece + 1) * vectors // len(found) * lanes
    if j < 0:
        found[piece, 0], found[piece, 1] = _find_partner(space, block, i, amount, begin, end)
    else:
        found[piece, 0], found[piece, 1] = _move_and_find_first(space, block, i, j, amount, begin, end)


@inlined
def _search(team: Team | None, space: Floats, block: Floats, i: int, j: int, amount: float) -> int:
    """With a j of -1, find i's partner. Else move the errors by that amount, and find the next i."""
    if team is not None and len(team.found) > 1:
        share(team.board, len(team.found), _search_part, (space, block, i, j, amount, team.found))
        winner = 0
        for piece in range(1, len(team.found)):
            winner = piece if team.found[piece, 0] > team.found[winner, 0] else winner
        return int(team.found[winner, 1])
    if j < 0:
        return int(_find_partner(space, block, i, amount, np.int64(0), block.shape[1])[1])  # type: ignore[arg-type]
    return int(_move_and_find_first(space, block, i, j, amount, np.int64(0), block.shape[1])[1])  # type: ignore[arg-type]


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
    team: Team | None,
) -> int:
    """Take up to `steps` steps; fewer means that no pair can gain. Without a `source`, the block is full.

    `space` is aligned, and holds four lines of the block.
    """
    size, width = block.shape
    errors, halves, no_rise, no_fall = (
        space,
        space[_HALVES * width :],
        space[_NO_RISE * width :],
        space[_NO_FALL * width :],
    )
    for i in range(width):
        no_rise[i] = 0.0 if i < size and beta[i] < upper[i] else _BARRED
        no_fall[i] = 0.0 if i < size and beta[i] > lower[i] else _BARRED
        errors[i] = halves[i] = 0.0
        if i < size:
            diagonal = block[i, i] if source is None else diagonal_value(source, i)
            errors[i], halves[i] = gradient[i] - bias, (diagonal + smoothing[i]) / 2
    relaxation = _OVER_RELAXATION if size >= _LEAST_TO_RELAX else 1.0
    rounding = _FLAT_IN_FLOAT32 if block.itemsize == 4 else _FLAT_IN_FLOAT64
    i, taken = _search(team, space, block, size - 1, size - 1, 0.0), 0
    while taken < steps and i >= 0 and no_rise[i] == 0:
        flat = max(rounding * abs(halves[i]), _LEAST_CURVATURE)
        if source is not None and not source.is_gathered[i]:
            gather(source, i, block)
        j = _search(team, space, block, i, np.int64(-1), flat)  # type: ignore[arg-type]
        if j < 0:
            break
        if source is not None and not source.is_gathered[j]:
            gather(source, j, block)
        curvature = 2 * max(np.float64(halves[i]) + halves[j] - block[i, j], flat)
        rise, fall = upper[i] - beta[i], beta[j] - lower[j]
        step = min(relaxation * (errors[i] - errors[j]) / curvature, rise, fall)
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
        i = _search(team, space, block, i, j, step)
        taken += 1
    for i in range(size):
        gradient[i] = errors[i] + bias
    return taken
