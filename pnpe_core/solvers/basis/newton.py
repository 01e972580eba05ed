"""Newton's steps on one set of rows, for one smoothing.

Where the free rows are many, the matrix is made from a sample of them, drawn by leverage (Cohen and others,
2015). It then serves as the preconditioner of conjugate gradients, and a step still takes one sweep.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pnpe_core.arrays import TINY, Floats, Indices
from pnpe_core.solvers.basis.curvature import Curvature, squares
from pnpe_core.solvers.basis.features import Features
from pnpe_core.solvers.basis.loss import Loss, row_terms
from pnpe_core.solvers.problem import DualProblem

_SAMPLED_A_VECTOR, _LEAST_SAMPLED = 8, 4000  # a sampled matrix is then within about a third of the whole
# Free rows, for each vector. So few mostly end up free again, though a new smoothing throws them out.
_MOST_KEPT = 1.0
_SWEEP_SHARE = 0.6  # of the work of a sweep over the free rows, which a larger sample may cost
_STEPS_TO_DOUBLE = 6  # on one sample, after which a larger one is likely to be the cheaper way


class BasisOptimality(NamedTuple):
    """The gap is the sum of the last two."""

    primal: float
    violation: float
    row_gap: float  # what the smoothing costs
    gradient_gap: float  # what Newton's steps can still remove

    @property
    def scale(self) -> float:
        """The objective without the rows' gap, which a huge C inflates."""
        return abs(self.primal - self.row_gap)


