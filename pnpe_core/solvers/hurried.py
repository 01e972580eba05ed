"""Gives a usable model to the pairs that a stopped fit has not reached, however many they are.

They are solved roughly on a few rows of each class. Their certificates are then taken over all the rows.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from pnpe_core.arrays import TINY, Floats, Indices
from pnpe_core.pair_layout import pair_numbers
from pnpe_core.solvers.interface import SolverContext
from pnpe_core.solvers.pair_solutions import ClassRows, PairSolutions
from pnpe_core.solvers.pairs import Calibration, run_pairs
from pnpe_core.solvers.small import StoppingRule

_LEAST_ROWS, _MOST_ROWS = 2, 200  # of a class
_MOST_SECONDS = 2.0  # to spend, if the time limit leaves more
# On a slow core: for a kernel value's multiply-add, for the array operations on it, and in a pair's solve.
_SECONDS_A_MULTIPLY_ADD, _SECONDS_A_VALUE, _SECONDS_A_BLOCK_VALUE = 1e-10, 1e-8, 2e-8
_CHUNK_VALUES = 1 << 18  # so that the temporaries stay in the cache


def solve_in_a_hurry(
    solutions: PairSolutions, context: SolverContext, calibration: Calibration | None
) -> None:
    classes, is_left, numbers = solutions.classes, ~solutions.is_solved, pair_numbers(solutions.count)
    counts = np.diff(classes.edges)
    taken = np.minimum(counts, _affordable_rows(solutions, context))
    owners, edges = np.repeat(np.arange(len(taken)), taken), np.append(0, np.cumsum(taken))
    places = (
        classes.edges[owners] + (np.arange(len(owners)) - edges[owners]) * counts[owners] // taken[owners]
    )
    sample = PairSolutions(ClassRows(classes.rows[places], edges, classes.bounds[places], classes.huber))
    if calibration is not None:
        calibration = Calibration(
            np.full(len(places), -1), calibration.frequencies[places], calibration.sigmoids
        )
    is_wanted = np.zeros((len(taken), len(taken)), bool)
    is_wanted[np.triu_indices(len(taken), 1)] = is_left
    context = replace(context, settings=replace(context.settings, pre_extraction="full"))
    rule = StoppingRule.of(context)._replace(steps_a_row=3, spare_steps=0)
    run_pairs(sample, context, is_wanted, rule, 1.0, calibration, heeds_stop=False)
    for label, lines in enumerate(is_left[numbers]):
        own = solutions.coefficients[:, classes.span(label)]
        own[lines] = 0.0
        own[np.ix_(lines, places[sample.classes.span(label)] - classes.edges[label])] = sample.coefficients[
            lines, sample.classes.span(label)
        ]
    is_posed = is_left & (sample.records["newton_steps"] > 0)  # the others have a class with no weight
    sample.records["converged"][is_posed] = sample.records["proved"][is_posed] = False
    if context.settings.certifies and len(places) < len(classes.rows):
        _certify(solutions, sample, owners, is_posed, context)
    solutions.biases[is_left], solutions.records[is_left] = sample.biases[is_left], sample.records[is_left]
    solutions.is_solved[:] = True


def _affordable_rows(solutions: PairSolutions, context: SolverContext) -> int:
    """Half of the time goes to the solves, and half to the certificates."""
    resources = context.resources
    seconds = max(min(resources.monitor.seconds_to_finish(), _MOST_SECONDS), 0.0) / 2
    each = _SECONDS_A_VALUE + _SECONDS_A_MULTIPLY_ADD * context.engine.row_work / resources.threads
    to_certify = seconds / (each * len(solutions.classes.rows) * solutions.count)
    to_solve = (
        seconds * resources.threads / (_SECONDS_A_BLOCK_VALUE * np.count_nonzero(~solutions.is_solved))
    ) ** 0.5 / 2
    return int(max(min(to_certify, to_solve, _MOST_ROWS), _LEAST_ROWS))


def _certify(
    solutions: PairSolutions,
    sample: PairSolutions,
    owners: Indices,
    is_posed: np.ndarray,
    context: SolverContext,
) -> None:
    """Extend the sample's certificates to all the rows. The others add nothing to the dual."""
    classes, vectors, count = solutions.classes, sample.classes.rows, solutions.count
    gaps, violations, step = (
        np.zeros(len(is_posed)),
        np.zeros(len(is_posed)),
        _CHUNK_VALUES // len(vectors) + 1,
    )
    for label, numbers in enumerate(pair_numbers(count)):
        if not is_posed[numbers].any():
            continue
        weights = _pair_weights(sample, owners, label)
        targets = np.where(np.arange(count - 1) >= label, 1.0, -1.0)[:, None]
        for start in range(classes.edges[label], classes.edges[label + 1], max(step, 64)):
            span = slice(start, min(start + max(step, 64), classes.edges[label + 1]))
            values = context.engine.matrix(vectors, classes.rows[span], np.float64, context.meter())
            scores = (weights @ values)[:, : span.stop - start] + sample.biases[numbers, None]
            shortfalls, sizes = 1 - targets * scores, np.abs(solutions.coefficients[:, span])
            terms = np.maximum(shortfalls, 0.0) * classes.bounds[span] - shortfalls * sizes
            gaps[numbers] += terms.sum(axis=1)
            violations[numbers] = np.maximum(
                violations[numbers], (np.abs(shortfalls) * (terms > 0)).max(axis=1)
            )
    records, duals, gaps = sample.records, sample.records["dual"][is_posed], gaps[is_posed]
    records["primal"][is_posed], records["violation"][is_posed] = duals + gaps, violations[is_posed]
    records["gap"][is_posed] = gaps / np.maximum(np.maximum(np.abs(duals), np.abs(duals + gaps)), TINY)


def _pair_weights(sample: PairSolutions, owners: Indices, label: int) -> sparse.csr_array:
    """A line for each pair of this class, with the coefficients of both its classes."""
    own, others = np.flatnonzero(owners == label), np.flatnonzero(owners != label)
    lines = np.append(
        np.repeat(np.arange(sample.count - 1), len(own)), owners[others] - (owners[others] > label)
    )
    theirs: Floats = sample.coefficients[label - (owners[others] < label), others]
    entries = (
        np.append(sample.coefficients[:, own], theirs),
        (lines, np.append(np.tile(own, sample.count - 1), others)),
    )
    return sparse.csr_array(entries, shape=(sample.count - 1, len(owners)))
