"""How far a feasible point is from the optimum.

With the gradient g = targets - (K + D) beta, any bias b and the errors e = g - b, primal minus dual is

    sum(max(e * (upper - beta), e * (lower - beta)))

Each term is at least 0, and is 0 where the row meets its optimality condition. The sum is convex and
piecewise linear in b, so a weighted quantile of g makes it least.
"""

from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import TINY, Floats
from pnpe_core.certificate import Certificate, relative_gap
from pnpe_core.jit import compiled, reduction, subroutine
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.quantiles import select


class Optimality(NamedTuple):
    gap: float  # absolute
    violation: float
    bias: float
    free: int


class Tolerance(NamedTuple):
    gap: float
    violation: float
    sufficient: float = 0.0  # a violation so small that the gap does not matter

    def excess(self, optimality: Optimality) -> float:
        """At most 1 once the tolerance is met."""
        excess = max(optimality.gap / max(self.gap, TINY), optimality.violation / self.violation)
        return min(excess, optimality.violation / self.sufficient) if self.sufficient else excess


# A fold's model is only scored. Here its metrics differ from the optimum's by less than the folds' do.
FOLD_TOLERANCE = Tolerance(gap=0.02, violation=0.3, sufficient=0.15)


def assess(
    beta: Floats, gradient: Floats, lower: Floats, upper: Floats, bias: float | None = None
) -> Optimality:
    """The optimality at the given bias or, by default, at the best one."""
    return Optimality(*_assess(beta, gradient, lower, upper, np.nan if bias is None else bias))


def certificate_of(
    problem: DualProblem,
    unit: float,
    beta: Floats,
    gradient: Floats,
    optimality: Optimality,
    converged: bool,
    is_proof: bool,
    work: tuple[int, int, int],
) -> Certificate:
    """From a point of a problem in margin units. `work` is the Newton steps, SMO steps and kernel values."""
    gap = optimality.gap
    if problem.huber:  # the certificate speaks of the true hinge, whatever was solved
        gradient = gradient + problem.smoothing * beta
        gap = assess(beta, gradient, problem.lower, problem.upper, optimality.bias).gap
    # Where a row's two copies cancel, the model holds only their sum, which is nearer the optimum.
    cancelled = 2 * problem.tube * float(np.minimum(beta[::2], -beta[1::2]).sum()) if problem.tube else 0.0
    dual, gap = float(beta @ (problem.targets + gradient)) / 2 + cancelled, max(gap - cancelled, 0.0)
    objectives = (dual + gap) * unit**2, dual * unit**2, relative_gap(dual, gap, problem.floor)
    return Certificate(*objectives, optimality.violation, converged, converged and is_proof, *work)


@compiled
def _assess(
    beta: Floats, gradient: Floats, lower: Floats, upper: Floats, bias: float
) -> tuple[float, float, float, int]:
    return measure(beta, gradient, lower, upper, bias, np.empty((2, len(beta))))


@subroutine
def measure(
    beta: Floats, gradient: Floats, lower: Floats, upper: Floats, bias: float, work: Floats
) -> tuple[float, float, float, int]:
    """The fields of an `Optimality`. A bias of NaN stands for the best one. `work` has two lines."""
    if bias != bias:
        bias = _best_bias(beta, gradient, lower, upper, work[0], work[1])
    gap, violation, free = _sum_up(beta, gradient, lower, upper, bias)
    return gap, violation, bias, free


@reduction
def _sum_up(
    beta: Floats, gradient: Floats, lower: Floats, upper: Floats, bias: float
) -> tuple[float, float, int]:
    gap, violation, free = 0.0, 0.0, 0
    for i in range(len(beta)):
        error = gradient[i] - bias
        term = error * ((upper[i] if error > 0 else lower[i]) - beta[i])
        gap, size = gap + term, abs(error) if term > 0 else 0.0
        violation = size if size > violation else violation
        free += (lower[i] < beta[i]) & (beta[i] < upper[i])
    return gap, violation, free


@reduction
def _extremes(beta: Floats, gradient: Floats, lower: Floats, upper: Floats) -> tuple[float, float]:
    """The highest gradient among the rows that can rise, and the lowest among those that can fall."""
    highest, lowest = -np.inf, np.inf
    for i in range(len(beta)):
        own = gradient[i]
        rising, falling = own if beta[i] < upper[i] else -np.inf, own if beta[i] > lower[i] else np.inf
        highest, lowest = rising if rising > highest else highest, falling if falling < lowest else lowest
    return highest, lowest


@subroutine
def _best_bias(
    beta: Floats, gradient: Floats, lower: Floats, upper: Floats, values: Floats, weights: Floats
) -> float:
    highest, lowest = _extremes(beta, gradient, lower, upper)
    if highest <= lowest:
        return lowest if np.isinf(highest) else highest if np.isinf(lowest) else (highest + lowest) / 2
    count, rank = 0, 0.0
    for i in range(len(beta)):
        values[np.uint64(count)], weights[np.uint64(count)] = gradient[i], upper[i] - lower[i]
        inside = (lowest <= gradient[i]) & (gradient[i] <= highest)
        rank += upper[i] - beta[i] if inside else 0.0
        count += inside
    return select(values[:count], weights[:count], rank)


@compiled
def kkt_slacks(beta: Floats, errors: Floats, lower: Floats, upper: Floats) -> Floats:
    """How far each row is from wanting to move: its violation, negated, if it already does."""
    result = np.empty(len(beta))
    for i in range(len(beta)):
        rising = -errors[i] if beta[i] < upper[i] else np.inf
        result[i] = min(rising, errors[i] if beta[i] > lower[i] else np.inf)
    return result
