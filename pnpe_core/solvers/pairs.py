"""Runs the small solver over many pairs of classes, with no Python between them.

The classes are cut into *groups* of a few hundred rows. A thread takes two groups, computes the kernel
between them, and solves all their pairs. Each group's own block is computed once and shared. So every kernel
value is computed once, as in a whole matrix, though none is held. A pair's calibration folds reuse its block.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import TINY, Floats, Indices
from pnpe_core.jit import compiled, subroutine
from pnpe_core.probabilities import CERTAIN, fit_sigmoid
from pnpe_core.simd import aligned, lane_count
from pnpe_core.solvers import small
from pnpe_core.solvers.blocks import BlockSource
from pnpe_core.solvers.interface import SolverContext
from pnpe_core.solvers.optimality import FOLD_TOLERANCE, measure
from pnpe_core.solvers.pair_solutions import ClassRows, PairSolutions, PairStarts
from pnpe_core.solvers.small import Scratch, SmallProblem, StoppingRule, scratch_for, solve_small
from pnpe_core.solvers.solution import Start
from pnpe_core.threads import for_each

_GROUP_ROWS = 512  # packing the rows is then a small part of a block's cost
_LEAST_GROUP_ROWS = 192  # with fewer, a thread gains less than the Python around its block costs
_GROUP_CLASSES = 48  # so that a stop is heard within some tens of milliseconds
_MOSTLY_BOUNDED, _NEARLY = 0.45, 0.9  # as in a warm start of the active-set solver
_FOLD_GAP, _FOLD_VIOLATION, _FOLD_SUFFICIENT = FOLD_TOLERANCE


class Calibration(NamedTuple):
    """For each of the classes' rows, and for each pair."""

    folds: Indices  # -1 for a row that keeps its score from training
    frequencies: Floats
    sigmoids: Floats


class _Outputs(NamedTuple):
    coefficients: Floats
    biases: Floats
    records: np.ndarray
    is_solved: np.ndarray


def solve_small_pairs(
    solutions: PairSolutions,
    context: SolverContext,
    starts: Sequence[Start] | None,
    calibration: Calibration | None,
) -> None:
    """Solve the pairs that suit, until the monitor says to stop."""
    most = small.most_rows(context, context.resources.threads)
    counts = np.diff(solutions.classes.edges).astype(float)
    values = np.outer(counts, counts) + np.add.outer(counts**2, counts**2) / (len(counts) - 1)
    is_wanted = (values <= small.MOST_VALUES) & (np.add.outer(counts, counts) <= most)
    is_wanted.flat[:: len(counts) + 1], stretch = False, 1.0
    if not is_wanted.any():
        return
    if isinstance(starts, PairStarts):
        solutions.lay(starts, context.engine.rows.height)
        stretch = float(starts.stretch)
    run_pairs(solutions, context, is_wanted, StoppingRule.of(context), stretch, calibration)


