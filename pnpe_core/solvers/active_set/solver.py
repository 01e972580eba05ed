"""The solver's entry: samples, then the whole problem, then the certificate."""

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.certificate import Certificate, relative_gap
from pnpe_core.solvers import small as small_fold
from pnpe_core.solvers.active_set.level import Guess, Level
from pnpe_core.solvers.active_set.pre_extraction import cold_guess, guess_from, samples
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.active_set.warm_start import lay_over, warm_level
from pnpe_core.solvers.optimality import assess
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.solution import Products, Solution, Start

_USABLE_GAP = 0.5
_NOTHING_TO_SOLVE = Certificate(0.0, 0.0, 0.0, 0.0, True, True, 0, 0, 0)
_UNCERTIFIED = Certificate(np.inf, -np.inf, 1.0, np.inf, False, False, 0, 0, 0)


def solve(problem: DualProblem, run: Run, start: Start | None = None) -> tuple[Solution, Start]:
    """The solution, and the same as a start for a solve that follows."""
    if not problem.total and not (problem.lower.any() and problem.upper.any()):
        # Only 0 is feasible. A class with no weight loses to any other.
        return _answer(
            problem, np.zeros(len(problem)), float(np.sign(problem.targets.sum())), _NOTHING_TO_SOLVE
        )
    unit, scaled = problem.unit, problem.in_margin_units()
    earlier = lay_over(scaled, start, unit, run.engine.rows.height) if start else None
    if small_fold.suits(problem, run) and (
        swept := small_fold.sweep_whole(scaled, earlier.beta if earlier else None, run)
    ):
        return _answer(problem, *swept, _UNCERTIFIED)
    if earlier is None:
        level = _solve_by_samples(scaled, run)
    elif not (level := warm_level(scaled, earlier, run)).is_solved_already():
        level.solve()
    if run.certifies and not level.converged:
        level.certify(level.fixed_bias)
    products = level.residuals.products(level.beta).scaled(unit)
    return _answer(problem, level.beta, level.optimality.bias, _certificate(level, unit), products)


def _answer(
    problem: DualProblem,
    beta: Floats,
    bias: float,
    certificate: Certificate,
    products: Products | None = None,
) -> tuple[Solution, Start]:
    """From margin units, and with the two copies of a row as one."""
    rows, beta = (problem.rows[::2], beta[::2] + beta[1::2]) if problem.tube else (problem.rows, beta)
    parts = rows[beta != 0], problem.unit * beta[beta != 0], problem.unit * bias + problem.centre
    return Solution(*parts, certificate), Start(*parts, products=products)


def _solve_by_samples(problem: DualProblem, run: Run) -> Level:
    stages = [] if run.pre_extraction == "none" else list(samples(problem, run.seed, run.engine.row_work))
    done: tuple[Indices, Level] | None = None
    for chosen, part in [*stages, (np.arange(len(problem)), problem)]:
        guess = guess_from(done[1], np.searchsorted(chosen, done[0]), part) if done else cold_guess(part)
        level = Level(part, guess, run, is_final=part is problem)
        level.solve()
        if run.monitor.stopped():
            if not done or relative_gap(level.dual, level.optimality.gap) < _USABLE_GAP:
                done = chosen, level
            break
        done = chosen, level
    assert done is not None
    chosen, level = done
    return level if level.is_final else _promote(level, chosen, problem)


def _promote(sample: Level, chosen: Indices, problem: DualProblem) -> Level:
    """Offer a sample's model as the answer. Shrinking it into the bounds changes none of its labels."""
    shrink = min(1.0, float((problem.ranges[chosen] / sample.problem.ranges).min()))
    beta = np.zeros(len(problem))
    beta[chosen] = shrink * sample.beta
    np.clip(beta, problem.lower, problem.upper, out=beta)
    restore_sum(beta, problem.targets, problem.lower, problem.upper, problem.total)
    level = Level(problem, Guess(beta, problem.targets.copy(), 0, 0), sample.run, is_final=True)
    level.fixed_bias = shrink * sample.optimality.bias
    level.optimality = level.optimality._replace(bias=level.fixed_bias)
    return level


def _certificate(level: Level, unit: float) -> Certificate:
    problem, run, beta, optimality = level.problem, level.run, level.beta, level.optimality
    gradient = level.residuals.gradient
    if problem.huber:  # the certificate speaks of the true hinge, whatever was solved
        gradient = gradient + problem.smoothing * beta
        optimality = assess(beta, gradient, problem.lower, problem.upper, optimality.bias)
    # Where a row's two copies cancel, the model holds only their sum, which is nearer the optimum.
    cancelled = 2 * problem.tube * float(np.minimum(beta[::2], -beta[1::2]).sum()) if problem.tube else 0.0
    dual, gap = (
        float(beta @ (problem.targets + gradient)) / 2 + cancelled,
        max(optimality.gap - cancelled, 0.0),
    )
    return Certificate(
        primal=(dual + gap) * unit**2,
        dual=dual * unit**2,
        gap=relative_gap(dual, gap, problem.floor),
        violation=level.optimality.violation,
        converged=level.converged,
        proved=level.converged and run.certifies and run.engine.definite,
        newton_steps=run.newton_steps,
        pair_steps=run.pair_steps,
        kernel_evaluations=run.meter.evaluations,
    )
