"""Solves one problem from a guess, in rounds of one subproblem, or of several if the free rows need them.

After a round only the *watched* rows are brought up to date. All rows are checked when the watched ones meet
the tolerance, or when that has become cheap beside the work done since, so a good guess costs a single pass.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import FLOAT64_ROUNDING, TINY, Floats, Indices
from pnpe_core.certificate import violation_bound
from pnpe_core.solvers.active_set import costs, subproblem_tolerance, working_set
from pnpe_core.solvers.active_set.residuals import Residuals
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.active_set.subproblem import Subproblem
from pnpe_core.solvers.active_set.switching import StopReason, solve_subproblem
from pnpe_core.solvers.optimality import FOLD_TOLERANCE, Optimality, Tolerance, assess, kkt_slacks
from pnpe_core.solvers.problem import DualProblem

_SAMPLE_TOLERANCE = Tolerance(gap=0.05, violation=1.5, sufficient=0.15)  # finer than a sample can foretell
_MISLED = 3.0  # how far past its tolerance a solved subproblem may turn out to be before float32 is given up
_ALLOWANCE = 8  # work in a subproblem, as a multiple of the cost of drawing the next
_PATIENCE = 3  # idle rounds: one to leave float32, and one to look at all rows
_CUT_SHORT_IDLENESS = 0.1  # a round that ran out of allowance says little about a stall
_LEAST_GAIN = 0.01  # of the gap allowed: a hundred such rounds would close it
_ROUNDING_GAIN = 1e-12  # of the dual
_LEAST_PROGRESS = 0.9  # of the excess, which wanders by less than this


@dataclass(frozen=True)
class Guess:
    beta: Floats  # feasible
    errors: Floats  # an estimate of gradient minus bias at the optimum
    vectors: int  # how many to expect
    free: int


class _Result(NamedTuple):
    gain: float  # of the dual
    changed: int
    unfinished: float  # the gap left in subproblems that were cut short
    faltered: bool
    may_be_last: bool


class Level:
    def __init__(
        self, problem: DualProblem, guess: Guess, run: Run, is_final: bool, residuals: Residuals | None = None
    ) -> None:
        self.problem, self.run, self.is_final = problem, run, is_final
        self.beta, self.errors = guess.beta, guess.errors
        self.residuals = residuals or Residuals(problem, run)
        self.optimality = Optimality(np.inf, np.inf, 0.0, guess.free)
        self.converged = False
        self.fixed_bias: float | None = None  # to certify, in place of the best one
        self._certifies = is_final and run.settings.certifies
        self._relative_tolerance = (
            Tolerance(run.settings.tol, violation_bound(run.settings.tol))
            if self._certifies
            else FOLD_TOLERANCE
            if is_final
            else _SAMPLE_TOLERANCE
        )
        self._expected_vectors = guess.vectors
        self._guessed_distances = np.abs(guess.errors)  # from the margin
        self._everything = np.arange(len(problem))

    @property
    def dual(self) -> float:
        """Exact after a pass over all rows, and an estimate between passes."""
        beta, problem = self.beta, self.problem
        return float(beta @ problem.targets + beta @ self.errors + self.optimality.bias * problem.total) / 2

    def solve(self) -> None:
        """Ends converged, stalled or stopped. Unless it was stopped, all rows are then up to date."""
        run, everything = self.run, self._everything
        best, idle, passed, is_guess = np.inf, 0.0, True, True
        watched, work_at_pass = everything, run.counters.work
        while True:
            kkt_slack = self._kkt_slack()
            chosen = self._choose(everything if passed else watched, kkt_slack, is_guess)
            if passed:
                watched, work_at_pass = working_set.watched_rows(kkt_slack, chosen), run.counters.work
            result, is_guess = self._round(chosen, len(watched)), False
            # Look at the other rows once the work done blind to them has cost as much.
            others = len(everything) - len(watched)
            passed = not others or run.counters.work - work_at_pass >= costs.kernel_values(
                others * result.changed, run
            )
            excess = self._look_at(everything if passed else watched)
            if 0 < result.unfinished < self.optimality.gap:
                # Newton would be no help against the part of the gap that lies outside the subproblem.
                run.heuristics.smo_cost *= (result.unfinished / self.optimality.gap) ** 2
            self._report(dual := self.dual)
            if run.monitor.stopped():
                return
            least_gain = max(_LEAST_GAIN * self._relative_tolerance.gap, _ROUNDING_GAIN) * abs(dual)
            if (not result.faltered and result.gain > least_gain) or excess < _LEAST_PROGRESS * best:
                best, idle = min(best, excess), 0
            else:
                idle += _CUT_SHORT_IDLENESS if result.unfinished else 1
            run.heuristics.offsets_margin &= not (idle > 1 or result.faltered)
            if run.precision is np.float32 and (idle > 1 or result.faltered):
                self._use_float64()
                best, idle, excess = np.inf, 0, self._look_at(everything if passed else watched)
            ready = excess <= 1 and (result.may_be_last or not self._certifies)
            if ready and self._certifies:
                passed, excess = True, self.certify()
            elif not passed and (ready or idle >= _PATIENCE):
                passed, excess = True, self._look_at(everything)
            self.converged = bool(ready and excess <= 1)
            if self.converged or idle >= _PATIENCE:
                return

    def is_solved_already(self) -> bool:
        """Whether a fold's start needs no work, as when C rises above every coefficient."""
        if not self._certifies and self.residuals.is_current(self.beta).all():
            guessed = self.errors.copy(), self.optimality
            self.converged = bool(self._look_at(self._everything) <= 1)
            if not self.converged:
                self.errors, self.optimality = guessed
        return self.converged

    def certify(self, bias: float | None = None) -> float:
        """Check all rows, in float64 wherever float32 could change the gap. Return the excess."""
        residuals = self.residuals
        doubtful = self.beta != 0
        if self.run.engine.fastest_precision is np.float32:
            rows, weights = self.problem.rows, self.beta[doubtful]
            # These would be in doubt after a float32 pass, so spare them it.
            doubtful |= self._kkt_slack() < self.run.engine.float32_error(rows, rows[doubtful], weights)
        while True:
            residuals.make_exact(doubtful, self.beta)
            excess = self._look_at(self._everything, bias)
            if residuals.exact.all() or not (doubtful := residuals.in_doubt(self._kkt_slack())).any():
                break
        return max(
            excess, (self.optimality.gap + self._rounding_allowance()) / max(self._tolerance().gap, TINY)
        )

    def _rounding_allowance(self) -> float:
        """How much another float64 evaluation of the gap could differ from ours."""
        magnitudes = self.run.engine.magnitudes[self.problem.rows]
        noise = 2 * FLOAT64_ROUNDING * np.linalg.norm(self.beta * magnitudes) * magnitudes
        rising = np.where(
            self.errors > -noise, self.problem.upper - self.beta, 0.0
        )  # the slopes of a row's term
        falling = np.where(self.errors < noise, self.beta - self.problem.lower, 0.0)
        return float(noise @ (rising + falling))

    def _kkt_slack(self) -> Floats:
        return kkt_slacks(self.beta, self.errors, self.problem.lower, self.problem.upper)

    def _tolerance(self) -> Tolerance:
        dual = self.dual
        size = max(abs(dual), min(abs(dual + self.optimality.gap), 2 * abs(dual)), self.problem.floor)
        return self._relative_tolerance._replace(gap=self._relative_tolerance.gap * size)

    def _look_at(self, chosen: Indices, bias: float | None = None) -> float:
        self.residuals.refresh(chosen, self.beta)
        part = slice(None) if chosen is self._everything else chosen
        gradient, problem = self.residuals.gradient[part], self.problem
        self.optimality = assess(self.beta[part], gradient, problem.lower[part], problem.upper[part], bias)
        self.errors[part] = gradient - self.optimality.bias
        return self._tolerance().excess(self.optimality)

    def _choose(self, candidates: Indices, kkt_slack: Floats, is_guess: bool) -> Indices:
        vectors = self._expected_vectors if is_guess else int(np.count_nonzero(self.beta))
        capacity = self.run.memory.capacity(self.run.precision)
        size = working_set.size(kkt_slack, vectors, self.optimality.free, capacity, is_guess)
        if size >= len(candidates):
            return candidates
        problem, kept = self.problem, working_set.NO_ANCHORS
        part = slice(None) if candidates is self._everything else candidates
        beta, lower, upper, kkt_slack = (
            self.beta[part],
            problem.lower[part],
            problem.upper[part],
            kkt_slack[part],
        )
        if not is_guess and np.count_nonzero(kkt_slack <= 0) > size:
            kept = working_set.anchors((lower < beta) & (beta < upper), self._guessed_distances[part], size)
        rises = (beta == lower) | ((beta < upper) & (self.errors[part] > 0))
        return candidates[working_set.least_slack(kkt_slack, rises, size, kept)]

    def _round(self, chosen: Indices, watched: int) -> _Result:
        dual, results = abs(self.dual), []
        dual = dual and max(dual, self.problem.floor)
        for part in working_set.subproblems(self.problem.rows[chosen], self.run):
            share = len(part) / len(chosen)
            results.append(self._improve(chosen[part], share * dual, watched))
            if self.run.monitor.stopped():
                break
        gains, changed, unfinished, faltered, may_be_last = zip(*results, strict=True)
        return _Result(sum(gains), sum(changed), sum(unfinished), any(faltered), all(may_be_last))

    def _improve(self, chosen: Indices, dual: float, watched: int) -> _Result:
        problem, run = self.problem, self.run
        self.residuals.refresh(chosen, self.beta)
        beta, gradient = self.beta[chosen], self.residuals.gradient[chosen]
        rows, lower, upper = problem.rows[chosen], problem.lower[chosen], problem.upper[chosen]
        start = assess(beta, gradient, lower, upper)
        is_whole = len(chosen) == len(problem)
        tolerance, may_be_last = subproblem_tolerance.choose_tolerance(
            start, dual, self._relative_tolerance, is_whole
        )
        block = run.memory.block(len(chosen), run.precision)
        run.engine.fill_block(rows, block, run.meter)
        run.counters.work += costs.filling(len(chosen), run)
        # Past half the tube, an offset would pay the two copies of a row to work against each other.
        margin_offset = (
            min(subproblem_tolerance.margin_offset(beta, lower, upper, tolerance), problem.tube / 2 or np.inf)
            * run.heuristics.offsets_margin
            * problem.sides[chosen]
        )
        subproblem = Subproblem(
            run,
            rows,
            block,
            beta.copy(),
            gradient + margin_offset,
            lower,
            upper,
            problem.smoothing[chosen],
            margin_offset,
            tolerance,
        )
        allowance = _ALLOWANCE * costs.redrawing(subproblem, watched, start.free)
        outcome = solve_subproblem(subproblem, may_be_last and self._certifies, allowance)
        self.beta[chosen], step = subproblem.beta, subproblem.beta - beta
        self.residuals.follow(chosen, subproblem, step, self.beta)
        reached = self.residuals.gradient[chosen]
        end = assess(subproblem.beta, reached, lower, upper)
        misled = outcome is StopReason.SOLVED and tolerance.excess(end) > _MISLED
        return _Result(
            gain=float(step @ ((gradient + reached) / 2 - start.bias)),
            changed=int(np.count_nonzero(step)),
            unfinished=end.gap if outcome is StopReason.CUT_SHORT else 0.0,
            faltered=misled or outcome is StopReason.STUCK,
            may_be_last=may_be_last and outcome is not StopReason.CUT_SHORT,
        )

    def _use_float64(self) -> None:
        self.run.heuristics.precision = np.float64
        self.residuals.make_exact(np.ones(len(self.problem), bool), self.beta)

    def _report(self, dual: float) -> None:
        stage = self.run.context.stage or ("newton" if self.is_final else "pre-extraction")
        self.run.monitor.report(stage, self.run.context.number, dual, self.optimality.gap, self.beta)
