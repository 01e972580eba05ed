"""Leaves out the rows beyond the margin, which are most of them where two classes are nearly separable.

The model of a sample picks a working set from a larger sample, and so on up to all the rows. There, rows that
the working set's model gets wrong are added until there are none. The certificate covers all the rows.
"""

from dataclasses import replace

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.certificate import relative_gap, violation_bound
from pnpe_core.kernels.engine import Meter
from pnpe_core.solvers.huber import objective
from pnpe_core.solvers.huber.newton import HuberNewton
from pnpe_core.solvers.interface import SolverContext
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution, Start
from pnpe_core.threads import for_each

_FEWEST_ROWS = 2500  # with fewer, finding out whether it pays costs too much of the fit
_FIRST_SAMPLE, _GROWTH, _SAMPLE_TOL = 300, 4, 0.05
_SLACK = 0.1  # of the margin: a row so near it is kept too, which spares a round
_MOST_SHARE = 0.5  # of the rows: a working set is solved about twice, so a larger one does not pay
_MOST_MISTAKES = 0.08  # by a sample's model: with more, the margin is likely to hold that share
_FREE_SHARE = 0.04  # of the rows: so small a sample costs nothing beside the whole, and may yet do better
_ROWS_A_VECTOR = 8  # the most that a model picks, since a flat score can leave most rows near the margin
_MOST_ROUNDS = 20
_PIECE_VALUES = 1 << 19


def solve(problem: DualProblem, context: SolverContext, start: Start | None) -> Solution | None:
    """None if it is soon clear that too many rows would be kept."""
    is_pair = not (problem.lower * problem.upper).any() and (problem.unit, problem.centre) == (1, 0)
    if len(problem) < _FEWEST_ROWS or not is_pair or context.settings.pre_extraction == "none":
        return None
    return _Extraction(problem, context).run(start)


class _Extraction:
    def __init__(self, problem: DualProblem, context: SolverContext) -> None:
        self.problem, self.context, self.meter, self.steps = problem, context, context.meter(), 0

    def run(self, start: Start | None) -> Solution | None:
        problem, monitor = self.problem, self.context.resources.monitor
        if start is None:
            start = self._from_samples()
        if start is None or len(start.rows) > _MOST_SHARE * len(problem):
            return None
        working = self._near(np.arange(len(problem)), start)
        if len(working) > _MOST_SHARE * len(problem):
            working = np.arange(len(problem))
        for rounds in range(1, _MOST_ROUNDS + 1):
            newton = HuberNewton(problem.part(working), self.context)
            solution = self._counted(newton.run(start))
            scores, others = np.empty(len(problem)), np.delete(np.arange(len(problem)), working)
            scores[others] = solution.bias + self.context.engine.product(
                problem.rows[others], solution.rows, solution.beta, np.float64, self.meter
            )
            solution = self._covering(solution, problem.part(others), scores[others])
            added = others[_nearest(problem.sides[others] * scores[others], len(solution.rows))]
            if (
                solution.certificate.converged
                or monitor.stopped()
                or rounds == _MOST_ROUNDS
                or not len(added)
            ):
                scores[working] = newton.left_out()
                break
            del newton  # and its kernel values
            working, start = np.union1d(working, added), solution.as_start()
        return replace(solution, left_out=scores)

    def _from_samples(self) -> Start | None:
        problem, settings = self.problem, self.context.settings
        rough = replace(self.context, settings=replace(settings, tol=_SAMPLE_TOL, certifies=False))
        order = np.random.default_rng(settings.seed).permutation(len(problem))
        is_first = problem.sides[order] > 0  # the classes take turns, so that a rare one is there
        order = order[np.argsort(np.where(is_first, is_first.cumsum(), (~is_first).cumsum()), kind="stable")]
        levels = int(np.ceil(np.log(len(problem) / _FIRST_SAMPLE) / np.log(_GROWTH)))
        start: Start | None = None
        for size in np.geomspace(_FIRST_SAMPLE, len(problem), levels + 1)[:-1].round().astype(int):
            working, sides = np.sort(order[:size]), (problem.sides > 0).astype(int)
            # Each row stands for those of its class that are left out, or the margin would be far wider.
            stretch = (np.bincount(sides) / np.bincount(sides[working]))[sides]
            sample = replace(problem, lower=stretch * problem.lower, upper=stretch * problem.upper)
            if start is not None:
                probe = np.arange(0, len(problem), len(problem) // _FIRST_SAMPLE)
                is_costly = size > _FREE_SHARE * len(problem)
                if is_costly and (self._margins(probe, start) < 0).mean() > _MOST_MISTAKES:
                    return None
                working = self._near(working, start)
            newton = HuberNewton(sample.part(working), rough, "pre-extraction")
            start = self._counted(newton.run(start)).as_start()
        return start

    def _near(self, chosen: Indices, model: Start) -> Indices:
        """Those within the margin or close to it, and the nearest of each class in any case."""
        sides, margins = self.problem.sides[chosen], self._margins(chosen, model)
        is_near = _nearest(margins, len(model.rows))
        for side in (-1, 1):
            is_near[np.where(sides == side, margins, np.inf).argmin()] = True
        return chosen[is_near]

    def _margins(self, chosen: Indices, model: Start) -> Floats:
        """In float32, since they only pick rows."""
        rows = self.problem.rows[chosen]
        vectors, beta = model.rows[model.rows >= 0], model.beta[model.rows >= 0].astype(np.float32)
        scores, step = np.full(len(rows), model.bias), _PIECE_VALUES // (len(vectors) + 1) + 256
        self.meter.evaluations += len(rows) * len(vectors)

        def add(first: int) -> None:
            alone = Meter(between_pieces=self.meter.between_pieces)
            values = self.context.engine.matrix(rows[first : first + step], vectors, np.float32, alone)
            scores[first : first + step] += values[:, : len(vectors)] @ beta

        if len(vectors):
            for_each(add, range(0, len(rows), step), self.meter.threads)
        return self.problem.sides[chosen] * scores

    def _counted(self, solution: Solution) -> Solution:
        self.steps += solution.certificate.newton_steps
        self.meter.evaluations += solution.certificate.kernel_evaluations
        return solution

    def _covering(self, solution: Solution, others: DualProblem, scores: Floats) -> Solution:
        """A row with no coefficient adds its loss to the primal, and nothing to the dual."""
        own, tol = solution.certificate, self.context.settings.tol
        _, loss, violation = (
            objective.assess(others, objective.Point(np.zeros(len(others)), scores, 0.0))
            if len(others)
            else (0, 0, 0)
        )
        gap = relative_gap(own.dual, own.primal - own.dual + loss, self.problem.floor)
        converged = own.converged and gap <= tol and violation <= violation_bound(tol)
        certificate = replace(
            own,
            primal=own.primal + loss,
            gap=gap,
            violation=max(own.violation, violation),
            converged=converged,
            proved=own.proved and converged,
            newton_steps=self.steps,
            kernel_evaluations=self.meter.evaluations,
        )
        return replace(solution, certificate=certificate)


def _nearest(margins: Floats, vectors: int) -> np.ndarray:
    """A mask."""
    is_near, most = margins < 1 + _SLACK, _ROWS_A_VECTOR * vectors + _FIRST_SAMPLE
    if np.count_nonzero(is_near) > most:
        is_near[np.argpartition(margins, most)[most:]] = False
    return is_near
