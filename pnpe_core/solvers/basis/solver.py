"""The best model within the span of a basis.

With features f in which the basis is orthonormal, that is a linear model w, and

    primal = |w|^2 / 2 + total * b + the losses
    dual = targets' beta - beta' D beta / 2 - |sum(beta * f)|^2 / 2      for a feasible beta

Samples are solved first, each from the one before. On all the rows the hinge's smoothing then narrows, with
its centre at the last coefficients (the proximal point method), and rows far from the margin are skipped. The
certificate comes from one sweep in float64.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pnpe_core.arrays import FLOAT64_ROUNDING, Floats
from pnpe_core.certificate import Certificate, relative_gap, violation_bound
from pnpe_core.kernels.composite import Composite
from pnpe_core.solvers.basis import left_out
from pnpe_core.solvers.basis.curvature import Curvature, squares
from pnpe_core.solvers.basis.features import Features
from pnpe_core.solvers.basis.loss import Loss, row_terms
from pnpe_core.solvers.basis.newton import Newton, Standing
from pnpe_core.solvers.basis.samples import Samples
from pnpe_core.solvers.interface import Solver, SolverContext
from pnpe_core.solvers.optimality import FOLD_TOLERANCE
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.solution import Solution, Start

_FIRST_ROWS_A_VECTOR, _LEAST_FIRST_ROWS, _GROWTH = 8, 2000, 5
_FIRST_WIDTH, _SAMPLE_WIDTH, _NARROWING = 2.5, 0.3, 3.0  # the first makes every row free at the start
_LEAST_WIDTH = 1e-9
_SAMPLE_DECREMENT, _NOISE_SHARE = 3e-3, 0.1  # of the objective, and of the sample's own error in it
_MARGIN = 0.8  # of the tolerance, so that float64 is likely to agree
_MOST_STEPS, _MOST_ROUNDS, _MOST_CHECKS, _STEPS_AFTER_A_STOP = 60, 40, 4, 2
_LEAST_VALUES_TO_SKIP, _MOST_NEAR = 1 << 22, 0.6  # below that a sweep costs less than Python's calls
_REACH = 2.0  # times a row's last move: all later ones together are seldom larger
_TEST_ROWS, _FLOAT32_SHARE = 64, 0.01  # of the tolerance, and of the width


class BasisSolver(Solver):
    """Its solution's rows are the basis, and their coefficients have no bounds."""

    def suits(self, problem: DualProblem, context: SolverContext) -> bool:
        return context.basis is not None

    def solve(self, problem: DualProblem, context: SolverContext, start: Start | None) -> Solution:
        return _Fit(problem, context).run(start)


