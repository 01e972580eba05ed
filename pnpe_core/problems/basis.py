"""What `max_vectors` changes in a formulation: one basis for all its problems, and a model over it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.certificate import Certificate
from pnpe_core.feedback import InputError, warn
from pnpe_core.model import KernelModel
from pnpe_core.problems.formulation import Formulation
from pnpe_core.problems.nu import NuOneVsOne, NuTube
from pnpe_core.solvers.basis.samples import Samples
from pnpe_core.solvers.basis.selection import Goal, choose_basis, factor_basis
from pnpe_core.solvers.interface import Basis, SolverContext
from pnpe_core.solvers.solution import Solution, Start

_BYTES_A_SQUARE = 64  # times the basis's size squared: the selection's matrices, and later Newton's
_LEAST_SIZE = 128  # its matrices are then no larger than a tile, which any fit needs
_ROWS_A_VECTOR, _LEAST_ROWS, _MOST_SCORES = 64, 20_000, 1 << 21  # of the sample that chooses the basis
_WIDTH = 2.0  # in margin units, of the parabola that stands in for the hinge
_WILD_SHARE = 0.005  # of the targets at each end, which are clipped so that they do not choose the basis
_LEAST_KEPT, _MOST_GROWTH = 0.95, 1.25  # of its vectors, and of the rows, for an earlier basis to serve


def needs_basis(formulation: Formulation) -> bool:
    most = formulation.settings.max_vectors
    return most is not None and most < int(np.count_nonzero(formulation.merged.own))


def memory_of_a_problem(basis: Basis | None) -> float:
    return _BYTES_A_SQUARE / 2 * len(basis.rows) ** 2 if basis else 0


def basis_for(
    formulation: Formulation, context: SolverContext, earlier: KernelModel | None, places: Indices | None
) -> tuple[Basis, Sequence[Start] | None]:
    """And a start for each problem, if the earlier model's basis is kept. `places` has its vectors' rows."""
    if isinstance(formulation, NuOneVsOne | NuTube):
        raise InputError("NuSVC and NuSVR do not take a max_vectors below the rows. Use SVC or SVR with it.")
    required = _one_of_each_class(formulation)
    size = _affordable_size(formulation, context, len(required))
    if earlier is not None and places is not None:
        kept = _kept_rows(formulation, earlier, places, required, size)
        if kept is not None:
            basis = factor_basis(context, kept)
            # The coefficients cancel each other, so they mean nothing with a vector gone or another kernel.
            if earlier.kernel != context.engine.kernel or (places < 0).any():
                return basis, None
            pairs = zip(earlier.coefficients, earlier.intercepts, strict=True)
            return basis, [Start(places, beta, bias) for beta, bias in pairs]
    if len(formulation.leaders) <= size:
        return factor_basis(context, formulation.leaders), None
    return choose_basis(context, _goal(formulation, size), size, required, int(formulation.sizes.sum())), None


def assemble(formulation: Formulation, basis: Basis, solutions: list[Solution]) -> KernelModel:
    """Each problem has a line of coefficients. With one problem, that is the usual layout."""
    classes = formulation.rows.classes
    labels = formulation.rows.targets[basis.rows] if classes else np.zeros(len(basis.rows), np.int64)
    order, coefficients = np.lexsort((basis.rows, labels)), np.zeros((len(solutions), len(labels)))
    for line, solution in zip(coefficients, solutions, strict=True):
        if len(solution.rows):  # else one of the pair's classes has no weight
            line[:] = solution.beta[order]
    kind = {"scope": "basis", "objective": "huber" if formulation.huber else "hinge"}
    return formulation.model(
        basis.rows[order],
        np.bincount(labels, minlength=classes),
        coefficients,
        np.array([solution.bias for solution in solutions]),
        Certificate.of_all([replace(solution.certificate, **kind) for solution in solutions]),  # type: ignore[arg-type]
    )


def _one_of_each_class(formulation: Formulation) -> Indices:
    """A class with no vector would pass for one with no weight. Two classes always both have weight."""
    leaders = formulation.leaders
    if formulation.rows.classes <= 2:
        return leaders[:1]
    return leaders[np.unique(formulation.rows.targets[leaders], return_index=True)[1]]


def _affordable_size(formulation: Formulation, context: SolverContext, least: int) -> int:
    asked, budget = int(formulation.settings.max_vectors or 0), context.resources.memory.budget_bytes
    if asked < least:
        raise InputError(f"max_vectors is {asked}, but must be at least the number of classes, {least}.")
    asked, line = (
        min(asked, len(formulation.leaders)),
        16 * len(formulation.sizes),
    )  # twice, as float64
    size = int((math.sqrt(line**2 + 4 * _BYTES_A_SQUARE * budget) - line) / (2 * _BYTES_A_SQUARE))
    if size < least and line * least > max(budget, _BYTES_A_SQUARE * _LEAST_SIZE**2):
        raise InputError(
            "With max_vectors, each pair of classes has a coefficient for every vector, and those of "
            f"{least} classes do not fit in memory_mb. Raise it, or leave max_vectors out."
        )
    if (size := max(size, least, _LEAST_SIZE)) < asked:
        message = f"memory_mb has room for {size} vectors, not for max_vectors={asked}. Raise it for more."
        warn(message, UserWarning, 2)
    return min(size, asked)


def _kept_rows(
    formulation: Formulation, earlier: KernelModel, places: Indices, required: Indices, size: int
) -> Indices | None:
    """The earlier basis, if it was chosen for nearly this kernel and these rows, and is of this size."""
    kernel, rows = formulation.engine.kernel, formulation.rows
    kept = np.intersect1d(places, formulation.leaders)
    is_alike = (
        math.isclose(earlier.kernel.gamma, kernel.gamma, rel_tol=0.1)
        and _LEAST_KEPT * size <= len(kept) <= size
        and len(rows.targets) <= _MOST_GROWTH * (earlier.support.max() + 1)
    )
    has_classes = rows.classes <= 2 or len(np.unique(rows.targets[kept])) == len(required)
    return kept if is_alike and has_classes else None


def _goal(formulation: Formulation, size: int) -> Goal:
    """Each class against the rest, the targets of a regression, or for novelty a score of 1 everywhere."""
    leaders, classes, settings = formulation.leaders, formulation.rows.classes, formulation.settings
    groups = formulation.rows.targets[leaders] if classes else np.zeros(len(leaders), np.int64)
    bounds, lots = (
        formulation.merged.bounds[leaders],
        np.random.default_rng(settings.seed).random(len(leaders)),
    )
    count = max(min(max(_ROWS_A_VECTOR * size, _LEAST_ROWS), _MOST_SCORES // max(classes, 1)), 4 * size)
    chosen, counts = Samples(bounds, groups, lots).draw(count)
    rows, weights = leaders[chosen], bounds[chosen] * counts * math.sqrt(len(chosen) / len(leaders))
    if classes:
        is_own = groups[chosen, None] == np.arange(classes if classes > 2 else 1)
        ranges = np.where(is_own, 1.0, -np.inf), np.where(is_own, np.inf, -1.0)
        return Goal(rows, weights / max(formulation.huber, _WIDTH), *ranges, has_bias=True)
    problem = formulation.problem(0)
    weights /= max(formulation.huber, _WIDTH * problem.unit)
    if problem.total:
        return Goal(rows, weights, np.ones((len(rows), 1)), np.full((len(rows), 1), np.inf), has_bias=False)
    targets: Floats = formulation.rows.targets[rows, None] - problem.centre
    targets = targets.clip(*np.quantile(targets, [_WILD_SHARE, 1 - _WILD_SHARE]))
    return Goal(rows, weights, targets - problem.tube, targets + problem.tube, has_bias=True)
