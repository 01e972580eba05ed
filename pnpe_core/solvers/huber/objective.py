"""The Huber-smoothed objective, its dual, and the gap between them.

A row with the error e = target - K beta - b wants the coefficient w = clip(e / D, lower, upper), and its
loss is w e - D w^2 / 2: a parabola near 0, which goes on as a straight line. Then

    primal = beta' K beta / 2 + the losses
    dual = targets' beta - beta' (K + D) beta / 2      for a beta within its bounds that sums to 0
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from pnpe_core.arrays import Floats
from pnpe_core.solvers.problem import DualProblem


class Point(NamedTuple):
    beta: Floats
    products: Floats  # K beta
    bias: float

    def towards(self, other: "Point", share: float) -> "Point":
        return Point(*(own + share * (theirs - own) for own, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


class Objectives(NamedTuple):
    dual: float
    gap: float  # absolute
    violation: float  # the largest difference between a row's error and the one that its coefficient implies


def errors(problem: DualProblem, point: Point) -> Floats:
    return problem.targets - point.products - point.bias


def wanted(problem: DualProblem, errors: Floats) -> Floats:
    return np.clip(errors / problem.smoothing, problem.lower, problem.upper)


def with_best_bias(problem: DualProblem, beta: Floats, products: Floats) -> Point:
    misses = problem.targets - products
    bias = brentq(
        lambda bias: wanted(problem, misses - bias).sum(), misses.min() - 1, misses.max() + 1, disp=False
    )
    return Point(beta, products, bias)


def assess(problem: DualProblem, point: Point) -> Objectives:
    """Of a feasible point. Each row's part of the gap is at least 0, so their sum loses no digits."""
    beta, smoothing, missed = point.beta, problem.smoothing, errors(problem, point)
    change = (aim := wanted(problem, missed)) - beta
    gap = change @ (missed - smoothing * (aim + beta) / 2)
    dual = beta @ (problem.targets - (point.products + smoothing * beta) / 2)
    return Objectives(float(dual), max(float(gap), 0.0), float(np.abs(smoothing * change).max()))


def line_search(problem: DualProblem, start: Point, end: Point) -> float:
    """The share of the way at which the primal is least."""
    missed, step = errors(problem, start), end.beta - start.beta
    rise = missed - errors(problem, end)
    linear, curvature = step @ start.products, step @ (end.products - start.products)

    def slope(share: float) -> float:
        return linear + share * curvature - wanted(problem, missed - share * rise) @ rise

    return 1.0 if slope(1.0) <= 0 else 0.0 if slope(0.0) >= 0 else brentq(slope, 0, 1, xtol=1e-6, disp=False)
