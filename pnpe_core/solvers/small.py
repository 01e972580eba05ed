"""A problem whose whole kernel block is at hand, solved in one compiled loop.

Choosing subproblems for a few hundred rows would cost far more than solving them. SMO steps sort the rows
into the sets, and between their batches an inexact Newton step moves all the free rows at once. The loop has
no factor, so it gives up on a stiff problem, which then goes to the active-set solver.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numba.extending import register_jitable

from pnpe_core.arrays import FLOAT64_ROUNDING, TINY, Floats, Indices, Precision
from pnpe_core.certificate import violation_bound
from pnpe_core.jit import compiled, subroutine
from pnpe_core.simd import aligned, lane_count
from pnpe_core.solvers.active_set.warm_start import lay_over
from pnpe_core.solvers.blocks import BlockSource, add_lines, gather
from pnpe_core.solvers.interface import Solver, SolverContext
from pnpe_core.solvers.optimality import FOLD_TOLERANCE, Optimality, certificate_of, measure
from pnpe_core.solvers.problem import DualProblem, restore_sum
from pnpe_core.solvers.smo import take_steps
from pnpe_core.solvers.solution import Solution, Start

MOST_VALUES = 1.2e6  # of the kernel, for one problem: more cost as much as the active-set solver's overhead
_MOST_ROWS = 3000  # beyond it, SMO steps over all the rows lose to those over the rows near the margin
_BLOCKS_A_THREAD = 3  # the problem's own, and those that it is gathered from
_STEPS_A_ROW, _SPARE_STEPS = 12, 2000  # about what the active-set solver would cost
_HOPELESS = 300  # an excess that, after a third of the steps, the rest will not remove
_LEAST_BATCH, _LONG_BATCH = 8, 64  # SMO steps between looks at the gap; a look costs 4 to 16 steps
_ITERATIONS = 4  # of conjugate gradients: as much work as one SMO step for each free row
_SOLVED_RESIDUAL = 1e-28  # squared, in margin units: rounding
_ALL_BUT = 1 - 1e-14  # of the way to a bound


class StoppingRule(NamedTuple):
    gap: float  # relative
    violation: float
    sufficient: float
    floor: float  # as in `DualProblem`
    magnitude: float  # a bound on the kernel's values, if the result is to be certified; else 0
    steps_a_row: int = _STEPS_A_ROW
    spare_steps: int = _SPARE_STEPS

    @classmethod
    def of(cls, context: SolverContext, floor: float = TINY) -> "StoppingRule":
        if not context.settings.certifies:
            return cls(*FOLD_TOLERANCE, floor, 0.0)
        tol, magnitude = float(context.settings.tol), float(context.engine.magnitudes.max()) ** 2
        return cls(tol, float(violation_bound(tol)), 0.0, floor, max(magnitude, TINY))


class SmallProblem(NamedTuple):
    """A row whose bounds are both 0 takes no part, but its gradient is kept: that is how a fold is scored."""

    targets: Floats
    lower: Floats
    upper: Floats
    smoothing: Floats


class Scratch(NamedTuple):
    space: Floats  # for SMO steps
    chosen: Indices
    work: Floats  # two lines


Result: TypeAlias = tuple[bool, float, float, float, float, int, int, int]


def precision_for(context: SolverContext) -> Precision:
    """In float64 the solve's own products are the certificate's."""
    return np.float64 if context.settings.certifies else context.engine.fastest_precision


def most_rows(context: SolverContext, lanes: int = 1) -> int:
    """Of a problem, with `lanes` of them in memory at once. It is 0 if the caller wants no SMO steps."""
    fitting = context.resources.memory.capacity(precision_for(context)) / (_BLOCKS_A_THREAD * lanes) ** 0.5
    return min(int(fitting), _MOST_ROWS) if context.settings.pre_extraction == "full" else 0


def kernel_block(
    context: SolverContext, lines: Indices, across: Indices, threads: int, keeps: bool
) -> Floats:
    """K[lines, across], from the memory's cache if it is there. `keeps` puts it there, if there is room."""
    cache, precision = context.resources.memory.cache_for(context.engine), precision_for(context)
    if (block := cache.get(key := (lines.tobytes(), across.tobytes(), precision.__name__))) is None:
        meter = context.meter()
        meter.threads = threads
        block = context.engine.matrix(lines, across, precision, meter)
        if keeps:
            cache.offer(key, block)
    return block


