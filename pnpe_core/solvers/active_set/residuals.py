"""The gradient of every row, brought up to date only when it is asked for.

Each row remembers the coefficients that it last saw, so catching up costs one kernel value for each
coefficient that has changed since. Rows are screened in float32, with a bound on their error, until they are
made exact.
"""

import numpy as np

from pnpe_core.arrays import Floats, Indices, Precision
from pnpe_core.jit import compiled
from pnpe_core.solvers.active_set.run import Run
from pnpe_core.solvers.active_set.subproblem import Subproblem
from pnpe_core.solvers.problem import DualProblem
from pnpe_core.solvers.solution import Products

_MOST_DRIFT = 16  # how much larger than today's coefficients the updates behind an exact value may be
_MOST_SNAPSHOTS = 4  # before a pass over the rows drops those that are no longer needed
_LEAST_SYMMETRIC = 768  # changed rows: halving a smaller square saves less than a second call costs


class Residuals:
    def __init__(self, problem: DualProblem, run: Run) -> None:
        self._problem, self._run = problem, run
        self.gradient = problem.targets.copy()
        self.exact = np.full(len(problem), run.precision is np.float64)
        self._error_bound = np.zeros(len(problem))
        self._update_mass = np.zeros(len(problem))
        self._versions = np.zeros(len(problem), np.int64)
        self._snapshots = {0: np.zeros(len(problem))}

    def refresh(self, chosen: Indices, beta: Floats) -> None:
        latest = self._version_of(beta)
        stale, edges = _stale_groups(chosen, self._versions, self.exact, latest)
        for key in np.diff(edges).nonzero()[0].tolist():
            group = stale[edges[key] : edges[key + 1]]
            self._catch_up(group, key // 2, beta, np.float64 if key % 2 else np.float32)
            self._versions[group] = latest
        if len(self._snapshots) > _MOST_SNAPSHOTS * (1 if len(chosen) == len(beta) else 2):
            used = [0, latest, *np.bincount(self._versions).nonzero()[0].tolist()]
            self._snapshots = {version: self._snapshots[version] for version in used}

    def follow(self, chosen: Indices, subproblem: Subproblem, step: Floats, beta: Floats) -> None:
        """Refresh a subproblem that has just taken `step`, from its block where that is precise enough."""
        precision, moved = self._run.precision, (step != 0).nonzero()[0]
        served = ~self.exact[chosen] | (precision is np.float64)
        # The linear kernel's weight vector is quicker than any block.
        if not self._run.engine.kernel.is_linear and len(moved) and served.any():
            group = chosen[served]
            self.gradient[group] -= (subproblem.combine(moved, step[moved]) + subproblem.smoothing * step)[
                served
            ]
            self._note_rounding(group, subproblem.rows[moved], step[moved], precision)
            self._versions[group] = self._version_of(beta)
        self.refresh(chosen, beta)

    def is_current(self, beta: Floats) -> np.ndarray:
        return self._versions == self._version_of(beta)

    def products(self, beta: Floats) -> Products:
        """Of the rows that are up to date."""
        problem = self._problem
        values = problem.targets - problem.smoothing * beta - self.gradient
        every = Products(problem.rows, values, self.exact, self._error_bound, self._update_mass)
        is_current = self.is_current(beta)
        if problem.tube:  # one copy of a row will do: the exact one, if either is
            is_current &= np.repeat(self.exact[1::2], 2) == np.arange(len(beta)) % 2
        return every.part(is_current)

    def resume(self, group: Indices, known: Products, beta: Floats, gone: Indices, gone_beta: Floats) -> None:
        """Take over products with `beta` and with the coefficients of rows that have since gone."""
        problem = self._problem
        self.gradient[group] -= known.values + (problem.smoothing * beta)[group]
        self.exact[group], self._error_bound[group], self._update_mass[group] = known[2:]
        self._versions[group] = self._version_of(beta)
        if len(gone):
            precision = self._run.precision
            self.gradient[group] += self._run.engine.product(
                problem.rows[group], gone, gone_beta, precision, self._run.meter
            )
            self.exact[group] &= precision is np.float64
            self._note_rounding(group, gone, gone_beta, precision)

    def make_exact(self, wanted: np.ndarray, beta: Floats) -> None:
        """Keep these rows (a mask) in float64 from their next refresh on."""
        stale = wanted & (~self.exact | (self._update_mass > _MOST_DRIFT * np.abs(beta).sum()))
        self._forget(stale.nonzero()[0])
        self.exact |= wanted

    def in_doubt(self, kkt_slack: Floats) -> np.ndarray:
        """The float32 rows whose error could hide a violation."""
        return ~self.exact & (kkt_slack <= self._error_bound)

    def _version_of(self, beta: Floats) -> int:
        latest = max(self._snapshots)
        if not np.array_equal(beta, self._snapshots[latest]):
            latest += 1
            self._snapshots[latest] = beta.copy()
        return latest

    def _forget(self, group: Indices) -> None:
        self.gradient[group] = self._problem.targets[group]
        self._versions[group] = self._error_bound[group] = self._update_mass[group] = 0

    def _catch_up(self, group: Indices, version: int, beta: Floats, precision: Precision) -> None:
        problem, engine = self._problem, self._run.engine
        changed = (differs := beta != (seen := self._snapshots[version])).nonzero()[0]
        if version and len(changed) > np.count_nonzero(is_used := beta != 0):
            self._forget(group)
            differs, seen, changed = is_used, self._snapshots[0], is_used.nonzero()[0]
        if not len(changed):
            return
        columns, weights, meter = problem.rows[changed], beta[changed] - seen[changed], self._run.meter
        if len(changed) >= _LEAST_SYMMETRIC and np.count_nonzero(is_changed := differs[group]) == len(
            changed
        ):
            products = np.empty(len(group))
            products[is_changed] = engine.product(columns, columns, weights, precision, meter)
            products[~is_changed] = engine.product(
                problem.rows[group[~is_changed]], columns, weights, precision, meter
            )
        else:
            products = engine.product(problem.rows[group], columns, weights, precision, meter)
        if problem.huber:
            products += problem.smoothing[group] * (beta[group] - seen[group])
        _add_at(self.gradient, group, products, -1.0)
        self._note_rounding(group, columns, weights, precision)

    def _note_rounding(self, group: Indices, columns: Indices, weights: Floats, precision: Precision) -> None:
        if precision is np.float32:
            errors = self._run.engine.float32_error(self._problem.rows[group], columns, weights)
            _add_at(self._error_bound, group, errors, 1.0)
        else:
            self._update_mass[group] += np.abs(weights).sum()


@compiled
def _add_at(totals: Floats, places: Indices, values: Floats, sign: float) -> None:
    for i in range(len(places)):
        totals[np.uint64(places[i])] += sign * values[i]


@compiled
def _stale_groups(
    chosen: Indices, versions: Indices, exact: np.ndarray, latest: int
) -> tuple[Indices, Indices]:
    """The rows that are behind, sorted by the key 2 * version + exact, and where each key's rows begin."""
    edges, stale = np.zeros(2 * latest + 4, np.int64), np.empty(len(chosen), np.int64)
    for row in chosen:
        if versions[row] != latest:
            edges[2 * versions[row] + exact[row] + 2] += 1
    for key in range(1, len(edges)):
        edges[key] += edges[key - 1]
    for row in chosen if edges[-1] else chosen[:0]:
        if versions[row] != latest:
            key = 2 * versions[row] + exact[row] + 1
            stale[edges[key]], edges[key] = row, edges[key] + 1
    return stale, edges
