"""A model with no vectors, whose certificate needs no kernel value."""

from dataclasses import replace

import numpy as np

from pnpe_core.certificate import Certificate, relative_gap
from pnpe_core.model import KernelModel
from pnpe_core.problems.formulation import Formulation
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Solution


def constant_model(formulation: Formulation, objective: str) -> KernelModel:
    """It predicts the weightiest class, or the median. Its figures are those of this `objective`."""
    largest = float(formulation.engine.magnitudes.max())
    posed = map(formulation.problem, range(len(formulation.sizes)))
    problems = (each if objective == "huber" else replace(each, huber=0.0) for each in posed)
    return formulation.assemble([_solution(problem, largest) for problem in problems])


def _solution(problem: DualProblem, magnitude: float) -> Solution:
    bias = float(np.quantile(problem.targets, 0.5, weights=problem.ranges, method="inverted_cdf"))
    errors = problem.targets - bias
    beta = np.where(errors > 0, problem.upper, problem.lower)
    if problem.huber:
        beta = np.clip(errors / problem.smoothing, problem.lower, problem.upper)
    primal, dual = float(beta @ (errors - problem.smoothing * beta / 2)), 0.0
    if problem.total or (problem.nu and (problem.lower * problem.upper == 0).all()):
        # With no targets to miss, the objective is 0 here, and minus half a squared norm at best.
        mass = problem.total or problem.nu * float(problem.ranges.sum())
        primal, dual = 0.0, -mass * (mass * magnitude**2 + problem.huber) / 2
    gap, violation = relative_gap(dual, primal - dual), float(np.abs(errors).max()) / problem.unit
    objective = "huber" if problem.huber else "hinge"
    certificate = Certificate(primal, dual, gap, violation, False, False, 0, 0, 0, objective=objective)
    return Solution(problem.rows[:0], np.zeros(0), bias + problem.centre, certificate)
