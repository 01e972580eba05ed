"""Newton's method on the Huber-smoothed primal of one subproblem.

Around a centre c, with a proximal weight w and the ridge r = D + w, the smoothed primal in the coefficients z
and the bias b is

    z' K z / 2 + b * total + sum(loss(e)),    e = targets - K z - b,    loss'(e) = clip((w * c + e) / r)

where clip is to the row's bounds. The Huber width of a row is r * (upper - lower). Rows on the quadratic
piece are free, and for fixed sets the minimum, the *Newton point*, solves one linear system. The objective is
piecewise quadratic, so the line search towards that point is exact.

A *round* minimises around one centre. Its result is a feasible point with a higher dual, and the next centre
(the proximal point method). So the true optimum is reached without the width going to 0, though it narrows
whenever a round was easy. With a fixed `huber`, D stays and only w fades.

The first step of a round *trusts* the centre's own sets, which is what pre-extraction found, and goes all the
way to their Newton point. Sets read from the centre's noisy errors would take ten times the steps to settle.
"""

import numpy as np

from pnpe_core.arrays import TINY, Floats, Indices
from pnpe_core.jit import compiled
from pnpe_core.solvers.active_set import costs
from pnpe_core.solvers.active_set.bordered_factor import Indefinite
from pnpe_core.solvers.active_set.newton_system import NewtonSystem
from pnpe_core.solvers.active_set.subproblem import Subproblem
from pnpe_core.solvers.optimality import Optimality, kkt_slacks
from pnpe_core.solvers.problem import restore_sum

_MOST_STEPS = 15  # in a round: more means that the width is too narrow for Newton
_EASY_STEPS, _FAIR_STEPS = 3, 9  # a round that took no more narrows the width, by the two factors below
_EASY_NARROWING, _FAIR_NARROWING = 0.1, 0.25
_WIDENING = 8  # after a round that failed: about undoes one narrowing
# A round ends when what is left to do is below this share of its move. If the dual then has not risen, the
# share is tightened, down to the least.
_SETTLED, _STRICTER, _LEAST_SETTLED = 1.0, 0.3, 1e-3
_PATIENCE = 6  # idle rounds: enough widenings to pass any sensible width
_LEAST_PROGRESS, _LEAST_GAIN = 0.9, 0.05  # of the excess, and of the gain so far, for a round not to be idle
_FINISHING_ITERATIONS = 2
_FINISHING_WEIGHT = 0.25  # of the diagonal: the system is then so well conditioned that two iterations help
_LEAST_FREE = 5  # fewer coefficients tell nothing of their typical size
# As a share of the diagonal, by the block's bytes a value: a few hundred roundings, to keep it definite.
_LEAST_PROX_WEIGHT = {4: 2e-5, 8: 1e-13}
_NEGLIGIBLE_MISS = 1e-9  # of a row's room
_MOST_SEARCH_STEPS = 80  # halving a float64 interval takes fewer
_SLOPE_ROUNDING, _LEAST_LENGTH, _LENGTH_ACCURACY = 1e-15, 1e-12, 1e-7  # where the line search stops


def minimise(subproblem: Subproblem) -> Optimality:
    """Run rounds until the subproblem's tolerance is met or they stop gaining."""
    optimality = subproblem.optimality()
    floor = (
        _LEAST_PROX_WEIGHT[subproblem.block.itemsize] * np.abs(subproblem.block.diagonal(), dtype=float)
        + TINY
    )
    prox_weight = max(_first_prox_weight(subproblem, optimality.bias), floor.min())
    system: NewtonSystem | None = None
    best, idle, gained, system_weight = subproblem.tolerance.excess(optimality), 0, 0.0, 0.0
    while idle < _PATIENCE:
        prox_weights = np.maximum(prox_weight, floor)
        if system is None or prox_weight != system_weight:
            system, system_weight = NewtonSystem(subproblem, subproblem.smoothing + prox_weights), prox_weight
        steps, gain = _round(subproblem, system, prox_weights, optimality.bias, _MOST_STEPS)
        optimality = subproblem.optimality()
        excess = subproblem.tolerance.excess(optimality)
        if excess <= 1 or subproblem.run.monitor.stopped():
            break
        gained += gain
        if excess < _LEAST_PROGRESS * best or gain > _LEAST_GAIN * gained:
            best, idle = min(best, excess), 0
        else:
            idle += 1
        if gain <= 0 and steps in (0, _MOST_STEPS):
            prox_weight *= _WIDENING
        elif steps <= _FAIR_STEPS:
            prox_weight = max(
                prox_weight * (_EASY_NARROWING if steps <= _EASY_STEPS else _FAIR_NARROWING), floor.min()
            )
    return optimality


