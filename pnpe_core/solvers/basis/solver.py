"""The best model within the span of a basis.

With features f in which the basis is orthonormal, that is a linear model w, and

    primal = |w|^2 / 2 + total * b + the losses
    dual = targets' beta - beta' D beta / 2 - |sum(beta * f)|^2 / 2      for a feasible beta

Samples are solved first, each from the one before, and then all the rows. The certificate comes from one
sweep in float64.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from pnpe_core.arrays import FLOAT64_ROUNDING, Floats
from pnpe_core.certificate import Certificate, relative_gap
from pnpe_core.kernels.composite import Composite
from pnpe_core.solvers.basis import left_out, smoothing
from pnpe_core.solvers.basis.curvature import Curvature, squares
from pnpe_core.solvers.basis.features import HeldFeatures, features_for
from pnpe_core.solvers.basis.loss import Loss, row_terms
from pnpe_core.solvers.basis.newton import BasisNewton
from pnpe_core.solvers.basis.rounds import Rounds
from pnpe_core.solvers.basis.samples import Samples
from pnpe_core.solvers.basis.smoothing import SAMPLE_WIDTH
from pnpe_core.solvers.interface import Solver, SolverContext
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.solution import Solution, Start

_FIRST_ROWS_A_VECTOR, _LEAST_FIRST_ROWS, _GROWTH = 8, 2000, 5
_WIDE = 1.0  # from this `huber` on, most rows are free
_MOST_CHECKS = 4
_LEAST_VALUES_TO_ROUND = 1 << 22  # below that, float32 saves less than its test costs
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
        self.rounds = Rounds(self.problem, posed.unit, context, self.features)
        copies = 2 if posed.tube else 1
        self.lots = np.repeat(1 - self.random.random(len(posed) // copies), copies)

    def run(self, start: Start | None) -> Solution:
        problem = self.problem
        point, width = None if start is None else self._point_of(start), max(problem.huber, SAMPLE_WIDTH)
        if is_sampled := point is None and bool(sizes := self._sample_sizes()):
            point, width = self._solve_samples(sizes)
        self.rounds.stage = "newton"
        if is_sampled and point is not None and self.rounds.must_stop():
            return self._solution(self._unsolved(point))
        newton = self._begin(problem, self.lots, point, width)
        if not is_sampled or width > max(problem.huber, SAMPLE_WIDTH):
            self.rounds.solve_roughly(newton)
        for _ in range(_MOST_CHECKS):
            is_met = self.rounds.solve_skipping(newton)
            solution = self._solution(newton)
            if solution.certificate.converged or self.rounds.must_stop():
                break
            if not is_met and self.features.precision == np.float64:
                break
            self.features.precision = np.float64
            self.rounds.margin /= 2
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
            self.rounds.solve_roughly(newton := self._begin(*self._sample(samples, size), point, width))
            point, width = newton.point, newton.loss.width
            if self.rounds.must_stop():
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

    def _begin(self, problem: DualProblem, lots: Floats, point: Floats | None, width: float) -> BasisNewton:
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
        return BasisNewton(self.features, self.curvature, problem, loss, point, *rows)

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
        return point, smoothing.first_width(problem, errors - point[-1], self.rounds.magnitude)

    @staticmethod
    def _even(problem: DualProblem) -> Floats:
        return problem.upper * (problem.total / problem.upper.sum())

    def _choose_precision(self, problem: DualProblem, point: Floats, width: float) -> None:
        """float32, if on some rows its error is small beside the tolerance and the width."""
        engine, features = self.context.engine, self.features
        features.precision = np.float64
        may_round = engine.fastest_precision == np.float32 or isinstance(engine.kernel, Composite)
        if may_round and len(problem) * features.size >= _LEAST_VALUES_TO_ROUND:
            rows = problem.rows[:: len(problem) // _TEST_ROWS + 1].copy()
            noise = features.of(rows, np.float32) - features.of(rows)
            in_gap = problem.ranges.mean() * (noise**2).sum(axis=1).mean() / self.rounds.tol
            if max(in_gap, np.abs(noise @ point).mean() / width) < _FLOAT32_SHARE:
                features.precision = np.float32

    def _unsolved(self, point: Floats) -> BasisNewton:
        """A sample's point over all the rows, whose errors the last sweep will give."""
        problem, zeros = self.problem, partial(np.zeros, len(self.problem))
        loss = Loss(problem.lower, problem.upper, zeros(), max(problem.huber, SAMPLE_WIDTH))
        rows = zeros(), self._even(problem), 0 * point, point[:, None], zeros(), self.lots, zeros()
        return BasisNewton(self.features, self.curvature, problem, loss, point, *rows)

    def _solution(self, newton: BasisNewton) -> Solution:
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
            scores = posed.unit * left_out.scores(newton, leverages, self.rounds.magnitude**2, not is_stopped)
        return Solution(
            self.features.columns.columns,
            posed.unit * coefficients,
            posed.unit * float(point[-1]) + posed.centre,
            self._certificate(newton, coefficients),
            left_out=None if scores is None else scores + posed.centre,
        )

    def _certificate(self, newton: BasisNewton, coefficients: Floats) -> Certificate:
        problem, engine, scale = self.problem, self.context.engine, self.posed.unit**2
        arrays = problem.targets, newton.errors, newton.beta
        dual, gap, violation = row_terms(problem.lower, problem.upper, problem.huber, *arrays)
        pull, apart = newton.pull[:-1], newton.gradient[:-1]
        dual, gap = dual - float(pull @ pull) / 2, gap + float(apart @ apart) / 2
        sizes = coefficients * engine.magnitudes[self.features.columns.columns]
        rounding = 4 * FLOAT64_ROUNDING * math.sqrt(len(sizes)) * float(sizes @ sizes)  # of the model's norm
        converged = relative_gap(dual, gap + rounding, problem.floor) <= self.rounds.tol
        converged = bool(converged and violation <= self.rounds.most_violation)
        return Certificate(
            (dual + gap) * scale,
            dual * scale,
            relative_gap(dual, gap, problem.floor),
            violation,
            converged,
            converged and self.context.settings.certifies and engine.definite,
            self.rounds.steps,
            0,
            self.meter.evaluations,
            scope="basis",
            objective="huber" if problem.huber else "hinge",
        )