class SmallSolver(Solver):
    def suits(self, problem: DualProblem, context: SolverContext) -> bool:
        is_small = len(problem) ** 2 <= MOST_VALUES and len(problem) <= most_rows(context)
        return is_small and not context.resources.monitor.stopped()

    def solve(self, problem: DualProblem, context: SolverContext, start: Start | None) -> Solution | None:
        scaled, size, precision = problem.in_margin_units(), len(problem), precision_for(context)
        earlier = lay_over(scaled, start, problem.unit, context.engine.rows.height) if start else None
        beta = np.zeros(size) if earlier is None else np.clip(earlier.beta, scaled.lower, scaled.upper)
        if earlier or scaled.total:
            restore_sum(beta, scaled.targets, scaled.lower, scaled.upper, scaled.total)
        will_return = not context.settings.certifies and not context.stage  # a search, at the next C
        whole = kernel_block(context, scaled.rows, scaled.rows, context.resources.threads, will_return)
        source, gradient = BlockSource(whole, whole, whole, 0, 0, size, np.zeros(size, bool)), np.empty(size)
        is_solved, dual, gap, violation, bias, free, smo_steps, newton_steps = _solve_small(
            context.resources.memory.block(size, precision),
            source,
            SmallProblem(scaled.targets, scaled.lower, scaled.upper, scaled.smoothing),
            StoppingRule.of(context, scaled.floor),
            beta,
            gradient,
        )
        if not is_solved:
            return None
        optimality = Optimality(gap, violation, bias, free)
        is_proof = context.settings.certifies and context.engine.definite
        context.resources.monitor.report(
            context.stage or "newton", context.number, dual, optimality.gap, beta
        )
        work = newton_steps, smo_steps, size**2
        certificate = certificate_of(scaled, problem.unit, beta, gradient, optimality, True, is_proof, work)
        return Solution.of(problem, beta, optimality.bias, certificate)


@compiled
def _solve_small(
    block: Floats,
    source: BlockSource,
    problem: SmallProblem,
    rule: StoppingRule,
    beta: Floats,
    gradient: Floats,
) -> Result:
    return solve_small(block, source, problem, rule, beta, gradient, scratch_for(block, len(beta)))


@register_jitable
def scratch_for(like: Floats, rows: int) -> Scratch:
    space = aligned(np.empty(4 * (rows + lane_count(like)) + 16, like.dtype))
    return Scratch(space, np.empty(rows, np.int64), np.empty((2, rows)))


