"""Rough times in nanoseconds, from operation counts. The solver never reads a clock to choose a method, so the
same input always gives the same model. Only the ratios between these figures matter."""

from pnpe_core.solver.band import Band

_PER_FLOP = 0.03  # inside LAPACK
_PER_BYTE = 0.04  # streamed from the block
_PER_CALL = 10_000


def pair_step(band: Band) -> float:
    return 60 + 2 * _PER_BYTE * band.block.itemsize * len(band)


def combining(rows: int, band: Band) -> float:
    return _PER_CALL + _PER_BYTE * band.block.itemsize * rows * len(band)


def factorising(size: int) -> float:
    return 2 * _PER_CALL + _PER_FLOP * size**3 / 3 + 1.5 * size**2


def bordering(size: int, new: int, changed: int) -> float:
    return 4 * _PER_CALL + _PER_FLOP * (1.5 * size * new * (size + 2 * changed) + changed**3) + 5 * changed**2


def newton_solve(free: int, band: Band) -> float:
    """A typical solve: a handful of ridges, with a handful of steps each."""
    step = 10 * _PER_CALL + combining(free, band) + 16 * _PER_BYTE * free**2 + 20 * len(band)
    return 6 * factorising(free) + 25 * step
