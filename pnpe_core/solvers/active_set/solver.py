"""The solver's entry: samples, then the whole problem, then the certificate."""

import numpy as np

from pnpe_core.arrays import Indices
from pnpe_core.certificate import Certificate, relative_gap
from pnpe_core.solvers.active_set.level import Guess, Level
from pnpe_core.solvers.active_set.pre_extraction import cold_guess, guess_from, samples
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.active_set.warm_start import lay_over, warm_level
from pnpe_core.solvers.interface import Solver, SolverContext
from pnpe_core.solvers.optimality import assess
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.solution import Solution, Start

_USABLE_GAP = 0.5  # a stopped level that is further from its optimum predicts worse than the sample before it


class ActiveSetSolver(Solver):
    """PN-pe for a problem of any size, kernel and formulation."""

    def solve(self, problem: DualProblem, context: SolverContext, start: Start | None) -> Solution:
        run, unit, scaled = Run(context), problem.unit, problem.in_margin_units()
        earlier = lay_over(scaled, start, unit, run.engine.rows.height) if start else None
        if earlier is None:
            level = _solve_by_samples(scaled, run)
        elif not (level := warm_level(scaled, earlier, run)).is_solved_already():
            level.solve()
        if run.settings.certifies and not level.converged:
            level.certify(level.fixed_bias)
        products = level.residuals.products(level.beta).scaled(unit)
        return Solution.of(problem, level.beta, level.optimality.bias, _certificate(level, unit), products)


def _solve_by_samples(problem: DualProblem, run: Run) -> Level:
    stages = (
        []
        if run.settings.pre_extraction == "none"
        else list(samples(problem, run.settings.seed, run.engine.row_work))
    )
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
        proved=level.converged and run.settings.certifies and run.engine.definite,
        newton_steps=run.counters.newton_steps,
        pair_steps=run.counters.smo_steps,
        kernel_evaluations=run.meter.evaluations,
    )
