"""The rows near the margin, with their kernel block in memory. All other coefficients are held still."""

from dataclasses import dataclass

import numpy as np

from pnpe_core.arrays import Floats, Indices, aligned_matrix
from pnpe_core.jit import compiled, subroutine
from pnpe_core.simd import aligned
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.blocks import add_lines
from pnpe_core.solvers.optimality import Optimality, Tolerance, assess
from pnpe_core.solvers.smo import Team, take_steps
from pnpe_core.team import share, team

_VALUES_FOR_THREADS = 1 << 16  # fewer take less time than calling the helpers
_BYTES_A_SEARCH = 1 << 14  # of a line, for a thread in an SMO step: less is read before it is handed over
_ROWS_PER_THREAD = 256  # shorter parts of a line are read too slowly


@dataclass
class Subproblem:
    run: Run
    rows: Indices
    block: Floats  # K alone, in `run.precision`, each row padded to whole vectors
    beta: Floats
    gradient: Floats  # with `margin_offset` added
    lower: Floats
    upper: Floats
    smoothing: Floats
    margin_offset: Floats  # added to the targets while solving, and left out when judging
    tolerance: Tolerance

    def __len__(self) -> int:
        return len(self.beta)

    def optimality(self) -> Optimality:
        return assess(self.beta, self.gradient - self.margin_offset, self.lower, self.upper)

    def combine(self, chosen: Indices, weights: Floats) -> Floats:
        """K[:, chosen] @ weights, summed in float64."""
        total, pieces = np.zeros(len(self)), min(self.run.meter.threads, 1 + len(self) // _ROWS_PER_THREAD)
        pieces = pieces if len(chosen) * len(self) > _VALUES_FOR_THREADS else 1
        _add_lines(
            team(self.run.meter.threads if pieces > 1 else 1), pieces, self.block, chosen, weights, total
        )
        self.run.monitor.keep_in_touch()
        return total

    def take_smo_steps(self, steps: int, bias: float) -> int:
        """Fewer than `steps` means that no pair can gain."""
        threads = self.run.meter.threads
        parts = max(min(threads, self.block[0].nbytes // _BYTES_A_SEARCH), 1)
        searchers = Team(team(threads if parts > 1 else 1), aligned_matrix(parts, 8, np.float64))
        taken = _take_steps(
            self.block,
            self.beta,
            self.gradient,
            self.lower,
            self.upper,
            self.smoothing,
            bias,
            steps,
            searchers,
        )
        self.run.counters.smo_steps += taken
        return taken


@compiled
def _add_lines(
    board: Indices, pieces: int, block: Floats, chosen: Indices, weights: Floats, total: Floats
) -> None:
    share(board, pieces, _add_piece, (pieces, block, chosen, weights, total))


@subroutine
def _add_piece(
    piece: int, _: int, pieces: int, block: Floats, chosen: Indices, weights: Floats, total: Floats
) -> None:
    add_lines(block, chosen, weights, total, piece * len(total) // pieces, (piece + 1) * len(total) // pieces)


@compiled
def _take_steps(
    block: Floats,
    beta: Floats,
    gradient: Floats,
    lower: Floats,
    upper: Floats,
    smoothing: Floats,
    bias: float,
    steps: int,
    searchers: Team,
) -> int:
    space = aligned(np.empty(4 * block.shape[1] + 16, block.dtype))
    return take_steps(block, space, None, beta, gradient, lower, upper, smoothing, bias, steps, searchers)
