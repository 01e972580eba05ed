"""The nu formulations (Schölkopf, Smola, Williamson and Bartlett, 2000), as a root search over ordinary ones.

Their dual has a second constraint: sum(|beta|) = nu * sum(bounds), the *norm*. Its multiplier t is the margin
rho of a classifier, or the epsilon of a regression. For a fixed t the problem is an ordinary one: an SVC with
C = 1 / rho, or an SVR. Its norm is monotone in t, so a secant search finds the root, and each trial starts
from the one before. The trials on either side of the root are then mixed so that the constraint holds
exactly, and `nu_certificate` checks that point in float64.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import TINY, Floats
from pnpe_core.solvers.interface import SolverContext
from pnpe_core.solvers.nu_certificate import certify, is_regression, norm_of
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution, Start

Solve = Callable[[DualProblem, SolverContext, Start | None], Solution]

_LEAST_SAMPLED, _SAMPLE_STRIDE = 2000, 5  # a fifth of the rows costs a 25th, and gives the root to a tenth
_GUESS_ROWS = 200  # enough for the scale of the scores
_MOST_TRIALS = 60  # a search takes about six; bisection to rounding would take forty
_LONGEST_STEP = math.log(8)  # beyond it, a start from the last trial is no better than none
_FIRST_SLOPE, _SLOPES = 0.3, (0.02, 10.0)  # of log(norm) on log(t); measured from 0.1 to 2
_NEAR = 0.15  # in log(t): from here on, trials are solved to the tolerance
_NARROW = 0.06  # in log(t): across such a bracket the scores move by less than the violation's bound
_OVERSHOOT = 0.3  # of a last step, so that it crosses the root
_SMALL_EPSILON = 0.01  # in margin units: below it, epsilon is searched linearly, so that it can reach 0
_LEAST_MARGIN = 1e-9  # of the largest score: C is then too large for float64 to prove anything
_ON_THE_ROOT = 1e-12  # as a share of the norm


class _Trial(NamedTuple):
    position: float  # log(t), or of t and a small shift
    miss: float  # log(norm / wanted), with the sign that makes it rise with the position
    beta: Floats  # for each row, within the nu problem's bounds
    norm: float
    primal: float  # the nu problem's objective
    dual: float  # the nu problem's, but for the constraint on the norm
    solution: Solution


def solve_nu(problem: DualProblem, context: SolverContext, start: Start | None, solve: Solve) -> Solution:
    """`solve` takes the ordinary problems."""
    search = _RootSearch(problem, context, solve)
    search.begin(start)
    return search.finish()


class _RootSearch:
    def __init__(self, problem: DualProblem, context: SolverContext, solve: Solve) -> None:
        self.problem, self.context, self.solve = problem, context, solve
        self.wanted, self.is_regression = norm_of(problem), is_regression(problem)
        self.shift = _SMALL_EPSILON * problem.unit if self.is_regression else 0.0
        largest = self.wanted * float(np.median(context.engine.magnitudes[problem.rows])) ** 2
        self.lowest = math.log(self.shift or max(_LEAST_MARGIN * largest, 1e-25 * problem.ranges.max()))
        self.position, self.slope = 0.0, _FIRST_SLOPE
        self.start: Start | None = None  # its `stretch` takes it to the nu problem's bounds
        self.trials: list[_Trial] = []

    def begin(self, start: Start | None) -> None:
        """From an earlier classifier, whose coefficients tell its margin, or else from a sample."""
        problem = self.problem
        if start and not self.is_regression and (kept := np.isin(start.rows, problem.rows)).any():
            margin = self.wanted / np.abs(start.beta[kept]).sum()
            self.position, self.start = math.log(margin), replace(start, stretch=margin)
            return
        part = problem.part(np.arange(0, len(problem), _SAMPLE_STRIDE))
        if len(problem) < _LEAST_SAMPLED or not (part.lower.any() and part.upper.any()):
            self.position = math.log(self._guess() + self.shift + TINY)
            return
        scale = problem.ranges.sum() / part.ranges.sum()
        sample = _RootSearch(
            replace(part, lower=scale * part.lower, upper=scale * part.upper), self.context, self.solve
        )
        sample.begin(None)
        sample.approach(_NEAR / 3)
        self.position, self.slope = sample.position, sample.slope

    def approach(self, distance: float) -> None:
        """Rough trials, until the root seems that near."""
        while self._goes_on():
            before = self._try(None).position
            self.position = self._root()
            if abs(self.position - before) < distance:
                return

    def finish(self) -> Solution:
        settings = self.context.settings
        self.approach(_NEAR if settings.certifies else _NEAR / 3)
        if not settings.certifies:
            return self.trials[-1].solution
        # The rough trials' norms are too inexact to bracket the root, but their work counts.
        earlier, width, tol = self.trials, _NARROW, settings.tol
        self.trials, last = [], earlier[-1]
        while self._goes_on() or not self.trials:
            # An ordinary problem's objective is larger than this one's, so its tolerance must be tighter.
            ordinary = abs(last.solution.certificate.dual) * (1 if self.is_regression else self._t(last) ** 2)
            last = self._try(tol / 2 * min(max(abs(last.dual) / (ordinary + TINY), 1e-6), 1))
            mix = self._mix(width)
            if (
                mix
                and sum(share * (each.primal - each.dual) for share, each in mix)
                <= tol * abs(last.dual) + TINY
            ):
                solution = self._certified(mix, earlier)
                if solution.certificate.converged:
                    return solution
                width, tol = width / 4, tol / 2
            if not last.solution.certificate.converged or (last.position <= self.lowest and last.miss > 0):
                break
            step = self._root() - last.position
            self.position = self._inside(last.position + step * (1 + _OVERSHOOT))
        return self._certified(self._mix(math.inf) or [(1.0, last)], earlier)

    def _goes_on(self) -> bool:
        return not self.trials or (
            len(self.trials) < _MOST_TRIALS and not self.context.resources.monitor.stopped()
        )

    def _guess(self) -> float:
        """Half of what t would be if the model were constant, or if its coefficients were even."""
        problem = self.problem
        if self.is_regression:
            return float(np.quantile(np.abs(problem.targets), 1 - problem.nu)) / 2
        sides = [problem.rows[problem.sides == side] for side in (1, -1)]
        sides = [rows[:: 2 * len(rows) // _GUESS_ROWS + 1] for rows in sides]
        rows = np.concatenate(sides)
        even = np.concatenate(
            [np.full(len(each), side / len(each)) for each, side in zip(sides, (1, -1), strict=True)]
        )
        scores = self.context.engine.product(rows, rows, even, np.float64, self.context.meter())
        return self.wanted * abs(float(even @ scores)) / 8

    def _t(self, trial: _Trial) -> float:
        return self._multiplier(trial.position)

    def _multiplier(self, position: float) -> float:
        return 0.0 if self.is_regression and position <= self.lowest else math.exp(position) - self.shift

    def _try(self, tol: float | None) -> _Trial:
        """Solves the ordinary problem at the current position: roughly, without a `tol`."""
        problem, settings, position = self.problem, self.context.settings, max(self.position, self.lowest)
        t = self._multiplier(position)
        scale, sign = (1.0, -1.0) if self.is_regression else (t, 1.0)
        plain = replace(problem, nu=0.0, lower=problem.lower / scale, upper=problem.upper / scale)
        settings = replace(settings, certifies=tol is not None, tol=tol or settings.tol)
        start = self.start and replace(self.start, stretch=self.start.stretch / scale)
        solution = self.solve(
            plain.with_tube(t) if self.is_regression else plain,
            replace(self.context, settings=settings),
            start,
        )
        self.start = replace(solution.as_start(), stretch=scale)
        by_row = np.zeros(self.context.engine.rows.height)
        by_row[solution.rows] = scale * solution.beta
        beta, objectives = by_row[problem.rows], solution.certificate
        norm = float(np.abs(beta).sum())
        miss = sign * math.log(max(norm / self.wanted, 1e-9))
        primal, dual = (
            scale**2 * value - sign * t * total
            for value, total in ((objectives.primal, self.wanted), (objectives.dual, norm))
        )
        trial = _Trial(position, miss, beta, norm, primal, dual, solution)
        if self.trials and abs(moved := position - self.trials[-1].position) > _ON_THE_ROOT:
            self.slope = float(np.clip((miss - self.trials[-1].miss) / moved, *_SLOPES))
        self.trials.append(trial)
        return trial

    def _bracket(self) -> tuple[_Trial | None, _Trial | None]:
        """The latest trials below and above the root."""
        below = (each for each in reversed(self.trials) if each.miss <= _ON_THE_ROOT)
        above = (each for each in reversed(self.trials) if each.miss >= -_ON_THE_ROOT)
        return next(below, None), next(above, None)

    def _root(self) -> float:
        last = self.trials[-1]
        return self._inside(
            last.position + float(np.clip(-last.miss / self.slope, -_LONGEST_STEP, _LONGEST_STEP))
        )

    def _inside(self, position: float) -> float:
        """Bisects, where the secant would leave the bracket."""
        below, above = self._bracket()
        if below and above and not min(ends := (below.position, above.position)) < position < max(ends):
            return sum(ends) / 2
        return max(position, self.lowest)

    def _mix(self, width: float) -> list[tuple[float, _Trial]]:
        """The shares of two trials that meet the constraint together, if they lie that close."""
        below, above = self._bracket()
        if above and (above is below or (self.is_regression and above.position <= self.lowest)):
            return [(1.0, above)]  # at an epsilon of 0 the constraint is slack
        if not (below and above and abs(above.position - below.position) <= width):
            return []
        share = (self.wanted - below.norm) / (above.norm - below.norm) if above.norm != below.norm else 1.0
        return [(1 - share, below), (share, above)]

    def _certified(self, mix: list[tuple[float, _Trial]], earlier: list[_Trial]) -> Solution:
        first, last = mix[0][1], mix[-1][1]
        beta = first.beta + mix[-1][0] * (last.beta - first.beta)  # which leaves a shared bound exact
        work = [each.solution.certificate for each in earlier + self.trials]
        return certify(self.problem, beta, self._t(last), self.context, work)
