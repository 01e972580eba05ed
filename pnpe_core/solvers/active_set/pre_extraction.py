"""Pre-extraction by samples: each model guesses the sets of a problem four times its size.

The samples are nested and stratified, so that a rare class is never lost. A sample stands in for more rows
than it has, so its bounds are raised, by the square root of the ratio: the full ratio would make it overfit.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.solvers.active_set.level import Guess, Level
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.quantiles import weighted_quantile

_GROWTH = 4  # the samples then cost a fifteenth of the whole, where the cost is quadratic
_FIRST_ROWS, _LEAST_FIRST_ROWS = 1600, 400  # the first sample's limit lies between these
_FIRST_WORK = 1e8  # multiply-adds for its block: about what one more level costs
_LEAST_PER_SIDE = 50  # so that a rare class still has a shape
_MOSTLY_BOUNDED = 0.5  # of the support vectors: the errors' signs then guess better than the coefficients
_VECTOR_GROWTH, _FREE_GROWTH = (
    3,
    2,
)  # with four times the rows: bounded vectors grow nearly in step, free ones slower


def samples(problem: DualProblem, seed: int, row_work: float) -> Iterator[tuple[Indices, DualProblem]]:
    """Ever larger samples, as positions in the problem and as problems. The whole is not among them."""
    first_rows = min(max((_FIRST_WORK / row_work) ** 0.5, _LEAST_FIRST_ROWS), _FIRST_ROWS)
    if len(problem) <= first_rows:
        return
    random = np.random.default_rng(seed)
    strata = [random.permutation(stratum) for stratum in _strata(problem) if len(stratum)]
    masses, stretch = [problem.ranges[stratum].sum() for stratum in strata], np.empty(len(problem))
    depth = int(np.ceil(np.log(len(problem) / first_rows) / np.log(_GROWTH)))
    for divisor in (_GROWTH**level for level in range(depth, 0, -1)):
        # A fixed sum above 0 sets the size of the scores, so it stays as it is.
        restraint = 1.0 if problem.total else np.sqrt(divisor)
        parts = [stratum[: max(len(stratum) // divisor, _LEAST_PER_SIDE)].ravel() for stratum in strata]
        for part, mass in zip(parts, masses, strict=True):
            stretch[part] = mass / problem.ranges[part].sum() / restraint
        sample = problem.part(chosen := np.sort(np.concatenate(parts)))
        yield (
            chosen,
            replace(sample, lower=sample.lower * stretch[chosen], upper=sample.upper * stretch[chosen]),
        )


def _strata(problem: DualProblem) -> list[Indices]:
    """Positions to sample from, each stratum by itself. The two copies of a row go together."""
    if problem.tube:
        return [np.arange(len(problem)).reshape(-1, 2)]
    return [(problem.sides == side).nonzero()[0] for side in (-1, 1)]


def cold_guess(problem: DualProblem) -> Guess:
    beta = np.zeros(len(problem))
    if problem.total:
        restore_sum(beta, problem.targets, problem.lower, problem.upper, problem.total)
    return Guess(beta, problem.targets.copy(), _FIRST_ROWS, _FIRST_ROWS)


def guess_from(previous: Level, places: Indices, problem: DualProblem) -> Guess:
    """Guess the solution of `problem`, in which the rows of the previous level stand at `places`."""
    run, support = previous.run, (previous.beta != 0).nonzero()[0]
    weights = previous.beta[support]
    is_new = np.ones(len(problem), bool)
    is_new[places] = False
    new = is_new.nonzero()[0]
    scores = run.engine.product(
        problem.rows[new], previous.problem.rows[support], weights, run.precision, run.meter
    )
    errors = np.empty(len(problem))
    errors[places], errors[new] = previous.errors, problem.targets[new] - scores - previous.optimality.bias
    if previous.optimality.free <= (1 - _MOSTLY_BOUNDED) * len(support):
        beta = vertex(problem, errors)
    else:
        beta = np.zeros(len(problem))
        beta[places[support]] = weights
        np.clip(beta, problem.lower, problem.upper, out=beta)
    restore_sum(beta, errors, problem.lower, problem.upper, problem.total)
    return Guess(
        beta, errors, int(_VECTOR_GROWTH * len(support)), int(_FREE_GROWTH * previous.optimality.free)
    )


def vertex(problem: DualProblem, errors: Floats) -> Floats:
    """Put each row on the bound that its error points to, after the shift of bias that best meets the sum."""
    errors -= weighted_quantile(errors.copy(), problem.ranges.copy(), problem.upper.sum() - problem.total)
    return np.where(errors > 0, problem.upper, np.where(errors < 0, problem.lower, 0.0))