def run_pairs(
    solutions: PairSolutions,
    context: SolverContext,
    is_wanted: np.ndarray,
    rule: StoppingRule,
    stretch: float,
    calibration: Calibration | None,
    heeds_stop: bool = True,
) -> None:
    """`is_wanted` is a matrix of classes by classes."""
    classes, (threads, monitor) = solutions.classes, (context.resources.threads, context.resources.monitor)
    is_wanted = is_wanted & np.less.outer(labels := np.arange(solutions.count), labels)
    cuts = _groups(classes.edges, min(_GROUP_ROWS, max(small.most_rows(context, threads) // 2, 1)), threads)
    is_needed = np.logical_or.reduceat(np.logical_or.reduceat(is_wanted, cuts[:-1]), cuts[:-1], axis=1)
    tasks = np.argwhere(is_needed).tolist()
    if not tasks:
        return
    lanes = min(threads, len(tasks))
    rows = [classes.rows[classes.edges[begin] : classes.edges[end]] for begin, end in pairwise(cuts)]
    outputs = _Outputs(solutions.coefficients, solutions.biases, solutions.records, solutions.is_solved)
    is_proof, done = (
        bool(context.settings.certifies and context.engine.definite),
        np.zeros(len(rows), np.int64),
    )

    def block(one: int, other: int) -> Floats:
        keeps = one == other or not context.settings.certifies  # a search comes back at the next C
        return small.kernel_block(context, rows[one], rows[other], threads // lanes, keeps)

    def share(group: int) -> None:
        if not (heeds_stop and monitor.stopped()) and cache.has_room:
            block(group, group)

    def solve_between(groups: list[int]) -> None:
        if heeds_stop and monitor.stopped():
            return
        one, other = groups
        first = block(one, one)
        second, cross = (first, first) if one == other else (block(other, other), block(one, other))
        ranges = cuts[one], cuts[one + 1], cuts[other], cuts[other + 1]
        count, dual, gap, beta = _solve_pairs(
            first, second, cross, ranges, classes, is_wanted, rule, is_proof, stretch, calibration, outputs
        )
        done[other] += count
        monitor.report("newton", int(done.sum()) - 1, dual, gap, beta)

    cache = context.resources.memory.cache_for(context.engine)  # before the threads ask for it
    if len(tasks) > 1:
        for_each(share, np.flatnonzero(is_needed.any(axis=0) | is_needed.any(axis=1)).tolist(), lanes)
    for_each(solve_between, tasks, lanes)


def _groups(edges: Indices, most_rows: int, threads: int) -> list[int]:
    """The first class of each group, and then the count of classes."""
    most_rows = min(most_rows, max(int(edges[-1]) // (2 * threads), _LEAST_GROUP_ROWS))
    cuts, ends = [0], edges.tolist()
    for label in range(1, len(ends) - 1):
        if ends[label + 1] - ends[cuts[-1]] > most_rows or label - cuts[-1] >= _GROUP_CLASSES:
            cuts.append(label)
    return [*cuts, len(ends) - 1]


@compiled
def _solve_pairs(
    first: Floats,
    second: Floats,
    cross: Floats,
    ranges: tuple[int, int, int, int],
    classes: ClassRows,
    is_wanted: np.ndarray,
    rule: StoppingRule,
    is_proof: bool,
    stretch: float,
    calibration: Calibration | None,
    outputs: _Outputs,
) -> tuple[int, float, float, Floats]:
    """Return how many pairs there were, and the dual, gap and coefficients of the last."""
    edges, count, lanes = classes.edges, len(classes.edges) - 1, lane_count(first)
    most = len(first) + (len(second) if ranges[0] != ranges[2] else 0)
    space = aligned(np.empty((most + 1) * (most + lanes) + lanes, first.dtype))
    vectors, places, flags = np.empty((12, most)), np.empty(most, np.int64), np.empty(most, np.bool_)
    scratch = scratch_for(first, most)
    done, dual, gap, beta = 0, 0.0, 0.0, vectors[4][:0]
    for a in range(ranges[0], ranges[1]):
        for b in range(ranges[2], ranges[3]):
            if not is_wanted[a, b]:
                continue
            number, split = a * (2 * count - a - 1) // 2 + b - a - 1, edges[a + 1] - edges[a]
            size, done = split + edges[b + 1] - edges[b], done + 1
            record = outputs.records[number]
            if split == 0 or split == size:  # only 0 is feasible, and a class with no weight loses
                outputs.biases[number] = 1.0 if split else -1.0 if size else 0.0
                record["converged"] = record["proved"] = outputs.is_solved[number] = True
                if calibration is not None:
                    calibration.sigmoids[number, 0], calibration.sigmoids[number, 1] = CERTAIN
                continue
            targets, lower, upper = vectors[0][:size], vectors[1][:size], vectors[2][:size]
            smoothing, beta, gradient = vectors[3][:size], vectors[4][:size], vectors[5][:size]
            for i in range(size):
                place = places[i] = edges[a] + i if i < split else edges[b] + i - split
                targets[i], bound = 1.0 if i < split else -1.0, classes.bounds[place]
                lower[i], upper[i] = (0.0, bound) if i < split else (-bound, 0.0)
                smoothing[i], flags[i] = classes.huber / bound, False
                beta[i] = outputs.coefficients[b - 1 if i < split else a, place]
            problem, width = SmallProblem(targets, lower, upper, smoothing), -(-size // lanes) * lanes
            block = space[: size * width].reshape(size, width)
            source = BlockSource(
                first,
                second,
                cross,
                edges[a] - edges[ranges[0]],
                edges[b] - edges[ranges[2]],
                split,
                flags[:size],
            )
            _make_feasible(beta, lower, upper, stretch)
            is_solved, dual, gap, violation, bias, _, smo_steps, newton_steps = solve_small(
                block, source, problem, rule, beta, gradient, scratch
            )
            if classes.huber:  # the certificate speaks of the true hinge, whatever was solved
                for i in range(size):
                    gradient[i] += smoothing[i] * beta[i]
                    dual += smoothing[i] * beta[i] * beta[i] / 2
                gap = measure(beta, gradient, lower, upper, bias, scratch.work)[0]
            for i in range(size):
                outputs.coefficients[b - 1 if i < split else a, places[i]] = beta[i]
            record["primal"], record["dual"], record["violation"] = dual + gap, dual, violation
            record["gap"] = gap / max(abs(dual), abs(dual + gap), TINY)
            record["converged"], record["proved"] = is_solved, is_solved and is_proof
            record["newton_steps"], record["pair_steps"] = newton_steps, smo_steps
            # The classes' own blocks are shared among their pairs.
            record["kernel_evaluations"] = split * (size - split) + (
                split * split + (size - split) * (size - split)
            ) // (count - 1)
            if calibration is not None:
                is_solved &= _calibrate(
                    block,
                    source,
                    problem,
                    rule,
                    beta,
                    gradient,
                    bias,
                    places,
                    calibration,
                    number,
                    is_solved,
                    scratch,
                    vectors[6:],
                )
            outputs.biases[number], outputs.is_solved[number] = bias, is_solved
    return done, dual, gap, beta


@subroutine
def _make_feasible(beta: Floats, lower: Floats, upper: Floats, stretch: float) -> None:
    """Stretch a mostly bounded start to the new bounds, and trim the heavier side to meet the sum."""
    count, bounded, total = 0, 0, 0.0
    for i in range(len(beta)):
        count += beta[i] != 0
        bounded += beta[i] != 0 and abs(beta[i]) * stretch >= _NEARLY * (upper[i] - lower[i])
    factor = stretch if bounded > _MOSTLY_BOUNDED * count else 1.0
    for i in range(len(beta) if count else 0):
        beta[i] = min(max(beta[i] * factor, lower[i]), upper[i])
        total += beta[i]
    for sweep in range(2):  # free rows first, so that bounded ones stay so
        for i in range(len(beta) if total else 0):
            if beta[i] * total > 0 and (sweep or lower[i] < beta[i] < upper[i]):
                taken = beta[i] if abs(beta[i]) <= abs(total) else total
                beta[i], total = beta[i] - taken, total - taken


@subroutine
def _calibrate(
    block: Floats,
    source: BlockSource,
    problem: SmallProblem,
    rule: StoppingRule,
    solution: Floats,
    solved_gradient: Floats,
    bias: float,
    places: Indices,
    calibration: Calibration,
    number: int,
    tries_folds: bool,
    scratch: Scratch,
    work: Floats,
) -> bool:
    """Fit the pair's sigmoid, each fold starting from the solution. Return whether every fold was solved."""
    size, folds = len(solution), 0
    lower, upper, beta = work[0][:size], work[1][:size], work[2][:size]
    gradient, scores, frequencies = work[3][:size], work[4][:size], work[5][:size]
    for i in range(size):
        scores[i], frequencies[i] = (
            problem.targets[i] - solved_gradient[i] + bias,
            calibration.frequencies[places[i]],
        )
        folds = max(folds, calibration.folds[places[i]] + 1)
    part, is_solved = SmallProblem(problem.targets, lower, upper, problem.smoothing), True
    rough = StoppingRule(
        _FOLD_GAP, _FOLD_VIOLATION, _FOLD_SUFFICIENT, rule.floor, 0.0, rule.steps_a_row, rule.spare_steps
    )
    for fold in range(folds if tries_folds else 0):
        for i in range(size):
            kept = calibration.folds[places[i]] != fold
            lower[i], upper[i], beta[i] = kept * problem.lower[i], kept * problem.upper[i], kept * solution[i]
        _make_feasible(beta, lower, upper, 1.0)
        result = solve_small(block, source, part, rough, beta, gradient, scratch)
        is_solved &= result[0]
        for i in range(size):
            if calibration.folds[places[i]] == fold:
                scores[i] = problem.targets[i] - gradient[i] + result[4]
    calibration.sigmoids[number, 0], calibration.sigmoids[number, 1] = fit_sigmoid(
        scores, problem.targets, frequencies
    )
    return is_solved
