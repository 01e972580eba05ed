"""Solves one problem from a guess, a band at a time.

After each band only the *watched* rows are brought up to date. All rows are checked when the watched ones meet
the goal, so a good guess costs a single pass over the data.
"""

from dataclasses import dataclass

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.solver import costs, working_set
from pnpe_core.solver.band import Band
from pnpe_core.solver.gap import Goal, Standing, assess, safeties
from pnpe_core.solver.hand_over import Outcome, solve_band
from pnpe_core.solver.problem import Problem
from pnpe_core.solver.residuals import Residuals
from pnpe_core.solver.run import Run

_SAMPLE_TOL, _SAMPLE_VIOLATION = 0.03, 0.5
_BAND_SHARE = 0.7  # of the allowed gap; the rest is for the rows outside the band
_ROUND_GAIN = 0.03
_LEAN_SHARE = 0.35
_PASS_SHARE = 1.0
_MISLED = 3.0
_ALLOWANCE = 4
_PATIENCE = 3


@dataclass(frozen=True)
class Guess:
    beta: Floats  # feasible
    errors: Floats  # an estimate of gradient minus bias at the optimum
    vectors: int  # how many to expect
    free: int


def violation_bound(tol: float) -> float:
    return min(0.1, 100 * tol)


class Level:
    def __init__(self, problem: Problem, guess: Guess, run: Run, is_final: bool) -> None:
        self.problem, self.run, self.is_final = problem, run, is_final
        self.beta, self.errors = guess.beta, guess.errors
        self.residuals = Residuals(problem, run)
        self.standing = Standing(np.inf, np.inf, 0.0, 0)
        self.converged = False
        self._tol = run.tol if is_final else _SAMPLE_TOL
        self._violation = violation_bound(run.tol) if is_final else _SAMPLE_VIOLATION
        self._expected = guess.vectors, guess.free
        self._everything = np.arange(len(problem))
        self._newton_spoke_last = False
        self._work_at_pass = run.work

    @property
    def dual(self) -> float:
        """Exact after a pass over all rows, and an estimate between passes."""
        return (
            float(self.beta @ (self.problem.targets + self.errors) + self.standing.bias * self.problem.total)
            / 2
        )

    def solve(self) -> None:
        """Ends converged, stalled or stopped. Unless it was stopped, all rows are then up to date."""
        safety = self._safety()
        band = self._draw(
            self._everything, safety, working_set.band_size(safety, len(safety), *self._expected, True)
        )
        watched = working_set.watched_rows(safety, band)
        self.residuals.refresh(band, self.beta)
        best, idle = np.inf, 0
        while True:
            before, gradient_before = self.beta[band], self.residuals.gradient[band]
            outcome, claimed = self._improve(band, len(watched))
            step = self.beta[band] - before
            passing = self._pass_is_due(len(watched), np.count_nonzero(step))
            excess = self._look_at(self._everything if passing else watched)
            self._report()
            if self.run.monitor.stopped():
                return
            gradient = self.residuals.gradient[band]
            gain = step @ ((gradient_before + gradient) / 2 - self.standing.bias)
            if excess < 0.9 * best or (
                outcome is not Outcome.STUCK and gain > max(0.01 * self._tol, 1e-12) * abs(self.dual)
            ):
                best, idle = min(best, excess), 0
            else:
                idle += 1
            if self.run.precision is np.float32 and (
                idle > 1
                or outcome is Outcome.STUCK
                or (outcome is Outcome.SOLVED and self._was_misled(claimed, gradient))
            ):
                self._use_float64()
                best, idle, excess = np.inf, 0, self._look_at(self._everything if passing else watched)
            ready = excess <= 1 and (self._newton_spoke_last or not self.is_final)
            if ready and self.is_final:
                passing, excess = True, self.certify()
            elif not passing and (ready or idle >= _PATIENCE):
                passing, excess = True, self._look_at(self._everything)
            self.converged = ready and excess <= 1
            if self.converged or idle >= _PATIENCE:
                return
            safety, candidates = self._safety(), self._everything if passing else watched
            size = working_set.band_size(
                safety[candidates], len(safety), np.count_nonzero(self.beta), self.standing.free, False
            )
            band = self._draw(candidates, safety, size)
            if passing:
                watched, self._work_at_pass = working_set.watched_rows(safety, band), self.run.work

    def _pass_is_due(self, watched: int, changed: int) -> bool:
        """Rent or buy: check the other rows once the work done blind to them costs as much as that."""
        others = len(self.problem) - watched
        return not others or _PASS_SHARE * (self.run.work - self._work_at_pass) >= costs.kernel_values(
            others * changed, self.run
        )

    @staticmethod
    def _was_misled(band: Band, gradient: Floats) -> bool:
        """Whether the band's own gradient drifted so far from the true one that it missed its goal."""
        return band.goal.excess(assess(band.beta, gradient, band.lower, band.upper)) > _MISLED

    def certify(self, bias: float | None = None) -> float:
        """Check all rows, in float64 wherever float32 could change the gap. Return the excess."""
        residuals = self.residuals
        doubtful = self.beta != 0
        if self.run.engine.fastest_precision is np.float32:
            rows, weights = self.problem.rows, self.beta[doubtful]
            # These would be in doubt after a float32 pass, so spare them it.
            doubtful |= self._safety() < self.run.engine.float32_error(rows, rows[doubtful], weights)
        while True:
            residuals.make_exact(doubtful, self.beta)
            excess = self._look_at(self._everything, bias)
            if residuals.exact.all() or not (doubtful := residuals.in_doubt(self._safety())).any():
                break
        return max(excess, (self.standing.gap + self._rounding_allowance()) / max(self._goal().gap, 1e-300))

    def _rounding_allowance(self) -> float:
        """How much another float64 evaluation of the gap could differ from ours."""
        magnitudes = self.run.engine.magnitudes[self.problem.rows]
        noise = 2.0**-52 * np.linalg.norm(self.beta * magnitudes) * magnitudes
        return float(noise @ np.where(self._safety() < noise, self.problem.ranges, 0.0))

    def _safety(self) -> Floats:
        return safeties(self.beta, self.errors, self.problem.lower, self.problem.upper)

    def _goal(self) -> Goal:
        dual = self.dual
        return Goal(
            self._tol * max(abs(dual), min(abs(dual + self.standing.gap), 2 * abs(dual))), self._violation
        )

    def _look_at(self, chosen: Indices, bias: float | None = None) -> float:
        self.residuals.refresh(chosen, self.beta)
        gradient, problem = self.residuals.gradient[chosen], self.problem
        self.standing = assess(
            self.beta[chosen], gradient, problem.lower[chosen], problem.upper[chosen], bias
        )
        self.errors[chosen] = gradient - self.standing.bias
        return self._goal().excess(self.standing)

    def _draw(self, candidates: Indices, safety: Floats, size: int) -> Indices:
        size = min(size, self.run.workspace.capacity(self.run.precision))
        if size >= len(candidates):
            return candidates
        beta, problem = self.beta, self.problem
        rises = (beta == problem.lower) | ((beta < problem.upper) & (self.errors > 0))
        return candidates[working_set.least_safe(safety[candidates], rises[candidates], size)]

    def _improve(self, chosen: Indices, watched: int) -> tuple[Outcome, Band]:
        problem, run = self.problem, self.run
        beta, gradient = self.beta[chosen], self.residuals.gradient[chosen]
        lower, upper = problem.lower[chosen], problem.upper[chosen]
        start, dual = assess(beta, gradient, lower, upper), abs(self.dual)
        final_gap = _BAND_SHARE * self._tol * dual
        # The band is only a guess, so a rough answer will do while the gap is wide.
        rough_gap = _ROUND_GAIN * min(start.gap, dual) if dual else 0.3 * start.gap
        may_be_last = final_gap >= rough_gap * (0.1 if len(chosen) == len(problem) else 0.5)
        goal = Goal(final_gap, _BAND_SHARE * self._violation) if may_be_last else Goal(rough_gap, np.inf)
        rows = problem.rows[chosen]
        block = run.workspace.block(len(chosen), run.precision)
        run.engine.fill_block(rows, block, run.meter)
        lean = self._lean(beta, lower, upper, goal) * problem.sides[chosen]
        band = Band(
            run, rows, block, beta, gradient + lean, lower, upper, problem.smoothing[chosen], lean, goal
        )
        filling = costs.filling(len(band), run)
        run.work += filling
        redrawing = (
            filling
            + costs.kernel_values(watched * max(start.free, len(band) // 4), run)
            + costs.choosing(watched)
        )
        outcome = solve_band(band, may_be_last and self.is_final, _ALLOWANCE * redrawing)
        self.beta[chosen], self._newton_spoke_last = (
            band.beta,
            may_be_last and outcome is not Outcome.CUT_SHORT,
        )
        return outcome, band

    @staticmethod
    def _lean(beta: Floats, lower: Floats, upper: Floats, goal: Goal) -> float:
        """How far beyond the margin to aim.

        A free row that falls short of the margin adds to the gap in proportion to C, and one that passes it in
        proportion to its coefficient. Where C is far the larger, aiming a little high saves many digits of work.
        """
        free = (lower < beta) & (beta < upper)
        mass = np.abs(beta[free]).sum()
        if not 0 < mass < 0.2 * (upper - lower)[free].sum():
            return 0.0
        return min(_LEAN_SHARE * goal.gap / mass, _LEAN_SHARE * goal.violation, 0.01)

    def _use_float64(self) -> None:
        self.run.precision = np.float64
        self.residuals.make_exact(np.ones(len(self.problem), bool), self.beta)

    def _report(self) -> None:
        stage = "newton" if self.is_final else "pre-extraction"
        self.run.monitor.report(stage, self.run.number, self.dual, self.standing.gap, self.beta)