@dataclass
class BasisNewton:
    """A point, and each row's error and coefficient there. `pull` is the features summed by `beta`."""

    features: Features
    curvature: Curvature
    problem: DualProblem
    loss: Loss
    point: Floats
    errors: Floats
    beta: Floats
    pull: Floats
    probes: Floats  # of an earlier matrix
    leverages: Floats  # by those; 0 until a row needs one
    lots: Floats  # uniform, and fixed, so that a larger sample holds a smaller one
    held: Floats  # each row's weight in the matrix
    skipped_dual: float = 0.0  # what rows that are left out add to it
    cut: float = 0.0  # the range times leverage from which a row is sure of a place in the matrix
    most_sampled: int = 0
    _slow_steps: int = 0
    _kept: Indices | None = None  # rows that the next step takes to be free still
    _last: tuple[Floats, Floats, float] | None = None  # a step's direction, gradient and decrement

    def part(self, chosen: Indices) -> Self:
        """The other rows keep their coefficients."""
        problem = self.problem.part(chosen)
        loss = Loss(problem.lower, problem.upper, self.loss.centres[chosen], self.loss.width)
        names = "errors", "beta", "leverages", "lots", "held"
        part = replace(
            self, problem=problem, loss=loss, _kept=None, **{name: vars(self)[name][chosen] for name in names}
        )
        part.skipped_dual += self._row_terms()[0] - part._row_terms()[0]
        return part

    def absorb(self, part: Self, chosen: Indices) -> Indices:
        """Go to where `part` is. Return the other rows whose coefficients that changes."""
        is_other = np.ones(len(self.errors), bool)
        is_other[chosen] = False
        self.errors[is_other] -= self.features.scores(self.problem.rows[is_other], part.point - self.point)
        self.errors[chosen], self.beta[chosen], self.held[chosen] = part.errors, part.beta, part.held
        self.leverages[chosen] = part.leverages
        centres = self.beta.copy() if not self.problem.huber else self.loss.centres
        centres[chosen] = part.loss.centres
        self.point, self.pull, self.cut, self.most_sampled = (
            part.point,
            part.pull,
            part.cut,
            part.most_sampled,
        )
        changed = self.smooth(part.loss.width, centres)
        return changed[is_other[changed]]

    def smooth(self, width: float, centres: Floats) -> Indices:
        self.loss, self._last, self._slow_steps = self.loss._replace(width=width, centres=centres), None, 0
        beta = self.loss.wanted(self.errors)
        changed, was_free = (beta != self.beta).nonzero()[0], self._is_free(self.beta)
        if np.count_nonzero(was_free) <= _MOST_KEPT * self.features.size:
            self._kept = (was_free & ~self._is_free(beta)).nonzero()[0]
        self._settle(beta, changed)
        return changed

    @property
    def gradient(self) -> Floats:
        return np.append(self.point[:-1], self.problem.total) - self.pull

    def standing(self, magnitude: float) -> BasisOptimality:
        """`magnitude` bounds a row's features, and so what restoring the coefficients' sum can add."""
        dual, row_gap, violation = self._row_terms()
        point, gradient = self.point, self.gradient
        primal = dual + self.skipped_dual + row_gap + point @ gradient - point[:-1] @ point[:-1] / 2
        miss = abs(gradient[-1])
        left = (np.linalg.norm(gradient[:-1]) + miss * magnitude) ** 2 / 2 + miss * min(self.loss.width, 1.0)
        return BasisOptimality(float(primal), violation, row_gap, float(left))

    def direction(self) -> tuple[Floats, float]:
        """And about how much the objective can still fall."""
        gradient, kept, self._kept = self.gradient, self._kept, None
        if kept is not None and len(kept):
            self.update_matrix(kept)
            slopes = self.problem.ranges[kept] / self.loss.width
            excess = self.loss.centres[kept] + slopes * self.errors[kept] - self.beta[kept]
            direction = self.curvature.solve(self.features.pull(self.problem.rows[kept], excess) - gradient)
            if (decrement := -float(direction @ gradient)) > 0:
                self._last = None
                return direction, decrement / 2
        self.update_matrix()
        direction = -self.curvature.solve(gradient)
        decrement = -float(direction @ gradient)
        if self.cut and self._last:  # Polak and Ribière's rule
            last, last_gradient, last_decrement = self._last
            bent = direction + max(decrement + direction @ last_gradient, 0) / (last_decrement + TINY) * last
            direction = bent if bent @ gradient < 0 else direction
        self._last = direction, gradient, decrement
        return direction, decrement / 2

    def step(self, direction: Floats) -> Floats:
        """Go as far as is best. Return how each row's score moved."""
        problem, loss, is_free = self.problem, self.loss, self._is_free(self.beta)
        free, rise = is_free.nonzero()[0], np.empty(len(is_free))
        rise[~is_free] = self.features.scores(problem.rows[~is_free], direction)
        slopes = problem.ranges[free] / loss.width

        def respond(places: slice, scores: Floats) -> Floats:
            rise[free[places]] = scores
            return slopes[places] * scores

        # A row that stays free changes its coefficient in step with its score, so one sweep gives both.
        image = self.features.sweep(problem.rows[free], direction, respond)
        linear = float(direction @ self.gradient + self.beta @ rise)
        share = loss.line_search(self.errors, rise, linear, float(direction[:-1] @ direction[:-1]))
        rise *= share
        self.point, self.pull = self.point + share * direction, self.pull - share * image
        self.errors -= rise
        self.beta[free] -= slopes * rise[free]
        beta = loss.wanted(self.errors)
        self._settle(beta, ((beta != self.beta) & ~(is_free & self._is_free(beta))).nonzero()[0])
        self._slow_steps += 1
        return rise

    def update_matrix(self, kept: Indices | None = None) -> None:
        free, ranges = self._is_free(self.beta).nonzero()[0], self.problem.ranges
        free = free if kept is None else np.union1d(free, kept)
        size, row_work = self.features.size, self.features.columns.engine.row_work
        as_a_sweep = int(_SWEEP_SHARE * len(free) * row_work / size)
        self.most_sampled = self.most_sampled or max(_SAMPLED_A_VECTOR * size, _LEAST_SAMPLED, as_a_sweep)
        if self.cut and self._slow_steps >= _STEPS_TO_DOUBLE:
            self.most_sampled, self._slow_steps = 2 * self.most_sampled, 0
        wanted, (drawn, counts) = np.zeros(len(ranges)), self._draw(free)
        wanted[drawn] = ranges[drawn] * counts
        self.curvature.update(self.problem.rows, self.held, wanted)
        self.curvature.factor(self.loss.width, float(ranges[:: len(ranges) // 64 + 1].mean()))

    def _draw(self, free: Indices) -> tuple[Indices, Floats | float]:
        """The rows of the matrix, and how many each stands for."""
        if len(free) <= 1.5 * (most := self.most_sampled):
            self.cut = 0.0
            return free, 1.0
        unknown = free[self.leverages[free] == 0]

        def keep(places: slice, scores: Floats) -> None:
            self.leverages[unknown[places]] = squares(scores) + TINY

        self.features.sweep(self.problem.rows[unknown], self.probes, keep)
        priorities = self.leverages[free] * self.problem.ranges[free]
        keys = priorities / self.lots[free]
        if not 0.7 * most < np.count_nonzero(keys >= self.cut) < 1.5 * most:
            self.cut = float(np.partition(keys, -most)[-most])
        is_drawn = keys >= self.cut
        return free[is_drawn], np.maximum(self.cut / priorities[is_drawn], 1)

    def _settle(self, beta: Floats, changed: Indices) -> None:
        change = beta[changed] - self.beta[changed]
        self.pull, self.beta = self.pull + self.features.pull(self.problem.rows[changed], change), beta

    def _is_free(self, beta: Floats) -> np.ndarray:
        return (self.problem.lower < beta) & (beta < self.problem.upper)

    def _row_terms(self) -> tuple[float, float, float]:
        problem = self.problem
        return row_terms(problem.lower, problem.upper, problem.huber, problem.targets, self.errors, self.beta)
