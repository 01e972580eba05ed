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
from pnpe_core.solvers.basis import left_out, smoothing
from pnpe_core.solvers.basis.curvature import Curvature, squares
from pnpe_core.solvers.basis.features import HeldFeatures, features_for, must_stop
from pnpe_core.solvers.basis.loss import Loss, row_terms
from pnpe_core.solvers.basis.newton import Newton, Standing
from pnpe_core.solvers.basis.samples import Samples
from pnpe_core.solvers.basis.smoothing import SAMPLE_WIDTH
from pnpe_core.solvers.interface import Solver, SolverContext
from pnpe_core.solvers.optimality import FOLD_TOLERANCE
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.solution import Solution, Start

_FIRST_ROWS_A_VECTOR, _LEAST_FIRST_ROWS, _GROWTH = 8, 2000, 5
_LEAST_WIDTH, _WIDE = 1e-9, 1.0  # from the second on, most rows are free
_SOLVED_SHARE = 0.05  # of what the smoothing costs: with less to gain, narrowing it gains more
_SAMPLE_DECREMENT, _NOISE_SHARE = 3e-3, 0.1  # of the objective, and of the sample's own error in it
_MARGIN = 0.8  # of the tolerance, so that float64 is likely to agree
_MOST_STEPS, _MOST_ROUNDS, _MOST_CHECKS, _STEPS_AFTER_A_STOP = 60, 40, 4, 2
_LEAST_VALUES_TO_SKIP, _MOST_NEAR = 1 << 22, 0.6  # below that a sweep costs less than Python's calls
_REACH = 2.0  # times a row's last move: all later ones together are seldom larger
_MOST_SKIPS, _MOST_FALL = 6, 0.1  # the second is a share of the objective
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
        self.features = features_for(context, context.basis, posed.rows, self.meter)
        self.curvature, self.random = Curvature(self.features), np.random.default_rng(settings.seed)
        self.magnitude = float(context.engine.magnitudes[context.basis.rows].max())
        self.tol, self.most_violation = settings.tol, violation_bound(settings.tol)
        if not settings.certifies:
            self.tol, self.most_violation = max(self.tol, FOLD_TOLERANCE.gap), FOLD_TOLERANCE.violation
        copies = 2 if posed.tube else 1
        self.lots = np.repeat(1 - self.random.random(len(posed) // copies), copies)
        self.steps, self.stage, self.margin = 0, "pre-extraction", _MARGIN

    def run(self, start: Start | None) -> Solution:
        problem = self.problem
        point, width = None if start is None else self._point_of(start), max(problem.huber, SAMPLE_WIDTH)
        if is_sampled := point is None and bool(sizes := self._sample_sizes()):
            point, width = self._solve_samples(sizes)
        self.stage = "newton"
        if is_sampled and point is not None and self._must_stop():
            return self._solution(self._unsolved(point))
        newton = self._begin(problem, self.lots, point, width)
        if not is_sampled or width > max(problem.huber, SAMPLE_WIDTH):
            self._solve_roughly(newton)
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
        pull = start.beta[is_kept] @ self.features.of(start.rows[is_kept])
        return np.append(pull[:-1], start.bias - self.posed.centre) / self.posed.unit

    def _sample_sizes(self) -> list[int]:
        if self.context.settings.pre_extraction == "none":
            return []
        if isinstance(self.features, HeldFeatures) and self.problem.huber >= _WIDE:
            return []  # two steps solve it
        first = max(_FIRST_ROWS_A_VECTOR * self.features.size, _LEAST_FIRST_ROWS)
        ratio = len(self.problem) / first
        count = round(math.log(ratio, _GROWTH)) if ratio > 1 else 0
        return [int(first * ratio ** (level / count)) for level in range(count)]

    def _solve_samples(self, sizes: list[int]) -> tuple[Floats | None, float]:
        """The last one's point, and its width."""
        samples = Samples(self.problem.ranges, (self.problem.sides > 0).astype(np.int64), self.lots)
        point, width = None, 0.0
        for size in sizes:
            self._solve_roughly(newton := self._begin(*self._sample(samples, size), point, width))
            point, width = newton.point, newton.loss.width
            if self._must_stop():
                break
        return point, width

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
            point, width = self._first_point(problem)
        self._choose_precision(problem, point, width)
        loss = Loss(problem.lower, problem.upper, smoothing.fixed_centres(problem, width), width)
        errors, beta, leverages, held = (np.zeros(len(problem)) for _ in range(4))
        probes = self.curvature.probes(self.random)
        needs_all = problem.huber >= _WIDE and not isinstance(self.features, HeldFeatures)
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

    def _first_point(self, problem: DualProblem) -> tuple[Floats, float]:
        """That of even coefficients, and a first width."""
        point, errors = np.zeros(self.features.size), problem.targets
        self.features.precision = np.float64
        if problem.total:
            point[:-1] = self.features.pull(problem.rows, self._even(problem))[:-1]
            errors = errors - self.features.scores(problem.rows, point)
            point[-1] = np.quantile(errors, 1 - problem.total / problem.upper.sum() * (1 - 1e-12))
        return point, smoothing.first_width(problem, errors - point[-1], self.magnitude)

    @staticmethod
    def _even(problem: DualProblem) -> Floats:
        return problem.upper * (problem.total / problem.upper.sum())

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

    def _solve_roughly(self, newton: Newton) -> None:
        """To a wide smoothing, and only as exactly as a sample tells of the whole."""
        problem = newton.problem
        share = min(_SAMPLE_DECREMENT, _NOISE_SHARE * self.features.size / len(problem))
        while True:
            for _ in range(_MOST_STEPS):
                standing, (direction, decrement) = self._standing(newton), newton.direction()
                if decrement <= share * standing.scale or self._is_late():
                    break
                if not self._step(newton, direction).any():
                    break
            width = smoothing.narrower(newton.loss.width, least := max(problem.huber, SAMPLE_WIDTH))
            # Rows that can be told apart come near the margin long before the width does.
            is_near = not problem.huber and standing.violation <= SAMPLE_WIDTH
            if newton.loss.width <= least or is_near or self._is_late():
                return
            newton.smooth(width, smoothing.fixed_centres(problem, width))

    def _solve_skipping(self, newton: Newton, floor: float = -np.inf) -> bool:
        """Whether the tolerance seems met. Once the moves are small, only rows near the margin are scored."""
        is_large = len(newton.problem) * self.features.size >= _LEAST_VALUES_TO_SKIP
        is_near, width = np.zeros(len(newton.problem), bool), min(newton.loss.width, SAMPLE_WIDTH)

        def can_skip(rise: Floats) -> bool:
            reach = _REACH * (np.abs(rise) + np.abs(rise).mean()) + min(newton.loss.width, width) / 2
            is_near[:] = (newton.loss.distances(newton.errors) < reach) | (newton.held > 0)
            return bool(0 < is_near.mean() < _MOST_NEAR)

        if (is_met := self._solve(newton, floor, can_skip if is_large else None)) is not None:
            return is_met
        standing = self._standing(newton)
        own_floor = max(floor, standing.primal - standing.row_gap - _MOST_FALL * standing.scale)
        for again in range(_MOST_SKIPS):
            part = newton.part(near := is_near.nonzero()[0])
            is_met = self._solve(part, own_floor) if again else self._solve_skipping(part, own_floor)
            crossed = newton.absorb(part, near)
            if self._must_stop() or self._is_met(self._standing(newton)):
                return bool(is_met)
            if not is_met:
                break
            is_near[crossed] = True
            is_near |= newton.loss.distances(newton.errors) < width / 2
        return bool(self._solve(newton, floor))

    def _solve(
        self, newton: Newton, floor: float, leaves: Callable[[Floats], bool] | None = None
    ) -> bool | None:
        """Whether the tolerance seems met, or None if it `leaves` off after a step.

        It gives up at an objective below `floor`, which only skipped rows that have crossed can give.
        """
        problem, earlier = newton.problem, 0.0
        for _ in range(_MOST_ROUNDS):
            for step in range(_MOST_STEPS):
                standing = self._standing(newton)
                if self._is_late() or standing.primal < floor:
                    return False
                if self._is_met(standing) and self.steps:
                    return True
                direction, decrement = newton.direction()
                is_solved = decrement < _SOLVED_SHARE * min(standing.row_gap, standing.scale / 100)
                if step and is_solved and self._is_too_wide(newton, standing):
                    break
                if not (rise := self._step(newton, direction)).any():
                    break
                if leaves and decrement < _MOST_FALL / 4 * standing.scale and leaves(rise):
                    return None
            if not self._is_too_wide(newton, standing := self._standing(newton)):
                break
            width = smoothing.narrower(newton.loss.width, problem.huber)
            if problem.huber:
                newton.smooth(width, smoothing.fixed_centres(problem, width))
            else:  # a narrower width is harder to solve, so it stays while moving the centres does enough
                width = newton.loss.width if standing.violation < earlier / 4 else width
                earlier = standing.violation
                spare = self.tol * standing.scale, self.most_violation
                newton.smooth(width, smoothing.moved_centres(problem, width, newton.beta, *spare))
        return self._is_met(self._standing(newton))

    def _is_too_wide(self, newton: Newton, standing: Standing) -> bool:
        """Whether the smoothing leaves Newton's steps too little of the tolerance."""
        left = standing._replace(gradient_gap=standing.row_gap / 2)
        return newton.loss.width > max(self.problem.huber, _LEAST_WIDTH) and not self._is_met(left)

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
        rows = len(self.problem) * (self.monitor.problems - self.context.number)
        return must_stop(self.monitor, self.meter, rows * self.features.size)

    def _is_late(self) -> bool:
        return self._must_stop() and self.steps >= _STEPS_AFTER_A_STOP

    def _unsolved(self, point: Floats) -> Newton:
        """A sample's point over all the rows, whose errors the last sweep will give."""
        problem, zeros = self.problem, partial(np.zeros, len(self.problem))
        loss = Loss(problem.lower, problem.upper, zeros(), max(problem.huber, SAMPLE_WIDTH))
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
