"""The best bias and multiplier for a point of a nu problem, and its certificate, in float64.

Let f = K beta. Each side s = 1, -1 has the bounds c of the coefficients of that sign, and the values
v = s (targets - f), where a classifier's targets count as 0. With the norm N, the objective is

    beta' f / 2 + sum over s of (N q / 2 + sum(c * max(v - q, 0)))

and each threshold q is best at the quantile that leaves N / 2 of c above it. Their half difference is the
bias. Their mean is the epsilon of a regression, or minus the margin of a classifier, whose model is then
divided by that margin, as LIBSVM's is.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pnpe_core.arrays import FLOAT64_ROUNDING, Floats
from pnpe_core.certificate import Certificate, relative_gap, violation_bound
from pnpe_core.solvers.interface import SolverContext
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.solution import Solution

_AT_A_BOUND = 1e-9  # as a share of it: what rescaling and mixing leave


def is_regression(problem: DualProblem) -> bool:
    return bool(problem.lower[0] < 0 < problem.upper[0])


def norm_of(problem: DualProblem) -> float:
    """A fold or a sample may lack the weight in one class that the whole problem has."""
    wanted = problem.nu * float(np.maximum(problem.upper, -problem.lower).sum())
    return min(wanted, 2 * float(problem.upper.sum()), -2 * float(problem.lower.sum()))


def certify(
    problem: DualProblem, beta: Floats, multiplier: float, context: SolverContext, work: Sequence[Certificate]
) -> Solution:
    """`beta` is first made feasible. `multiplier` stands in for a margin that is not positive."""
    norm, regresses, meter, engine = norm_of(problem), is_regression(problem), context.meter(), context.engine
    beta = _feasible(problem, beta, norm)
    support = beta.nonzero()[0]
    scores = np.zeros(len(beta))
    if len(support):
        scores = engine.product(problem.rows, problem.rows[support], beta[support], np.float64, meter)
    errors, loss, violation, thresholds = regresses * problem.targets - scores, 0.0, 0.0, []
    for side, bounds in ((1.0, problem.upper), (-1.0, -problem.lower)):
        own = bounds > 0
        values, sizes, bounds = side * errors[own], np.maximum(side * beta[own], 0), bounds[own]
        thresholds.append(threshold := _upper_quantile(values, bounds, norm / 2))
        excess = values - threshold
        loss += norm / 2 * threshold + float(bounds @ np.maximum(excess, 0))
        may_rise, may_fall = sizes < (1 - _AT_A_BOUND) * bounds, sizes > _AT_A_BOUND * bounds
        violation = max(violation, excess[may_rise].max(initial=0), -excess[may_fall].min(initial=0))
    bias, margin = (thresholds[0] - thresholds[1]) / 2, -sum(thresholds) / 2
    unit = problem.unit if regresses else margin if margin > 0 else multiplier
    dual = float(beta @ (errors + scores / 2))
    gap = max(float(beta @ scores) / 2 + loss - dual, 0.0)
    magnitudes = engine.magnitudes[problem.rows]
    rounding = 4 * FLOAT64_ROUNDING * float(np.abs(beta) @ magnitudes) ** 2
    tol = context.settings.tol
    converged = bool(
        relative_gap(dual, gap + rounding, problem.floor) <= tol and violation / unit <= violation_bound(tol)
    )
    certificate = Certificate(
        primal=dual + gap,
        dual=dual,
        gap=relative_gap(dual, gap, problem.floor),
        violation=float(violation / unit),
        converged=converged,
        proved=converged and engine.definite,
        newton_steps=sum(each.newton_steps for each in work),
        pair_steps=sum(each.pair_steps for each in work),
        kernel_evaluations=meter.evaluations + sum(each.kernel_evaluations for each in work),
    )
    stretch = 1.0 if regresses else 1 / unit
    solution = Solution(
        problem.rows[support], stretch * beta[support], stretch * bias + problem.centre, certificate
    )
    return replace(solution, stretch=stretch)


def _feasible(problem: DualProblem, beta: Floats, norm: float) -> Floats:
    """It moves only by rounding, unless the search was stopped."""
    beta = np.clip(beta, problem.lower, problem.upper)
    if (reached := np.abs(beta).sum()) > norm * (1 + _AT_A_BOUND):
        beta *= norm / reached
    if not is_regression(problem):
        for side in (1.0, -1.0):
            own = (problem.sides == side).nonzero()[0]
            part = beta[own]
            restore_sum(part, np.zeros(len(own)), problem.lower[own], problem.upper[own], side * norm / 2)
            beta[own] = part
    return beta


def _upper_quantile(values: Floats, weights: Floats, above: float) -> float:
    """Where a whole range will do, its middle."""
    order = np.argsort(-values)
    ends = np.cumsum(weights[order]).searchsorted(above * (1 + _AT_A_BOUND * np.array([-1e-3, 1e-3])))
    return float(values[order[np.minimum(ends, len(order) - 1)]].mean())