@subroutine
def solve_small(
    block: Floats,
    source: BlockSource,
    problem: SmallProblem,
    rule: StoppingRule,
    beta: Floats,
    gradient: Floats,
    scratch: Scratch,
) -> Result:
    """Improve the feasible `beta`, and leave its gradient, which is computed afresh if it is to be certified.

    Return whether the rule was met, the dual, the fields of an `Optimality`, and the SMO and Newton steps.
    """
    size, (targets, lower, upper, smoothing) = len(beta), problem
    space, chosen, work = scratch
    budget, certifies = rule.steps_a_row * size + rule.spare_steps, rule.magnitude > 0
    smo_steps, newton_steps, is_stalled, is_due = 0, 0, False, True
    while True:
        if is_due:
            _refresh(block, source, problem, beta, gradient, chosen, work)
        gap, violation, bias, free = measure(beta, gradient, lower, upper, np.nan, work)
        dual, squares, ranges = 0.0, 0.0, 0.0
        for i in range(size):
            dual += beta[i] * (targets[i] + gradient[i]) / 2
            squares, ranges = squares + beta[i] * beta[i], ranges + upper[i] - lower[i]
        # How much another float64 evaluation of the gap could differ from ours.
        rounding = 2 * FLOAT64_ROUNDING * rule.magnitude * np.sqrt(squares) * ranges
        excess = max((gap + rounding) / (rule.gap * max(abs(dual), rule.floor)), violation / rule.violation)
        is_met = excess <= 1 or (rule.sufficient > 0 and violation <= rule.sufficient)
        is_met = is_met and (newton_steps > 0 or not certifies)
        is_spent = is_stalled or smo_steps >= budget or (3 * smo_steps > budget and excess > _HOPELESS)
        if is_met or is_spent:
            if is_due or not certifies:
                return is_met, dual, gap, violation, bias, free, smo_steps, newton_steps
            is_due = True
            continue
        batch = max(_LEAST_BATCH, min(size // 2, _LONG_BATCH), free, smo_steps // 4)
        taken = take_steps(block, space, source, beta, gradient, lower, upper, smoothing, bias, batch, None)
        _newton_step(block, problem, beta, gradient, chosen, work)
        smo_steps, newton_steps, is_stalled, is_due = (
            smo_steps + taken,
            newton_steps + 1,
            taken < batch,
            False,
        )


@subroutine
def _refresh(
    block: Floats,
    source: BlockSource,
    problem: SmallProblem,
    beta: Floats,
    gradient: Floats,
    chosen: Indices,
    work: Floats,
) -> None:
    count, weights = 0, work[0]
    for i in range(len(beta)):
        gradient[i] = problem.targets[i] - problem.smoothing[i] * beta[i]
        if beta[i] != 0:
            if not source.is_gathered[i]:
                gather(source, i, block)
            chosen[count], weights[count] = i, -beta[i]
            count += 1
    add_lines(block, chosen[:count], weights, gradient, np.int64(0), len(beta))  # type: ignore[arg-type]


@subroutine
def _newton_step(
    block: Floats, problem: SmallProblem, beta: Floats, gradient: Floats, chosen: Indices, work: Floats
) -> None:
    """Conjugate gradients on (K_UU + D) step + shift = gradient with sum(step) = 0, until a bound is met."""
    lower, upper, direction, image = problem.lower, problem.upper, work[0], work[1]
    count, previous = 0, np.inf
    for i in range(len(beta)):
        # A free row at 0, as regression with no tube has, may have no line yet.
        if lower[i] < beta[i] < upper[i] and beta[i] != 0:
            chosen[count], direction[count] = i, 0.0
            count += 1
    free = chosen[:count]
    for _ in range(min(_ITERATIONS, count - 1)):
        mean, squares, drift = 0.0, 0.0, 0.0
        for i in free:
            mean += gradient[i] / count
        for i in free:
            squares += (gradient[i] - mean) * (gradient[i] - mean)
        if squares <= _SOLVED_RESIDUAL:
            return
        for p in range(count):
            direction[p] = gradient[free[p]] - mean + squares / previous * direction[p]
            drift += direction[p] / count
        for i in range(len(beta)):
            image[i] = 0.0
        for p in range(count):
            direction[p] -= drift  # a long step would magnify the rounding of the sum
            image[free[p]] = problem.smoothing[free[p]] * direction[p]
        add_lines(block, free, direction, image, np.int64(0), len(beta))  # type: ignore[arg-type]
        slope, curvature, longest = 0.0, 0.0, np.inf
        for p in range(count):
            i = free[p]
            slope, curvature = (
                slope + direction[p] * (gradient[i] - mean),
                curvature + direction[p] * image[i],
            )
            if direction[p] != 0:
                longest = min(
                    longest, ((upper[i] if direction[p] > 0 else lower[i]) - beta[i]) / direction[p]
                )
        if not (curvature > 0 and slope > 0):
            return
        length, previous = min(slope / curvature, longest), squares
        for p in range(count):
            i, move = free[p], length * direction[p]
            bound = upper[i] if move > 0 else lower[i]
            beta[i] = bound if abs(move) >= _ALL_BUT * abs(bound - beta[i]) else beta[i] + move
        for i in range(len(beta)):
            gradient[i] -= length * image[i]
        if length == longest:
            return
