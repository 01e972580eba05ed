"""The solver's entry: samples, then the whole problem, then the certificate."""

import time
from dataclasses import replace
from itertools import chain
from typing import TypeAlias

import numpy as np

from pnpe_core.arrays import Indices
from pnpe_core.certificate import relative_gap
from pnpe_core.progress import Monitor
from pnpe_core.solvers.active_set.level import Guess, Level
from pnpe_core.solvers.active_set.pre_extraction import cold_guess, guess_from, samples
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.active_set.warm_start import lay_over, warm_level
from pnpe_core.solvers.interface import Solver, SolverContext
from pnpe_core.solvers.optimality import certificate_of
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.solution import Solution, Start

# A stopped level that is further from its optimum may predict worse than the sample before it: on noisy rows,
# a model that has learned nothing is within a third of it.
_USABLE_GAP = 0.1
_ALWAYS_AFFORDABLE = 0.1  # seconds
_MARGIN = 1.5  # the last level costs more than its check, so beyond this it could not have ended in time
_REFIT_SECONDS = 0.25, 2.0  # to solve a stopped fit's sample again; the first sample needs the least
_SECONDS_A_MULTIPLY_ADD = 1e-10  # in float64 on a slow core, until a product has been timed

_Stage: TypeAlias = tuple[Indices, Level]  # a level, and the places of its rows in the whole problem


class ActiveSetSolver(Solver):
    """PN-pe for a problem of any size, kernel and formulation."""

    def solve(self, problem: DualProblem, context: SolverContext, start: Start | None) -> Solution:
        run, unit, scaled = Run(context), problem.unit, problem.in_margin_units()
        stages: list[_Stage] = []
        with run.interruptible():
            if earlier := lay_over(scaled, start, unit, run.engine.rows.height) if start else None:
                stages.append((np.arange(len(scaled)), level := warm_level(scaled, earlier, run)))
                if not level.is_solved_already():
                    level.solve()
            else:
                _solve_by_samples(scaled, run, run.settings.pre_extraction != "none", stages)
        is_done = stages and stages[-1][1].is_final and (stages[-1][1].converged or not run.monitor.reason)
        level = stages[-1][1] if is_done else _best_affordable(scaled, run, stages)
        if run.settings.certifies and not level.converged:
            level.certify(level.fixed_bias)
        beta, residuals, is_proof = (
            level.beta,
            level.residuals,
            run.settings.certifies and run.engine.definite,
        )
        work = run.counters.newton_steps, run.counters.smo_steps, run.meter.evaluations
        certificate = certificate_of(
            scaled, unit, beta, residuals.gradient, level.optimality, level.converged, is_proof, work
        )
        return Solution.of(
            problem, beta, level.optimality.bias, certificate, residuals.products(beta).scaled(unit)
        )


def _solve_by_samples(problem: DualProblem, run: Run, uses_samples: bool, stages: list[_Stage]) -> None:
    """Add each level to `stages` as it begins."""
    parts = samples(problem, run.settings.seed, run.engine.row_work) if uses_samples else ()
    places = np.empty(len(problem), np.int64)
    for chosen, part in chain(parts, [(np.arange(len(problem)), problem)]):
        places[chosen] = np.arange(len(chosen))
        guess = guess_from(stages[-1][1], places[stages[-1][0]], part) if stages else cold_guess(part)
        stages.append((chosen, level := Level(part, guess, run, is_final=part is problem)))
        level.solve()
        if not level.is_final and _is_last_affordable(problem, run, stages):
            run.monitor.stop("max_seconds")
        if run.monitor.stopped():
            return


def _seconds_to_certify(problem: DualProblem, run: Run, vectors: float, rates: list[float]) -> float:
    """At the best of these measured rates, since a busy machine only ever slows a product down."""
    if not run.settings.certifies or run.engine.kernel.is_linear:
        return 0.0
    return min(rates, default=_SECONDS_A_MULTIPLY_ADD * run.engine.row_work) * len(problem) * vectors


def _is_last_affordable(problem: DualProblem, run: Run, stages: list[_Stage]) -> bool:
    """Whether the time left is better spent on certifying this sample's model than on one that cannot be."""
    if len(stages) < 2 or run.monitor.problems > 1 or len(run.meter.rates) < 2:
        return False
    before, now = (max(int(np.count_nonzero(level.beta)), 1) for _, level in stages[-2:])
    return (
        _seconds_to_certify(problem, run, now * max(now / before, 1.0), run.meter.rates)
        > _MARGIN * run.monitor.seconds_to_finish()
    )


def _best_affordable(problem: DualProblem, run: Run, stages: list[_Stage]) -> Level:
    """After a stop: the latest usable level that there is time to certify, by a pass over all rows."""
    seconds = max(run.monitor.seconds_to_finish(), _ALWAYS_AFFORDABLE)
    for chosen, level in reversed(stages):
        is_first, vectors = level is stages[0][1], np.count_nonzero(level.beta)
        is_usable = vectors > 0 if is_first else relative_gap(level.dual, level.optimality.gap) < _USABLE_GAP
        if is_usable and (
            _seconds_to_certify(problem, run, float(vectors), run.meter.rates[-2:]) <= seconds
            or (is_first and not level.is_final)
        ):
            return level if level.is_final else _promote(level, chosen, problem)
    _solve_by_samples(problem, run, True, stages := [])  # one round of the first sample
    chosen, level = stages[-1]
    return level if level.is_final else _promote(level, chosen, problem)


def _within_true_bounds(sample: Level, part: DualProblem, shrink: float) -> Level:
    """Solve a sample again, without its raised bounds. If time is too short for that, keep it as it is."""
    run, beta = sample.run, np.clip(shrink * sample.beta, part.lower, part.upper)
    restore_sum(beta, sample.errors, part.lower, part.upper, part.total)
    seconds = min(max(run.monitor.seconds_to_finish() / 4, _REFIT_SECONDS[0]), _REFIT_SECONDS[1])
    resources = replace(run.context.resources, monitor=Monitor(None, seconds, time.monotonic()))
    guess = Guess(beta, sample.errors.copy(), int(np.count_nonzero(beta)), sample.optimality.free)
    level = Level(part, guess, Run(replace(run.context, resources=resources)), is_final=False)
    level.solve()
    level.run = run
    return level if relative_gap(level.dual, level.optimality.gap) < _USABLE_GAP else sample


def _promote(sample: Level, chosen: Indices, problem: DualProblem) -> Level:
    """Offer a sample's model as the answer.

    Shrinking it into the bounds changes none of its labels, but would flatten a regression.
    """

    def shrinkage() -> float:
        return min(1.0, float((problem.ranges[chosen] / sample.problem.ranges).min()))

    if sample.run.settings.certifies and not problem.total:
        sample = _within_true_bounds(sample, problem.part(chosen), shrinkage())
    shrink = shrinkage()
    beta = np.zeros(len(problem))
    beta[chosen] = shrink * sample.beta
    np.clip(beta, problem.lower, problem.upper, out=beta)
    restore_sum(beta, problem.targets, problem.lower, problem.upper, problem.total)
    level = Level(problem, Guess(beta, problem.targets.copy(), 0, 0), sample.run, is_final=True)
    level.fixed_bias = shrink * sample.optimality.bias
    level.optimality = level.optimality._replace(bias=level.fixed_bias)
    return level
