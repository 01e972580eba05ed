"""Rounds of Newton's steps, each under a narrower smoothing, until the tolerance seems met.

The hinge's smoothing has its centre at the last round's coefficients, which is the proximal point method.
"""

from collections.abc import Callable

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.certificate import violation_bound
from pnpe_core.solvers.basis import smoothing
from pnpe_core.solvers.basis.features import Features, must_stop
from pnpe_core.solvers.basis.newton import BasisNewton, BasisOptimality
from pnpe_core.solvers.basis.smoothing import SAMPLE_WIDTH
from pnpe_core.solvers.interface import SolverContext
from pnpe_core.solvers.optimality import FOLD_TOLERANCE
from pnpe_core.solvers.problem import DualProblem

_MOST_STEPS, _MOST_ROUNDS, _STEPS_AFTER_A_STOP = 60, 40, 2
_LEAST_WIDTH = 1e-9
_SAMPLE_DECREMENT, _NOISE_SHARE = 3e-3, 0.1  # of the objective, and of the sample's own error in it
_SOLVED_SHARE = 0.05  # of what the smoothing costs: with less to gain, narrowing it gains more
_MARGIN = 0.8  # of the tolerance, so that float64 is likely to agree
_REACH = 2.0  # times a row's last move: all later ones together are seldom larger
_MOST_SKIPS, _MOST_FALL = 6, 0.1  # the second is a share of the objective
_LEAST_VALUES_TO_SKIP, _MOST_NEAR = 1 << 22, 0.6  # below that a sweep costs less than Python's calls


class Rounds:
    """Of one problem and its samples. `unit` is the margin by which it was divided."""

    def __init__(self, problem: DualProblem, unit: float, context: SolverContext, features: Features) -> None:
        self.problem, self.unit, self.context, self.features = problem, unit, context, features
        self.monitor, settings = context.resources.monitor, context.settings
        self.magnitude = float(context.engine.magnitudes[features.columns.columns].max())
        self.tol, self.most_violation = settings.tol, violation_bound(settings.tol)
        if not settings.certifies:
            self.tol, self.most_violation = max(self.tol, FOLD_TOLERANCE.gap), FOLD_TOLERANCE.violation
        self.steps, self.stage, self.margin = 0, "pre-extraction", _MARGIN

    def solve_roughly(self, newton: BasisNewton) -> None:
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

    def solve_skipping(self, newton: BasisNewton, floor: float = -np.inf) -> bool:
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
            is_met = self._solve(part, own_floor) if again else self.solve_skipping(part, own_floor)
            crossed = newton.absorb(part, near)
            if self.must_stop() or self._is_met(self._standing(newton)):
                return bool(is_met)
            if not is_met:
                break
            is_near[crossed] = True
            is_near |= newton.loss.distances(newton.errors) < width / 2
        return bool(self._solve(newton, floor))

    def _solve(
        self, newton: BasisNewton, floor: float, leaves: Callable[[Floats], bool] | None = None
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

    def _is_too_wide(self, newton: BasisNewton, standing: BasisOptimality) -> bool:
        """Whether the smoothing leaves Newton's steps too little of the tolerance."""
        left = standing._replace(gradient_gap=standing.row_gap / 2)
        return newton.loss.width > max(self.problem.huber, _LEAST_WIDTH) and not self._is_met(left)

    def _step(self, newton: BasisNewton, direction: Floats) -> Floats:
        self.steps += 1
        return newton.step(direction)

    def _standing(self, newton: BasisNewton) -> BasisOptimality:
        standing, scale = newton.standing(self.magnitude), self.unit**2
        gap = min(standing.row_gap + standing.gradient_gap, abs(standing.primal))
        stage, vectors = self.context.stage or self.stage, self.features.columns.columns + 1
        self.monitor.report(stage, self.context.number, (standing.primal - gap) * scale, gap * scale, vectors)
        return standing

    def _is_met(self, standing: BasisOptimality) -> bool:
        allowed = self.margin * self.tol * max(abs(standing.primal), self.problem.floor)
        return standing.row_gap + standing.gradient_gap <= allowed and (
            standing.violation <= self.most_violation * self.margin / _MARGIN
        )

    def must_stop(self) -> bool:
        """Also once the time that is left is needed for this problem's last sweep, and the later ones'."""
        rows = len(self.problem) * (self.monitor.problems - self.context.number)
        return must_stop(self.monitor, self.features.columns.meter, rows * self.features.size)

    def _is_late(self) -> bool:
        return self.must_stop() and self.steps >= _STEPS_AFTER_A_STOP
