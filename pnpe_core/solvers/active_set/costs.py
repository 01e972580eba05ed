"""Rough times in nanoseconds, from operation counts. The solver never reads a clock to choose a method, so
the same input always gives the same model. Only the ratios between these figures matter."""

from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.active_set.subproblem import Subproblem

_PER_FLOP = 0.025  # inside LAPACK
_PER_BYTE = 0.04  # streamed from the block
_PER_MULTIPLY_ADD = 0.015  # in the kernel engine
_PER_CALL = 10_000  # from Python, with its small arrays
_PER_SMO_STEP = 60  # besides its two passes over the rows
_PER_ROW = 25  # of the vector operations in a Newton step, or in choosing a subproblem
_CACHED_BYTES, _MOST_SLOWNESS = 40e6, 3  # single rows of a larger block come from main memory
_STEPS_PER_SOLVE = 30  # a few rounds of several steps, with a new factor for every third


def smo_step(subproblem: Subproblem) -> float:
    slowness = min(max(subproblem.block.nbytes / _CACHED_BYTES, 1), _MOST_SLOWNESS)
    return _PER_SMO_STEP + 2 * _PER_BYTE * slowness * subproblem.block.itemsize * len(subproblem)


def combining(rows: int, subproblem: Subproblem) -> float:
    return _PER_CALL + _PER_BYTE * subproblem.block.itemsize * rows * len(subproblem)


def factorising(size: int) -> float:
    return 2 * _PER_CALL + _PER_FLOP * size**3 / 3 + size**2


def bordering(size: int, new: int, changed: int) -> float:
    """The triangular solves, which run below the full rate, and the Schur complement."""
    flops = 1.5 * size * new * (size + 2 * changed) + changed**3
    return 4 * _PER_CALL + _PER_FLOP * flops + 5 * changed**2


def newton_step(free: int, subproblem: Subproblem) -> float:
    """Without the work on its system."""
    return 10 * _PER_CALL + 2 * combining(free, subproblem) + _PER_ROW * len(subproblem)


def newton_solve(free: int, subproblem: Subproblem) -> float:
    return _STEPS_PER_SOLVE * (newton_step(free, subproblem) + factorising(free) / 3)


def filling(size: int, run: Run) -> float:
    return kernel_values(size**2, run) + 8 * _PER_BYTE * size**2 / run.meter.threads


def redrawing(subproblem: Subproblem, watched: int, free: int) -> float:
    catching_up = kernel_values(watched * max(free, len(subproblem) // 4), subproblem.run)
    return filling(len(subproblem), subproblem.run) + catching_up + 30 * _PER_CALL + _PER_ROW * watched


def kernel_values(count: int, run: Run) -> float:
    return _PER_CALL + _PER_MULTIPLY_ADD * count * run.engine.row_work / run.meter.threads