def finish(subproblem: Subproblem, optimality: Optimality) -> Optimality:
    """One inexact step, once the sets have settled. A large weight keeps them so, and the step cheap."""
    prox_weights = np.full(
        len(subproblem), _FINISHING_WEIGHT * float(np.abs(subproblem.block.diagonal()).mean()) + TINY
    )
    for _ in range(_PATIENCE):
        system = NewtonSystem(subproblem, subproblem.smoothing + prox_weights, _FINISHING_ITERATIONS)
        if _round(subproblem, system, prox_weights, optimality.bias, 1)[0]:
            break
        prox_weights *= _WIDENING  # the kernel is indefinite
    return subproblem.optimality()


def _first_prox_weight(subproblem: Subproblem, bias: float) -> float:
    """Such that a typical violation moves a coefficient by about its own size."""
    kkt_slack = kkt_slacks(subproblem.beta, subproblem.gradient - bias, subproblem.lower, subproblem.upper)
    ranges = subproblem.upper - subproblem.lower
    free = (subproblem.beta > subproblem.lower) & (subproblem.beta < subproblem.upper)
    size = np.abs(subproblem.beta[free]).mean() if np.count_nonzero(free) > _LEAST_FREE else ranges.mean()
    return float(-kkt_slack[kkt_slack < 0].sum() / max(np.count_nonzero(kkt_slack < 0), 1) / size)


def _round(
    subproblem: Subproblem, system: NewtonSystem, prox_weights: Floats, bias: float, most_steps: int
) -> tuple[int, float]:
    """Move to the minimum around the present point. Return the steps taken and the dual's gain."""
    centre, lower, upper = subproblem.beta, subproblem.lower, subproblem.upper
    ridge = subproblem.smoothing + prox_weights
    # `unclipped` is (w * c + e) / r, the coefficient that a row would take if it had no bounds.
    iterate, unclipped = centre.copy(), centre + (subproblem.gradient - bias) / ridge
    bias += _balance(iterate, unclipped, ridge, lower, upper)
    # The last Newton point is kept, because few of its bounded rows differ from the next one's.
    point, point_unclipped, point_bias = iterate.copy(), unclipped.copy(), bias
    total, steps, diagonal = centre.sum(), 0, float(np.abs(subproblem.block.diagonal()).mean())
    trusting = most_steps > 1 and bool(((lower < centre) & (centre < upper)).any())
    settled = _SETTLED

    def adopt() -> float:
        gradient = ridge * unclipped - prox_weights * centre + bias - subproblem.smoothing * iterate
        return _adopt(subproblem, iterate, gradient, unclipped, total)

    try:
        while steps < most_steps:
            trusting = trusting and steps == 0
            free, moved, change, scale = _place_bounded(
                point, iterate, unclipped, ridge, lower, upper, trusting
            )
            if len(moved):
                point_unclipped -= subproblem.combine(moved, change) / ridge
            if len(free):
                right = (ridge * (point_unclipped - point))[free]
                step, shift, image = system.solve(free, right, total - point.sum(), scale)
                point[free] += step
                point_unclipped -= (image + shift) / ridge
                point_bias += shift
            steps += 1
            subproblem.run.counters.newton_steps += 1
            subproblem.run.counters.work += costs.newton_step(len(free), subproblem)
            if trusting:
                iterate[:], unclipped[:], bias = point, point_unclipped, point_bias
                continue
            length, unsettled = _advance(
                iterate, unclipped, point, point_unclipped, centre, ridge, lower, upper, diagonal
            )
            bias += length * (point_bias - bias)
            if not unsettled > settled:
                # The estimate is too kind where many rows move together, and only the dual can tell.
                if (gain := adopt()) or not unsettled > _LEAST_SETTLED:
                    return steps, gain
                settled = _STRICTER * unsettled
            if steps % 4 == 0 and subproblem.run.monitor.stopped():
                break
            # With no free row the sum cannot be met, and after a poor inexact solve the point is no help.
            if length == 0 or not ((lower < unclipped) & (unclipped < upper)).any():
                bias += _balance(iterate, unclipped, ridge, lower, upper)
                point, point_unclipped, point_bias = iterate.copy(), unclipped.copy(), bias
    except Indefinite:
        return 0, 0.0
    return steps, adopt()


def _adopt(
    subproblem: Subproblem, iterate: Floats, gradient: Floats, unclipped: Floats, total: float
) -> float:
    """Take the feasible point next to the iterate, if its dual is higher."""
    beta = _feasible(iterate, unclipped, subproblem.lower, subproblem.upper, total)
    change = beta - iterate
    moved = (change != 0).nonzero()[0]
    gradient -= subproblem.combine(moved, change[moved]) + subproblem.smoothing * change
    mean_gradient = (gradient + subproblem.gradient) / 2
    step = beta - subproblem.beta
    lengths = np.abs(step)
    # The step sums to 0 only up to rounding, which a large bias would magnify.
    gain = float(step @ (mean_gradient - mean_gradient[lengths.argmax()]))
    if not gain > 0:
        return 0.0
    subproblem.beta, subproblem.gradient = beta, gradient
    return gain


