"""One against one: a binary problem for each pair of classes, and a vote."""

from collections.abc import Callable
from itertools import combinations
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.duplicates import Merged
from pnpe_core.jit import compiled
from pnpe_core.kernels.engine import Meter
from pnpe_core.solver.certificate import Certificate
from pnpe_core.solver.problem import Problem
from pnpe_core.solver.run import Run, Workspace
from pnpe_core.solver.solve import Solution, solve
from pnpe_core.threads import for_each

_NOTHING_TO_SOLVE = Certificate(0.0, 0.0, 0.0, 0.0, True, True, 0, 0, 0)
_LEAST_WORKSPACE = 16 << 20
_LEAST_WORK_FOR_THREADS = 2e7  # in a pair: below it the interpreter's lock makes threads a loss


class Model(NamedTuple):
    """In scikit-learn's layout. A pair's score is positive for its first class."""

    support: Indices
    counts: Indices
    coefficients: Floats
    intercepts: Floats
    certificate: Certificate


def fit_pairs(
    labels: Indices,
    classes: int,
    merged: Merged,
    huber: float,
    new_run: Callable[[Workspace, Meter, int], Run],
    threads: int,
    budget_bytes: float,
    row_work: float,
) -> Model:
    by_class = np.argsort(labels.astype(np.min_scalar_type(classes)), kind="stable")
    by_class = by_class[merged.own[by_class] > 0]
    members = np.split(by_class, np.cumsum(np.bincount(labels[by_class], minlength=classes))[:-1])
    leaders = [rows[merged.first[rows] == rows] for rows in members]
    ranks = np.zeros(len(labels), np.int64)  # of the row that stands for this one, among its class's leaders
    for rows in leaders:
        ranks[rows] = np.arange(len(rows))
    ranks = ranks[merged.first]
    pairs = list(combinations(range(classes), 2))
    sizes = np.array([len(leaders[first]) + len(leaders[second]) for first, second in pairs], float)
    lanes = _lane_count(sizes, row_work, threads, budget_bytes)
    workspaces: SimpleQueue[Workspace] = SimpleQueue()
    for _ in range(lanes):
        workspaces.put(Workspace(budget_bytes / lanes))
    results: dict[int, _PairResult] = {}

    def fit_pair(number: int) -> None:
        pair, workspace = pairs[number], workspaces.get()
        try:
            run = new_run(workspace, Meter(threads // lanes), number)
            solution = _solve_pair(leaders[pair[0]], leaders[pair[1]], merged.bounds, huber, run)
        finally:
            workspaces.put(workspace)
        parts = np.split(solution.beta, [len(leaders[pair[0]])])
        shares = [
            _share_out(part, ranks, members[label], merged, bool(huber))
            for part, label in zip(parts, pair, strict=True)
        ]
        results[number] = _PairResult(shares, solution.bias, solution.certificate)

    for_each(fit_pair, np.argsort(-sizes, kind="stable").tolist(), lanes)
    return _assemble(labels, by_class, classes, pairs, [results[number] for number in range(len(pairs))])


class _PairResult(NamedTuple):
    shares: list[tuple[Indices, Floats]]  # for each of the two classes, its support rows and their alphas
    bias: float
    certificate: Certificate


def _lane_count(sizes: Floats, row_work: float, threads: int, budget_bytes: float) -> int:
    """How many pairs to solve at once. The threads that are left over work inside the pairs."""
    work = sizes**2 * row_work
    if work.mean() < _LEAST_WORK_FOR_THREADS:
        return 1
    most = min(threads, work.sum() / work.max() / 2, budget_bytes / _LEAST_WORKSPACE)
    return max(int(most), 1)


def _solve_pair(first: Indices, second: Indices, bounds: Floats, huber: float, run: Run) -> Solution:
    rows = np.concatenate([first, second])
    if not len(first) or not len(second):  # a class with no weight loses to any other
        return Solution(np.zeros(len(rows)), float(np.sign(len(first) - len(second))), _NOTHING_TO_SOLVE)
    targets = np.ones(len(rows))
    targets[len(first) :] = -1
    signed = targets * bounds[rows]
    return solve(Problem(rows, targets, np.minimum(signed, 0.0), np.maximum(signed, 0.0), huber=huber), run)


def _share_out(
    beta: Floats, ranks: Indices, members: Indices, merged: Merged, evenly: bool
) -> tuple[Indices, Floats]:
    alphas = np.abs(beta)
    if len(members) > len(beta):
        places = ranks[members]
        active = alphas[places] > 0
        members = members[active]
        alphas = merged.share_out(members, alphas[places[active]], evenly)
    kept = alphas > 0
    return members[kept], alphas[kept]


def _assemble(
    labels: Indices, by_class: Indices, classes: int, pairs: list[tuple[int, int]], results: list[_PairResult]
) -> Model:
    is_support = np.zeros(len(labels), bool)
    for result in results:
        for rows, _ in result.shares:
            is_support[rows] = True
    support = by_class[is_support[by_class]]
    places = np.empty(len(labels), np.int64)
    places[support] = np.arange(len(support))
    coefficients = np.zeros((classes - 1, len(support)))
    for (first, second), result in zip(pairs, results, strict=True):
        (first_rows, first_alphas), (second_rows, second_alphas) = result.shares
        coefficients[second - 1, places[first_rows]] = first_alphas
        coefficients[first, places[second_rows]] = -second_alphas
    return Model(
        support,
        np.bincount(labels[support], minlength=classes),
        coefficients,
        np.array([result.bias for result in results]),
        Certificate.of_all([result.certificate for result in results]),
    )


@compiled
def class_scores(pair_scores: Floats, classes: int) -> Floats:
    """Each class's votes, plus its summed scores squeezed into (-1/3, 1/3) so that they only break ties."""
    scores, sums = np.zeros((len(pair_scores), classes)), np.empty(classes)
    for row in range(len(pair_scores)):
        sums[:], pair = 0.0, 0
        for first in range(classes):
            for second in range(first + 1, classes):
                score = pair_scores[row, pair]
                scores[row, first] += score >= 0
                scores[row, second] += score < 0
                sums[first] += score
                sums[second] -= score
                pair += 1
        for label in range(classes):
            scores[row, label] += sums[label] / (3 * (abs(sums[label]) + 1))
    return scores
