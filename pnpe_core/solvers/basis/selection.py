"""Chooses the basis by forward selection, in a few stages, on a sample.

The stand-in for the loss is the squared distance of each score from a range, so that one Gram matrix serves
every class. A stage draws candidates where that loss is, and takes in turn the one that would lower it most
once all coefficients were fitted again (orthogonal least squares: Chen, Cowan and Grant, 1991).
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from pnpe_core.arrays import TINY, Floats, Indices
from pnpe_core.solvers.basis.curvature import factorise
from pnpe_core.solvers.basis.features import KernelColumns, must_stop
from pnpe_core.solvers.interface import Basis, SolverContext

_STAGES, _STAGE_WORK = (3, 8), 2400  # more stages choose better, but each costs the cube of the size
_SPARE_STAGES = 2  # they make up for candidates that the basis already spanned
_CANDIDATES_A_VECTOR, _LEAST_CANDIDATES = 3, 256
_SHORT, _FEW_VECTORS = 20, 128  # with fewer rows a vector, a full selection would cost most of the fit
_GRAM_ROWS_A_VECTOR, _LEAST_GRAM_ROWS = 8, 3000  # four times as many gain under 1% of the objective
_LEAST_PIVOT = 1e-9  # of a row's own kernel value: with less left, float64 could not certify its direction
_SHARES = np.array([0.25, 0.5, 0.75, 1.0, 1.5])  # of a stage's step, of which the best is taken


class Goal(NamedTuple):
    """A sample, and for each of its rows the range in which each score has no loss."""

    rows: Indices
    weights: Floats  # of the squared distances, against the model's squared norm
    lowest: Floats  # a column for each score
    highest: Floats
    has_bias: bool

    def misses(self, scores: Floats) -> Floats:
        return np.clip(scores, self.lowest, self.highest) - scores


def factor_basis(context: SolverContext, rows: Indices) -> Basis:
    """Rows that the others span come last, and get no coefficient."""
    kernel = KernelColumns(context, rows, context.meter()).block(rows)
    order, rank, factor = _pivoted(kernel, kernel.diagonal().copy())
    whitening = np.zeros((rank, len(rows)))
    if rank:
        whitening[:, :rank] = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    return Basis(rows[order], whitening)


def _pivoted(kernel: Floats, diagonal: Floats) -> tuple[Indices, int, Floats]:
    """The order of pivoted Cholesky, how many rows are independent, and their factor. Overwrites `kernel`."""
    scales = np.sqrt(np.where(diagonal > TINY, diagonal, np.inf))
    kernel /= scales
    kernel /= scales[:, None]
    if not kernel.diagonal().max(initial=0) > _LEAST_PIVOT:  # LAPACK would take the first pivot regardless
        return np.arange(len(kernel)), 0, kernel[:0, :0]
    factor, pivots, rank, _ = lapack.dpstrf(kernel.T, tol=_LEAST_PIVOT, lower=True, overwrite_a=True)
    order = pivots.astype(np.int64) - 1
    return order, rank, np.tril(factor[:rank, :rank]) * scales[order[:rank], None]


def choose_basis(context: SolverContext, goal: Goal, size: int, required: Indices, rows: int) -> Basis:
    """At most `size`, among them the `required`. Fewer after a stop, which allows time to certify `rows`."""
    selection, monitor = _Selection(context, goal, required, size), context.resources.monitor
    is_short = size > _FEW_VECTORS and len(goal.rows) < _SHORT * size
    stages, ratio = (2, 2) if is_short else (int(np.clip(_STAGE_WORK / size, *_STAGES)), _CANDIDATES_A_VECTOR)
    for stage in range(stages + _SPARE_STAGES):
        room = size - len(selection.basis.rows)
        count = -(-room // max(stages - stage, 1))
        if not room or (stage and must_stop(monitor, selection.meter, rows * (size - room + count))):
            break
        monitor.report("pre-extraction", 0, 0.0, selection.loss, np.ones(len(selection.basis.rows)))
        if not selection.extend(count, max(ratio * count, _LEAST_CANDIDATES), is_last=stage + 1 >= stages):
            break
    return selection.basis


class _Selection:
    def __init__(self, context: SolverContext, goal: Goal, required: Indices, size: int) -> None:
        self.context, self.goal, self.meter = context, goal, context.meter()
        self.random = np.random.default_rng(context.settings.seed)
        self.basis = factor_basis(context, required)
        self.most_rows = max(_GRAM_ROWS_A_VECTOR * size, _LEAST_GRAM_ROWS)
        self.scores: Floats = np.zeros(goal.lowest.shape)
        self.coefficients: Floats = np.zeros((len(required), goal.lowest.shape[1]))
        self.loss = self._loss(self.scores)

    def extend(self, count: int, offered: int, is_last: bool) -> bool:
        """Add up to `count` rows of the `offered`. False if the basis spans every candidate."""
        goal, old, misses = self.goal, self.basis, self.goal.misses(self.scores)
        candidates = self._candidates(misses, offered)
        if len(candidates) <= count and (is_last or not len(candidates)):
            self._take(np.append(old.rows, candidates), np.zeros((len(old.rows) + len(candidates), 1)))
            return len(self.basis.whitening) > len(old.whitening)
        pool = np.append(old.rows, candidates)
        columns, known = KernelColumns(self.context, pool, self.meter), len(old.rows)
        coefficients = np.vstack([self.coefficients, np.zeros((len(candidates), misses.shape[1]))])
        hessian, descent = self._system(columns, misses, coefficients)
        held = np.arange(len(old.whitening))
        held = np.append(held, len(pool)) if goal.has_bias else held
        factor = factorise(hessian[np.ix_(held, held)])
        border = hessian[known:-1, : len(old.whitening)].T
        border = np.vstack([border, hessian[-1, known:-1]]) if goal.has_bias else border
        border, explained = (linalg.solve_triangular(factor, b, lower=True) for b in (border, descent[held]))
        own = hessian[known:-1, known:-1]
        left = np.tril(own) + np.tril(own, -1).T - border.T @ border
        picked = known + _greedy(left, descent[known:-1] - border.T @ explained, own.diagonal(), count)
        if not (is_last and len(picked) == count):
            free = np.union1d(held, picked)
            step = np.zeros_like(descent)
            step[free] = linalg.cho_solve((factorise(hessian[np.ix_(free, free)]), True), descent[free])
        else:
            step = None
        del hessian, own
        kept = np.append(np.arange(known), picked)
        coefficients = coefficients[kept]
        if step is not None:
            coefficients += self._advance(pool[kept], coefficients, step[kept], step[-1]) * step[kept]
        self._take(pool[kept], coefficients)
        return True

    def _take(self, rows: Indices, coefficients: Floats) -> None:
        self.basis, order = factor_basis(self.context, rows), np.argsort(rows)
        places = order[np.searchsorted(rows[order], self.basis.rows)]
        self.coefficients = np.broadcast_to(coefficients[places], (len(rows), self.scores.shape[1]))

    def _candidates(self, misses: Floats, count: int) -> Indices:
        """Drawn by their pull on the model, less those that the basis and the others span."""
        goal, basis = self.goal, self.basis
        pulls = goal.weights * np.abs(misses).sum(axis=1)
        keys = self.random.exponential(size=len(pulls)) / (pulls + 1e-6 * pulls.mean() + TINY)
        unused = (~np.isin(goal.rows, basis.rows)).nonzero()[0]
        drawn = goal.rows[unused[np.argsort(keys[unused])[:count]]]
        if not len(drawn):
            return drawn
        columns = KernelColumns(self.context, drawn, self.meter)
        kernel, spanned = columns.block(drawn), basis.whitening @ columns.block(basis.rows)
        order, rank, _ = _pivoted(kernel - spanned.T @ spanned, kernel.diagonal())
        return drawn[order[:rank]]

    def _system(self, columns: KernelColumns, misses: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
        """The lower triangle of the Hessian, and minus the gradients. The bias comes last."""
        missing, size = np.flatnonzero(misses.any(axis=1)), len(columns.columns)
        chosen = np.sort(self.random.permutation(missing)[: self.most_rows])
        rows, weights = self.goal.rows[chosen], self.goal.weights[chosen] * len(missing) / max(len(chosen), 1)
        pulls, hessian = weights[:, None] * misses[chosen], np.zeros((size + 1, size + 1))
        hessian[:-1, :-1] = columns.block(columns.columns)
        sums = columns.sweep(rows, None, lambda places, _: pulls[places], np.float64, several=True)
        descent = np.vstack([np.atleast_2d(sums).T - hessian[:-1, :-1] @ coefficients, pulls.sum(axis=0)])
        columns.add_gram(hessian, rows, weights, None, np.float64)
        return hessian, descent

    def _advance(self, rows: Indices, coefficients: Floats, step: Floats, bias: Floats) -> float:
        """Move the scores by the best share of a step, and return that share."""
        columns, rise = KernelColumns(self.context, rows, self.meter), np.empty_like(self.scores)
        target, given = (rise, step) if step.shape[1] > 1 else (rise[:, 0], step[:, 0].copy())
        columns.sweep(self.goal.rows, given, target.__setitem__, np.float64)
        rise += bias
        image = columns.block(rows) @ step
        norms = _SHARES * np.vdot(coefficients, image) + _SHARES**2 * np.vdot(step, image) / 2
        losses = [self._loss(self.scores + share * rise) for share in _SHARES]
        best = int(np.argmin(norms + losses))
        self.scores += _SHARES[best] * rise
        self.loss = losses[best]
        return float(_SHARES[best])

    def _loss(self, scores: Floats) -> float:
        return float(self.goal.weights @ (self.goal.misses(scores) ** 2).sum(axis=1)) / 2


def _greedy(hessian: Floats, descent: Floats, whole: Floats, count: int) -> Indices:
    """Cholesky's steps, each on the column with the greatest gain. `whole` is the diagonal at first."""
    count = min(count, len(hessian))
    lines, picked = np.zeros((count, len(hessian))), np.zeros(count, np.int64)
    left, rounding = hessian.diagonal().copy(), 1e-12 * np.abs(whole) + TINY
    for step in range(count):
        gains = np.einsum("ij,ij->i", descent, descent) / np.maximum(left, rounding) * (left > rounding)
        gains[picked[:step]] = -1
        picked[step] = best = gains.argmax()
        if left[best] > rounding[best]:
            lines[step] = line = (hessian[best] - lines[:step, best] @ lines[:step]) / np.sqrt(left[best])
            descent = descent - np.outer(line, descent[best] / np.sqrt(left[best]))
            left -= line * line
    return picked
