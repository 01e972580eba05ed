"""Newton's method on the Huber-smoothed primal, with the centre at zero.

A step holds the rows outside the loss's parabola at their bounds, and solves for the free ones U:

    (K + D)_UU beta_U + b = targets_U - K_UB beta_B,      sum(beta) = 0

by projected, preconditioned conjugate gradients (Gould, Hribar and Nocedal, 2001). An exact line search then
goes towards that point. The iterations read kernel values in float32. The certificate comes from a pass in
float64, which also corrects the products if the fit has to go on.
"""

from collections.abc import Iterator

import numpy as np

from pnpe_core.arrays import TINY, Floats, Precision
from pnpe_core.certificate import Certificate, relative_gap, violation_bound
from pnpe_core.solvers.huber import objective, whole
from pnpe_core.solvers.huber.matrix import HalfMatrix
from pnpe_core.solvers.huber.objective import Objectives, Point
from pnpe_core.solvers.huber.preconditioner import ApproximateInverse, Approximation, Preconditioner
from pnpe_core.solvers.huber.whole import Inverse, WholeMatrix
from pnpe_core.solvers.interface import SolverContext
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.solution import Solution, Start

_PRECONDITIONER_SHARE, _SPARE_SHARE = 0.3, 0.15  # of the memory; kernel values get the rest
_MOST_STEPS, _MOST_ITERATIONS, _LEAST_ITERATIONS = 60, 400, 3
_FORCING = 3e-3  # while the free set still changes, a step cuts its squared residuals only by this factor
_MARGIN = 0.5  # of the tolerance, so that float64 is likely to agree
_SHORT_STEP, _TIGHTENING = 0.1, 0.2  # after so short a share of the way, steps are solved more exactly
_CHECKS_IN_FLOAT32 = 3
_PROBE_TOLERANCE, _LEAST_SPAN_FACTOR = 0.02, 0.1  # the first is a share of the fit's degrees of freedom
_LEAST_SMOOTHING_IN_FLOAT32 = 5e-5  # of the kernel's diagonal: with less, rounding spoils the system