@compiled
def _feasible(iterate: Floats, unclipped: Floats, lower: Floats, upper: Floats, total: float) -> Floats:
    beta, roomiest, room = np.empty(len(iterate)), 0, 0.0
    for i in range(len(beta)):
        beta[i] = min(
            max(iterate[i] if lower[i] < unclipped[i] < upper[i] else unclipped[i], lower[i]), upper[i]
        )
        if min(upper[i] - beta[i], beta[i] - lower[i]) > room:
            roomiest, room = i, min(upper[i] - beta[i], beta[i] - lower[i])
    miss = total - beta.sum()
    if abs(miss) < _NEGLIGIBLE_MISS * room:  # one row can take it, which spares a product with all the others
        beta[roomiest] += miss
    else:
        restore_sum(beta, unclipped - beta, lower, upper, total)
    return beta


@compiled
def _place_bounded(
    point: Floats,
    iterate: Floats,
    unclipped: Floats,
    ridge: Floats,
    lower: Floats,
    upper: Floats,
    trusting: bool,
) -> tuple[Indices, Indices, Floats, float]:
    """Put the point's bounded rows on their bounds. Return the free rows, the moves, the gradient's size."""
    free, moved, change = np.empty(len(point), np.int64), np.empty(len(point), np.int64), np.empty(len(point))
    free_count, moved_count, squares = 0, 0, 0.0
    for i in range(len(point)):
        clipped = iterate[i] if trusting else min(max(unclipped[i], lower[i]), upper[i])
        is_free = lower[i] < clipped < upper[i]
        squares += (ridge[i] * ((unclipped[i] if is_free else clipped) - iterate[i])) ** 2
        if is_free:
            free[free_count] = i
            free_count += 1
        elif point[i] != clipped:
            moved[moved_count], change[moved_count], point[i] = i, clipped - point[i], clipped
            moved_count += 1
    return free[:free_count], moved[:moved_count], change[:moved_count], np.sqrt(squares)


@compiled
def line_search(
    iterate: Floats,
    step: Floats,
    unclipped: Floats,
    turn: Floats,
    ridge: Floats,
    lower: Floats,
    upper: Floats,
) -> float:
    """The root of the derivative, sum((clip(unclipped + t turn) - iterate - t step) * ridge * turn).

    It is increasing and piecewise linear, so Newton's iteration inside a bracket lands on the root.
    """
    length, left, right = 1.0, 0.0, np.inf
    for _ in range(_MOST_SEARCH_STEPS):
        slope, curvature, noise = 0.0, 0.0, 0.0
        for i in range(len(step)):
            value, weight = unclipped[i] + length * turn[i], ridge[i] * turn[i]
            clipped = min(max(value, lower[i]), upper[i])
            slope += (clipped - iterate[i] - length * step[i]) * weight
            curvature += ((turn[i] if clipped == value else 0.0) - step[i]) * weight
            noise += abs(clipped * weight)
        if abs(slope) <= _SLOPE_ROUNDING * noise:
            break
        left, right = (left, length) if slope > 0 else (length, right)
        if right < _LEAST_LENGTH:
            return 0.0
        proposal = length - slope / curvature if curvature > 0 else np.nan
        if abs(proposal - length) <= _LENGTH_ACCURACY * length:
            return proposal
        length = (
            proposal if left < proposal < right else 4 * length if np.isinf(right) else (left + right) / 2
        )
    return length


@compiled
def _balance(iterate: Floats, unclipped: Floats, ridge: Floats, lower: Floats, upper: Floats) -> float:
    """Minimise over the bias alone, and return its change."""
    surplus, softness = 0.0, 0.0
    for i in range(len(unclipped)):
        surplus += min(max(unclipped[i], lower[i]), upper[i]) - iterate[i]
        softness += 1 / ridge[i]
    shift = surplus / softness
    turn = -shift / ridge
    length = line_search(iterate, np.zeros(len(unclipped)), unclipped, turn, ridge, lower, upper)
    for i in range(len(unclipped)):
        unclipped[i] += length * turn[i]
    return length * shift


@compiled
def _advance(
    iterate: Floats,
    unclipped: Floats,
    point: Floats,
    point_unclipped: Floats,
    centre: Floats,
    ridge: Floats,
    lower: Floats,
    upper: Floats,
    diagonal: float,
) -> tuple[float, float]:
    """Search towards the point. Return the length, and what is left to do as a share of the round's move."""
    step, turn = point - iterate, point_unclipped - unclipped
    curvature = 0.0
    for i in range(len(step)):
        curvature -= step[i] * ridge[i] * turn[i]
    # Along a direction of negative curvature, as an indefinite kernel has, there is no minimum to search for.
    length = line_search(iterate, step, unclipped, turn, ridge, lower, upper) if curvature > 0 else 1.0
    left, done = 0.0, 0.0
    for i in range(len(step)):
        iterate[i] += length * step[i]
        unclipped[i] += length * turn[i]
        clipped = min(max(unclipped[i], lower[i]), upper[i])
        left += (diagonal + ridge[i]) * (clipped - iterate[i]) ** 2
        done += ridge[i] * (clipped - centre[i]) ** 2
    return length, np.sqrt(left / done)
