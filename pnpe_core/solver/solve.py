"""The solver's entry: samples, then the whole problem, then the certificate."""

from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.solver.certificate import Certificate, relative_gap
from pnpe_core.solver.gap import assess
from pnpe_core.solver.level import Guess, Level
from pnpe_core.solver.pre_extraction import cold_guess, guess_from, samples
from pnpe_core.solver.problem import Problem, restore_sum
from pnpe_core.solver.run import Run

_USABLE_GAP = 0.5


class Solution(NamedTuple):
    beta: Floats
    bias: float
    certificate: Certificate


def solve(problem: Problem, run: Run) -> Solution:
    stages = [] if run.pre_extraction == "none" else list(samples(problem, run.seed, run.engine.row_work))
    done: tuple[Indices, Level] | None = None
    for chosen, part in [*stages, (np.arange(len(problem)), problem)]:
        guess = guess_from(done[1], np.searchsorted(chosen, done[0]), part) if done else cold_guess(part)
        level = Level(part, guess, run, is_final=part is problem)
        level.solve()
        if run.monitor.stopped():
            if not done or relative_gap(level.dual, level.standing.gap) < _USABLE_GAP:
                done = chosen, level
            break
        done = chosen, level
    assert done is not None
    chosen, level = done
    if not level.is_final:
        level = _promote(level, chosen, problem)
    elif not level.converged:
        level.certify()
    return Solution(level.beta, level.standing.bias, _certificate(level))


def _promote(sample: Level, chosen: Indices, problem: Problem) -> Level:
    """Offer a sample's model as the answer. Shrinking it into the bounds changes none of its labels."""
    shrink = min(1.0, float((problem.ranges[chosen] / sample.problem.ranges).min()))
    beta = np.zeros(len(problem))
    beta[chosen] = shrink * sample.beta
    np.clip(beta, problem.lower, problem.upper, out=beta)
    restore_sum(beta, problem.targets, problem.lower, problem.upper, problem.total)
    level = Level(problem, Guess(beta, problem.targets.copy(), 0, 0), sample.run, is_final=True)
    level.certify(shrink * sample.standing.bias)
    return level


def _certificate(level: Level) -> Certificate:
    problem, run, beta, standing = level.problem, level.run, level.beta, level.standing
    gradient = level.residuals.gradient
    if problem.huber:  # the certificate speaks of the true hinge, whatever was solved
        gradient = gradient + problem.smoothing * beta
        standing = assess(beta, gradient, problem.lower, problem.upper, standing.bias)
    dual = float(beta @ (problem.targets + gradient)) / 2
    return Certificate(
        primal=dual + standing.gap,
        dual=dual,
        gap=relative_gap(dual, standing.gap),
        violation=level.standing.violation,
        converged=level.converged,
        proved=level.converged and run.engine.kernel.definite,
        newton_steps=run.newton_steps,
        pair_steps=run.pair_steps,
        kernel_evaluations=run.meter.evaluations,
    )