class HuberNewton:
    _last: Point

    def __init__(self, posed: DualProblem, context: SolverContext, stage: str = "newton") -> None:
        self.stage = stage
        self.posed, self.problem, self.context = posed, posed.in_margin_units(), context
        self.meter, self.monitor, self.tol = context.meter(), context.resources.monitor, context.settings.tol
        budget, engine = context.resources.memory.budget_bytes, context.engine
        self.kernel: Approximation | WholeMatrix
        self.matrix: HalfMatrix | WholeMatrix
        if whole.fits(len(posed), (1 - _SPARE_SHARE) * budget):
            self.kernel = self.matrix = WholeMatrix(engine, posed.rows, self.meter)
        else:
            most, seed = _PRECONDITIONER_SHARE * budget, context.settings.seed
            self.kernel = Approximation(engine, posed.rows, most, seed, self.meter)
            self.room = max((1 - _SPARE_SHARE) * budget - self.kernel.nbytes, _SPARE_SHARE * budget)
            least = _LEAST_SMOOTHING_IN_FLOAT32 * engine.magnitudes.max() ** 2
            self.matrix = self._matrix(
                np.float64 if np.median(self.problem.smoothing) < least else np.float32
            )
        self.preconditioner: Preconditioner | None = None
        self.margin = _MARGIN

    def run(self, start: Start | None) -> Solution:
        problem, zeros = self.problem, np.zeros(len(self.problem))
        zero = point = best = objective.with_best_bias(problem, zeros, zeros)
        reached, is_checked, checks, steps = objective.assess(problem, best), True, 0, 0
        if start is not None:
            point = self._begin(point, start)
        is_rough = bool((problem.lower * problem.upper == 0).any())  # else all rows are likely to stay free
        while steps < _MOST_STEPS and not (steps and self.monitor.stopped()):
            target, steps = self._newton_point(point, is_rough), steps + 1
            share = objective.line_search(problem, point, target)
            point = point.towards(target, share)
            if share < _SHORT_STEP:
                is_rough, self.margin = False, self.margin * _TIGHTENING
            found = objective.assess(problem, candidate := self._feasible(target))
            if is_exact := self._is_met(found):
                candidate, checks = self._exact(candidate), checks + 1
                point, found = candidate, objective.assess(problem, candidate)
                if checks == _CHECKS_IN_FLOAT32 and self.matrix.precision == np.float32:
                    self.matrix = self._matrix(np.float64)
            else:  # clipping can spoil an early point, and a fit that is stopped needs the best so far
                candidate = zero.towards(candidate, objective.line_search(problem, zero, candidate))
                found = objective.assess(problem, candidate)
            if is_exact or found.dual + found.gap < reached.dual + reached.gap:
                best, reached, is_checked = candidate, found, is_exact
            self.monitor.report(self.stage, self.context.number, reached.dual, reached.gap, best.beta)
            if is_checked and self._is_met(reached):
                break
        return self._solution(best if is_checked else self._exact(best), steps)

    def _matrix(self, precision: Precision) -> HalfMatrix:
        return HalfMatrix(self.context.engine, self.problem.rows, precision, self.room, self.meter)

    def _is_met(self, found: Objectives) -> bool:
        gap = relative_gap(found.dual, found.gap, self.problem.floor)
        return gap <= self.tol and found.violation <= violation_bound(self.tol)

    def _begin(self, zero: Point, start: Start) -> Point:
        """As much of an earlier solution as lowers the objective."""
        by_row = np.zeros(self.context.engine.rows.height + 1)  # the last entry is row -1's
        np.add.at(by_row, start.rows, start.beta / self.posed.unit)
        beta = self._within_bounds(by_row[self.problem.rows])
        earlier = objective.with_best_bias(self.problem, beta, self.matrix.times(beta))
        return zero.towards(earlier, objective.line_search(self.problem, zero, earlier))

    def _within_bounds(self, beta: Floats) -> Floats:
        problem = self.problem
        beta = np.clip(beta, problem.lower, problem.upper)
        restore_sum(beta, problem.targets, problem.lower, problem.upper, 0.0)
        return beta

    def _feasible(self, point: Point) -> Point:
        change = (beta := self._within_bounds(point.beta)) - point.beta
        is_rounding = np.abs(change).max() <= 1e-12 * np.abs(beta).max()
        products = point.products if is_rounding else point.products + self.matrix.times(change)
        return objective.with_best_bias(self.problem, beta, products)

    def _exact(self, point: Point) -> Point:
        """Rows that have no coefficient need only their values against those that have one."""
        engine, rows, beta = self.context.engine, self.problem.rows, point.beta
        if self.matrix.precision == np.float64 or not self.context.settings.certifies:
            return objective.with_best_bias(self.problem, beta, self.matrix.times(beta))
        products, used = np.zeros(len(beta)), beta != 0
        among = HalfMatrix(engine, rows[used], np.float64, self.room, self.meter)
        products[used] = among.times(beta[used], keeps=False)
        products[~used] = engine.product(rows[~used], rows[used], beta[used], np.float64, self.meter)
        return objective.with_best_bias(self.problem, beta, products)

    def _newton_point(self, point: Point, is_rough: bool) -> Point:
        problem, smoothing = self.problem, self.problem.smoothing
        aim = objective.wanted(problem, objective.errors(problem, point))
        is_free = (problem.lower < aim) & (aim < problem.upper)
        if not is_free.any():  # the bias then has no equation, so the rows nearest to being free give it one
            excess = np.abs(objective.errors(problem, point) - smoothing * aim)
            is_free = excess <= np.partition(excess, min(1, len(excess) - 1))[:2].max()
        if self.preconditioner is None or (is_free != self.preconditioner.is_free).any():
            self.preconditioner = None  # let go of the old one first
            self.preconditioner = (
                Inverse(self.kernel, is_free, smoothing)
                if isinstance(self.kernel, WholeMatrix)
                else ApproximateInverse(self.kernel, is_free, smoothing)
            )
        else:
            is_rough = False
        shares = is_free / smoothing / (is_free / smoothing).sum()
        beta = np.where(is_free, point.beta, aim)
        beta -= shares * beta.sum()
        products = point.products + (
            self.matrix.times(beta - point.beta) if beta.any() or point.beta.any() else 0
        )
        residuals, rough = problem.targets - products - smoothing * beta, None
        for iteration, (step, image) in enumerate(self._iterations(residuals)):
            left = residuals - image - smoothing * step
            found = Point(beta + step, products + image, bias := float(shares @ left))
            gap = (left := (left - bias) * is_free) @ (left / smoothing) / 2
            dual = found.beta @ (problem.targets - (found.products + smoothing * found.beta) / 2)
            rough = _FORCING * gap * is_rough if rough is None else rough
            is_solved = self._is_met(Objectives(dual, gap / self.margin, np.abs(left).max() / self.margin))
            is_late = iteration >= _LEAST_ITERATIONS and self.monitor.stopped()
            if (iteration and is_solved) or gap <= rough or is_late:
                break
        return found

    def _iterations(self, right_side: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Ever better x for (K + D)_UU x + a constant = the right side, with sum(x) = 0, and K x. From 0."""
        assert self.preconditioner is not None
        is_free, smoothing, previous = self.preconditioner.is_free, self.problem.smoothing, np.inf
        solution = products = direction = np.zeros(len(right_side))
        for _ in range(_MOST_ITERATIONS):
            yield solution, products
            residuals = right_side - products - smoothing * solution
            residuals -= residuals[is_free].mean()
            size = float(residuals @ (solved := self.preconditioner.apply(residuals)))
            direction, previous = solved + size / previous * direction, size
            image = self.matrix.times(direction)
            curvature = float(direction @ (image + smoothing * direction))
            if not (curvature > TINY and size > TINY):
                return
            solution, products = solution + size / curvature * direction, products + size / curvature * image

    def _solution(self, point: Point, steps: int) -> Solution:
        problem, unit = self.problem, self.posed.unit
        dual, gap, violation = found = objective.assess(problem, point)
        converged = self._is_met(found)
        certificate = Certificate(
            (dual + gap) * unit**2,
            dual * unit**2,
            relative_gap(dual, gap, problem.floor),
            violation,
            converged,
            converged and self.context.settings.certifies and self.context.engine.definite,
            steps,
            0,
            self.meter.evaluations,
            objective="huber",
        )
        self._last = point
        return Solution.of(self.posed, point.beta, point.bias, certificate)

    def left_out(self) -> Floats:
        """Each row's score had it been left out, and the free set stayed (Chapelle and Vapnik, 2000).

        A free row's coefficient moves its own score by 1 / (the inverse's diagonal) - D for each unit. Few
        rows are bounded, and they are taken to move theirs as a typical free row does.
        """
        assert self.preconditioner is not None
        point, is_free, smoothing = self._last, self.preconditioner.is_free, self.problem.smoothing
        diagonal, most = self.preconditioner.diagonal(), 2 * float(self.context.engine.magnitudes.max()) ** 2
        spans = 1 / np.maximum(diagonal, TINY) - smoothing
        spans = np.clip(np.where(is_free, spans, np.median(spans[is_free])), 0.0, most)
        if isinstance(self.kernel, Approximation) and not self.monitor.stopped():
            spans *= self._span_factor(spans[is_free] / smoothing[is_free])
        return self.posed.unit * (point.products + point.bias - spans * point.beta) + self.posed.centre

    def _span_factor(self, ratios: Floats) -> float:
        """The preconditioner overstates spans, since it misses the neighbours in other cells.

        A random probe tells how far its trace of D times the inverse is off (Hutchinson, 1989).
        """
        assert self.preconditioner is not None
        signs = np.random.default_rng(self.context.settings.seed).choice([-1.0, 1.0], len(self.problem))
        probe = signs * np.sqrt(self.problem.smoothing) * self.preconditioner.is_free
        forms = [-np.inf]
        for solution, _ in self._iterations(probe):
            forms.append(probe @ solution)
            if forms[-1] - forms[-2] < _PROBE_TOLERANCE * (ratios / (1 + ratios)).sum():
                break
        trace = (1 / (1 + ratios)).sum() + forms[-1] - probe @ self.preconditioner.apply(probe)
        factors = np.linspace(1, _LEAST_SPAN_FACTOR, 20)
        return float(np.interp(trace, [(1 / (1 + factor * ratios)).sum() for factor in factors], factors))