class _Fit:
    def __init__(self, posed: DualProblem, context: SolverContext) -> None:
        assert context.basis is not None
        self.posed, self.problem, self.context = posed, posed.in_margin_units(), context
        self.meter, self.monitor, settings = context.meter(), context.resources.monitor, context.settings
        self.features = Features(context, context.basis, self.meter)
        self.curvature, self.random = Curvature(self.features), np.random.default_rng(settings.seed)
        self.magnitude = float(context.engine.magnitudes[context.basis.rows].max())
        self.tol, self.most_violation = settings.tol, violation_bound(settings.tol)
        if not settings.certifies:
            self.tol, self.most_violation = max(self.tol, FOLD_TOLERANCE.gap), FOLD_TOLERANCE.violation
        copies = 2 if posed.tube else 1
        self.lots = np.repeat(1 - self.random.random(len(posed) // copies), copies)
        self.steps, self.stage, self.margin = 0, "pre-extraction", _MARGIN

    def run(self, start: Start | None) -> Solution:
        problem, point, width = self.problem, None, max(self.problem.huber, _SAMPLE_WIDTH)
        if start is not None and (point := self._point_of(start)) is not None:
            sizes = []
        else:
            sizes = self._sample_sizes()
        samples = Samples(problem.ranges, (problem.sides > 0).astype(np.int64), self.lots) if sizes else None
        for size in sizes:
            assert samples is not None
            if point is None or not self._must_stop():
                point = self._solve_roughly(self._begin(*self._sample(samples, size), point, width), width)
        del samples
        self.stage = "newton"
        if sizes and self._must_stop():
            return self._solution(self._unsolved(point))
        newton = self._begin(problem, self.lots, point, width)
        if point is None or start is not None:
            self._solve_roughly(newton, width)
        for _ in range(_MOST_CHECKS):
            is_met = self._solve_skipping(newton)
            solution = self._solution(newton)
            if solution.certificate.converged or self._must_stop():
                break
            if not is_met and self.features.precision == np.float64:
                break
            self.features.precision, self.margin = np.float64, self.margin / 2
            newton.smooth(newton.loss.width, newton.loss.centres)
        return solution

    def _point_of(self, start: Start) -> Floats | None:
        """The nearest point to an earlier model."""
        if not (is_kept := start.rows >= 0).any():
            return None
        pull = self.features.pull(start.rows[is_kept], start.beta[is_kept])
        return np.append(pull[:-1], start.bias - self.posed.centre) / self.posed.unit

    def _sample_sizes(self) -> list[int]:
        if self.context.settings.pre_extraction == "none":
            return []
        first = max(_FIRST_ROWS_A_VECTOR * self.features.size, _LEAST_FIRST_ROWS)
        ratio = len(self.problem) / first
        count = round(math.log(ratio, _GROWTH)) if ratio > 1 else 0
        return [int(first * ratio ** (level / count)) for level in range(count)]

    def _sample(self, samples: Samples, size: int) -> tuple[DualProblem, Floats]:
        """Its bounds rise by only the root of what it stands for, since it would overfit. Novelty's must
        rise by all of that, which sets the scale of its scores."""
        whole, (chosen, counts) = self.problem, samples.draw(size)
        part = whole.part(chosen)
        scale = whole.ranges.sum() / (part.ranges @ counts) if whole.total else math.sqrt(size / len(whole))
        part = replace(part, lower=part.lower * counts * scale, upper=part.upper * counts * scale)
        return part, 1 - self.random.random(len(chosen))

    def _begin(self, problem: DualProblem, lots: Floats, point: Floats | None, width: float) -> Newton:
        """One sweep gives the rows' errors at a point, and their pull."""
        if point is None:
            point, width = self._first_point(problem, width)
        self._choose_precision(problem, point, width)
        loss = Loss(problem.lower, problem.upper, self._centres(problem, width), width)
        errors, beta, leverages, held = (np.zeros(len(problem)) for _ in range(4))
        probes = self.curvature.probes(self.random)
        needs_all = problem.huber >= 1 and len(problem) > _LEAST_FIRST_ROWS  # most rows will be free
        pull = self._sweep(problem, point, probes if needs_all else None, errors, leverages, beta, loss)
        rows = errors, beta, pull, probes, leverages, lots, held
        return Newton(self.features, self.curvature, problem, loss, point, *rows)

    def _sweep(
        self,
        problem: DualProblem,
        point: Floats,
        probes: Floats | None,
        errors: Floats,
        leverages: Floats,
        beta: Floats,
        loss: Loss | None = None,
    ) -> Floats:
        """Write the errors, with `probes` the leverages, and with a `loss` its beta. Return beta's pull."""

        def respond(places: slice, scores: Floats) -> Floats:
            if probes is not None:
                scores, leverages[places] = scores[:, 0], squares(scores[:, 1:])
            errors[places] = problem.targets[places] - scores
            if loss:
                beta[places] = loss.wanted(errors[places], places)
            return beta[places]

        points = point if probes is None else np.column_stack([point, probes])
        return self.features.sweep(problem.rows, points, respond)

    def _first_point(self, problem: DualProblem, least: float) -> tuple[Floats, float]:
        """That of even coefficients, and a width that takes in most errors there."""
        point, errors = np.zeros(self.features.size), problem.targets
        if problem.total:
            point[:-1] = self.features.pull(problem.rows, self._even(problem))[:-1]
            errors = errors - self.features.scores(problem.rows, point)
            point[-1] = np.quantile(errors, 1 - problem.total / problem.upper.sum() * (1 - 1e-12))
        return point, max(_FIRST_WIDTH * max(float(np.median(np.abs(errors - point[-1]))), 1.0), least)

    @staticmethod
    def _even(problem: DualProblem) -> Floats:
        return problem.upper * (problem.total / problem.upper.sum())

    @staticmethod
    def _centres(problem: DualProblem, width: float) -> Floats:
        """The hinge is smoothed evenly on both sides. A fixed smoothing has its centre at 0."""
        return (problem.lower + problem.upper) * ((1 - problem.huber / width) / 2)

    def _choose_precision(self, problem: DualProblem, point: Floats, width: float) -> None:
        """float32, if on some rows its error is small beside the tolerance and the width."""
        engine, features = self.context.engine, self.features
        features.precision = np.float64
        may_round = engine.fastest_precision == np.float32 or isinstance(engine.kernel, Composite)
        if may_round and len(problem) * features.size >= _LEAST_VALUES_TO_SKIP:
            rows = problem.rows[:: len(problem) // _TEST_ROWS + 1].copy()
            noise = features.of(rows, np.float32) - features.of(rows)
            in_gap = problem.ranges.mean() * (noise**2).sum(axis=1).mean() / self.tol
            if max(in_gap, np.abs(noise @ point).mean() / width) < _FLOAT32_SHARE:
                features.precision = np.float32

    def _solve_roughly(self, newton: Newton, width: float) -> Floats:
        """Down to that width, and only as exactly as a sample tells of the whole."""
        share = min(_SAMPLE_DECREMENT, _NOISE_SHARE * self.features.size / len(newton.problem))
        while True:
            for _ in range(_MOST_STEPS):
                primal, (direction, decrement) = self._standing(newton).primal, newton.direction()
                if (
                    decrement <= share * abs(primal)
                    or self._is_late()
                    or not self._step(newton, direction).any()
                ):
                    break
            if newton.loss.width <= width or self._is_late():
                return newton.point
            narrower = max(newton.loss.width / _NARROWING, width)
            newton.smooth(narrower, self._centres(newton.problem, narrower))

    def _solve_skipping(self, newton: Newton) -> bool:
        """Whether the tolerance seems met. Once the moves are small, only rows near the margin are scored."""
        is_large = len(newton.problem) * self.features.size >= _LEAST_VALUES_TO_SKIP
        is_near = np.zeros(len(newton.problem), bool)

        def can_skip(rise: Floats) -> bool:
            reach = _REACH * np.abs(rise) + _REACH * np.abs(rise).mean() + newton.loss.width / 2
            is_near[:] = (newton.loss.distances(newton.errors) < reach) | (newton.held > 0)
            return bool(0 < is_near.mean() < _MOST_NEAR)

        if (is_met := self._solve(newton, can_skip if is_large else None)) is not None:
            return is_met
        for again in range(_MOST_ROUNDS):
            part = newton.part(near := is_near.nonzero()[0])
            is_met = self._solve(part) if again else self._solve_skipping(part)
            crossed = newton.absorb(part, near)
            if not len(crossed) or self._must_stop() or self._is_met(self._standing(newton)):
                return bool(is_met)
            is_near[crossed] = True
            is_near |= newton.loss.distances(newton.errors) < _SAMPLE_WIDTH / 2
        return False

    def _solve(self, newton: Newton, leaves: Callable[[Floats], bool] | None = None) -> bool | None:
        """Whether the tolerance seems met, or None if it `leaves` off after a step."""
        problem = newton.problem
        for _ in range(_MOST_ROUNDS):
            for step in range(_MOST_STEPS):
                standing = self._standing(newton)
                if self._is_met(standing) and self.steps:
                    return True
                if self._is_late():
                    return False
                direction, decrement = newton.direction()
                if step and self._is_smoothed_enough(newton, standing, decrement):
                    break
                if not (rise := self._step(newton, direction)).any():
                    break
                if leaves and leaves(rise):
                    return None
            if newton.loss.width <= max(problem.huber, _LEAST_WIDTH):
                break
            is_narrow = self._is_met(standing._replace(gradient_gap=0.0)) and not problem.huber
            if is_narrow:
                break
            width = max(newton.loss.width / _NARROWING, problem.huber)
            newton.smooth(width, self._centres(problem, width) if problem.huber else newton.beta.copy())
        return self._is_met(self._standing(newton))

    def _is_smoothed_enough(self, newton: Newton, standing: Standing, decrement: float) -> bool:
        """Whether more steps at this width would be wasted, since it has to narrow."""
        allowed = self.margin * self.tol * max(abs(standing.primal), self.problem.floor)
        is_too_wide = standing.row_gap > 0.7 * allowed or standing.violation > self.most_violation
        return is_too_wide and newton.loss.width > self.problem.huber and decrement < 0.05 * standing.row_gap

    def _step(self, newton: Newton, direction: Floats) -> Floats:
        self.steps += 1
        return newton.step(direction)

    def _standing(self, newton: Newton) -> Standing:
        standing, scale = newton.standing(self.magnitude), self.posed.unit**2
        gap = min(standing.row_gap + standing.gradient_gap, abs(standing.primal))
        stage, vectors = self.context.stage or self.stage, self.features.columns.columns + 1
        self.monitor.report(stage, self.context.number, (standing.primal - gap) * scale, gap * scale, vectors)
        return standing

    def _is_met(self, standing: Standing) -> bool:
        allowed = self.margin * self.tol * max(abs(standing.primal), self.problem.floor)
        return standing.row_gap + standing.gradient_gap <= allowed and (
            standing.violation <= self.most_violation * self.margin / _MARGIN
        )

    def _must_stop(self) -> bool:
        """Also once the time that is left is needed for this problem's last sweep, and the later ones'."""
        if self.meter.rates:
            values = len(self.problem) * self.features.size * (self.monitor.problems - self.context.number)
            if values * float(np.median(self.meter.rates)) > self.monitor.seconds_to_finish():
                self.monitor.stop("max_seconds")
        return self.monitor.stopped()

    def _is_late(self) -> bool:
        return self._must_stop() and self.steps >= _STEPS_AFTER_A_STOP

    def _unsolved(self, point: Floats) -> Newton:
        """A sample's point over all the rows, whose errors the last sweep will give."""
        problem, zeros = self.problem, partial(np.zeros, len(self.problem))
        loss = Loss(problem.lower, problem.upper, zeros(), max(problem.huber, _SAMPLE_WIDTH))
        rows = zeros(), self._even(problem), 0 * point, point[:, None], zeros(), self.lots, zeros()
        return Newton(self.features, self.curvature, problem, loss, point, *rows)

    def _solution(self, newton: Newton) -> Solution:
        """The sweep also corrects `newton`'s errors and pull, in case the fit has to go on."""
        problem, posed, settings = self.problem, self.posed, self.context.settings
        beta, errors, point, is_stopped = newton.beta, newton.errors, newton.point, self.monitor.stopped()
        tells_left_out = not problem.tube and (
            settings.calibrates or bool(problem.huber and settings.certifies)
        )
        if tells_left_out and not is_stopped:
            left_out.prepare(newton)
        restore_sum(beta, errors, problem.lower, problem.upper, problem.total)
        leverages = np.zeros(len(problem) * tells_left_out)

        probes = self.curvature.probes(self.random) if tells_left_out and not is_stopped else None
        if settings.certifies or tells_left_out or is_stopped:
            fastest = self.features.precision
            self.features.precision = np.float64 if settings.certifies else fastest
            newton.pull = self._sweep(problem, point, probes, errors, leverages, beta)
            self.features.precision = fastest
        coefficients, scores = self.features.coefficients(point), None
        if tells_left_out:
            scores = posed.unit * left_out.scores(newton, leverages, self.magnitude**2, not is_stopped)
        return Solution(
            self.features.columns.columns,
            posed.unit * coefficients,
            posed.unit * float(point[-1]) + posed.centre,
            self._certificate(newton, coefficients),
            left_out=None if scores is None else scores + posed.centre,
        )

    def _certificate(self, newton: Newton, coefficients: Floats) -> Certificate:
        problem, engine, scale = self.problem, self.context.engine, self.posed.unit**2
        arrays = problem.targets, newton.errors, newton.beta
        dual, gap, violation = row_terms(problem.lower, problem.upper, problem.huber, *arrays)
        pull, apart = newton.pull[:-1], newton.gradient[:-1]
        dual, gap = dual - float(pull @ pull) / 2, gap + float(apart @ apart) / 2
        sizes = coefficients * engine.magnitudes[self.features.columns.columns]
        rounding = 4 * FLOAT64_ROUNDING * math.sqrt(len(sizes)) * float(sizes @ sizes)  # of the model's norm
        converged = relative_gap(dual, gap + rounding, problem.floor) <= self.tol
        converged = bool(converged and violation <= self.most_violation)
        return Certificate(
            (dual + gap) * scale,
            dual * scale,
            relative_gap(dual, gap, problem.floor),
            violation,
            converged,
            converged and self.context.settings.certifies and engine.definite,
            self.steps,
            0,
            self.meter.evaluations,
            scope="basis",
            objective="huber" if problem.huber else "hinge",
        )
