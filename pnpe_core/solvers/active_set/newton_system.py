"""The linear system of a Newton step, for the free rows U:

    (K_UU + diag(ridge)) step + shift = right,      sum(step) = miss

There are three ways to solve it.

- A Cholesky factor that is kept from step to step: see `bordered_factor.py`.
- For the linear kernel, where K = Z Z' has low rank, a system in the weight vector Z' step.
- Conjugate gradients, which need no memory and give a useful step after a few products with the block.
"""

import numpy as np
from scipy.linalg import lapack

from pnpe_core.arrays import Floats, Indices
from pnpe_core.solvers.active_set import costs
from pnpe_core.solvers.active_set.bordered_factor import BorderedFactor, Indefinite
from pnpe_core.solvers.active_set.subproblem import Subproblem

_MOST_ITERATIONS = 200  # past this the line search makes more of a poor step than further iterations would
_FORCING = 0.1  # of the gradient, as is usual in inexact Newton: the sets will change anyway
_SOLVES_PER_FACTOR = 3  # about how many steps a factor serves, at the least
_ROUNDING_MISS = 1e-13  # of the largest coefficient


class NewtonSystem:
    """Solves the systems of one ridge, for free sets that change little from step to step."""

    def __init__(
        self, subproblem: Subproblem, ridge: Floats, most_iterations: int = _MOST_ITERATIONS
    ) -> None:
        self._subproblem, self._ridge, self._most_iterations = subproblem, ridge, most_iterations
        self._factor: BorderedFactor | None = None

    def solve(self, free: Indices, right: Floats, miss: float, scale: float) -> tuple[Floats, float, Floats]:
        """The step, the shift, and K @ step for the whole subproblem. `scale` is the gradient's size."""
        subproblem, run, size = self._subproblem, self._subproblem.run, len(free)
        features = run.engine.linear_features(subproblem.rows[free], run.memory.factor_bytes / 4)
        if features is not None:
            step, shift = _solve_in_weights(features, self._ridge[free], right, miss)
            return step, shift, subproblem.combine(free, step)
        if self._factor is None or not self._factor.adapt(free):
            self._factor = None
            # Iterations stay in the plane of the sum, where an indefinite kernel often is definite.
            can_factorise = run.engine.definite and BorderedFactor.fits(size, subproblem)
            price = costs.factorising(size) / costs.combining(size, subproblem) if can_factorise else np.inf
            if min(self._most_iterations, _SOLVES_PER_FACTOR * run.heuristics.cg_iterations) <= price:
                return self._iterate(
                    free, right, miss, _FORCING * scale, int(min(price, self._most_iterations))
                )
            self._factor = BorderedFactor(subproblem, self._ridge, free)
        step, shift = self._factor.solve(free, right, miss)
        return step, shift, subproblem.combine(free, step)

    def _iterate(
        self, free: Indices, right: Floats, miss: float, enough: float, most: int
    ) -> tuple[Floats, float, Floats]:
        """Conjugate gradients within the plane of the sum, scaled by the diagonal."""
        subproblem, ridge = self._subproblem, self._ridge[free]
        inverse = 1 / (np.abs(subproblem.block[free, free]) + ridge)
        shares = inverse / inverse.sum()
        step, image = miss * shares, np.zeros(len(subproblem))
        if abs(miss) > _ROUNDING_MISS * np.abs(subproblem.beta).max():
            image = subproblem.combine(free, step)
        residual = right - image[free] - ridge * step
        direction, previous, shift = np.zeros(len(free)), 1.0, 0.0
        for iteration in range(most + 1):
            mean = float(shares @ residual)
            shift += mean
            residual -= mean
            scaled = inverse * residual
            size = scaled @ residual
            if iteration == most or size <= 0 or (iteration and residual @ residual <= enough**2):
                break
            direction, previous = scaled + size / previous * direction, size
            product = subproblem.combine(free, direction)
            pushed = product[free] + ridge * direction
            if (curvature := direction @ pushed) <= 0:
                raise Indefinite
            length = size / curvature
            step += length * direction
            image += length * product
            residual -= length * pushed
        subproblem.run.counters.work += iteration * costs.combining(len(free), subproblem)
        if self._most_iterations == _MOST_ITERATIONS:
            subproblem.run.heuristics.cg_iterations = (
                subproblem.run.heuristics.cg_iterations + iteration
            ) / 2
        return step, shift, image


def _solve_in_weights(features: Floats, ridge: Floats, right: Floats, miss: float) -> tuple[Floats, float]:
    """Eliminate step = (right - Z w - shift) / ridge, which leaves least squares in w and the shift."""
    design = np.column_stack([features, np.ones(len(features))])
    weighted = design / ridge[:, None]
    matrix = design.T @ weighted
    penalty = np.append(np.ones(features.shape[1]), 0.0)
    factor, failed = lapack.dpotrf(matrix + np.diag(penalty), lower=True)
    if failed:
        raise Indefinite
    step, shift, left, short = np.zeros(len(right)), 0.0, right, miss
    for _ in range(2):  # dividing by a small ridge loses digits, and a second pass wins them back
        load = weighted.T @ left
        load[-1] -= short
        unknowns, _ = lapack.dpotrs(factor, load, lower=True)
        step += (left - design @ unknowns) / ridge
        shift += unknowns[-1]
        left, short = right - features @ (step @ features) - ridge * step - shift, miss - step.sum()
    return step, shift
