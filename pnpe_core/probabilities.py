"""Probabilities from scores.

Each pair of classes has a sigmoid, P(first class) = 1 / (1 + exp(A * score + B)) (Platt, 1999). With more
classes, the probabilities p are those that agree best with the pairs' r: they minimise the sum of
(r_ji p_i - r_ij p_j)^2 (Wu, Lin and Weng, 2004). That is p' Q p, with Q_ii = sum(r_ji^2) and
Q_ij = -r_ij r_ji. Q is so near its diagonal that conjugate gradients need only a few products with it.
"""

import math

import numpy as np
from scipy.special import expit

from pnpe_core.arrays import Floats, Indices, Precision
from pnpe_core.jit import compiled, inlined
from pnpe_core.simd import (
    REGISTER,
    aligned,
    exp2,
    fma,
    if_greater,
    largest,
    load_register,
    maximum,
    minimum,
    register_of,
    store,
)

LEAST_PAIR_PROBABILITY = 1e-7  # LIBSVM's
CERTAIN = (-40.0, 0.0)  # the sigmoid of a pair in which one class has no weight, and every score is 1 or -1

_LEAST_SLOPE = 0.05  # for each standard deviation of the scores
_CONSTANT_SPREAD = 1e-9  # scores that differ by less are one score
_MOST_STEPS, _RIDGE, _ENOUGH = 100, 1e-12, 1e-9  # of Newton's method, which takes about six steps

_MANY_PAIRS = 1 << 15  # beyond it Q leaves the cache, and float32 halves the time for an error of 1e-7
_SOLVED_IN_FLOAT32, _SOLVED_IN_FLOAT64 = 1e-14, 1e-26  # the squared error of the probabilities
_LEAST_DIAGONAL = 0.05  # only a sure winner has one below 1/4, and dividing by it would magnify rounding
_SPARE_ITERATIONS = 20  # beyond one for each class, which would do but for rounding
_BITS, _MOST_BITS = 1 / math.log(2), 60.0  # odds as a power of two, and where they are certain


@inlined
def _logistic_terms(
    scores: Floats, sides: Floats, frequencies: Floats, shape: tuple[float, ...], slope: float, offset: float
) -> tuple[float, float, float, float, float, float]:
    """The loss, its gradient and its Hessian."""
    centre, spread, unit, high, low = shape
    loss = by_slope = by_offset = slopes = mixed = offsets = 0.0
    for i in range(len(scores)):
        x, weight, target = (
            (scores[i] - centre) / spread,
            frequencies[i] / unit,
            high if sides[i] > 0 else low,
        )
        odds = slope * x + offset
        fade = math.exp(-abs(odds))
        chance = (1.0 if odds > 0 else fade) / (1 + fade)
        loss += weight * (max(odds, 0.0) + math.log1p(fade) - target * odds)
        error, curvature = weight * (chance - target), weight * chance * (1 - chance)
        by_slope, by_offset = by_slope + error * x, by_offset + error
        slopes, mixed, offsets = slopes + curvature * x * x, mixed + curvature * x, offsets + curvature
    return loss, by_slope, by_offset, slopes + _RIDGE, mixed, offsets + _RIDGE


@compiled
def fit_sigmoid(scores: Floats, sides: Floats, frequencies: Floats) -> tuple[float, float]:
    """A and B of the likeliest sigmoid that rises with the score. `sides` is above 0 for the first class.

    A few rows can by chance suggest one that falls. The slope is then held at its least.
    """
    count, centre, variance, firsts, seconds = len(scores), 0.0, 0.0, 0.0, 0.0
    for i in range(count):
        centre += scores[i] / count
        firsts, seconds = firsts + frequencies[i] * (sides[i] > 0), seconds + frequencies[i] * (sides[i] <= 0)
    for i in range(count):
        variance += (scores[i] - centre) * (scores[i] - centre) / count
    spread, unit = math.sqrt(variance), min((firsts + seconds) / count, 1.0)
    firsts, seconds = firsts / unit, seconds / unit
    high, low = (firsts + 1) / (firsts + 2), 1 / (seconds + 2)  # never quite certain
    shape = centre, spread if spread > _CONSTANT_SPREAD else 1.0, unit, high, low
    share = (firsts * high + seconds * low) / (firsts + seconds)
    slope = offset = 0.0
    for is_held in (False, True):
        slope, offset, reached = _LEAST_SLOPE if is_held else 0.0, math.log(share / (1 - share)), np.inf
        slope_step = offset_step = 0.0
        for _ in range(_MOST_STEPS):  # Newton's method with halving
            loss, by_slope, by_offset, slopes, mixed, offsets = _logistic_terms(
                scores, sides, frequencies, shape, slope - slope_step, offset - offset_step
            )
            if not loss <= reached:
                slope_step, offset_step = slope_step / 2, offset_step / 2
                continue
            slope, offset, reached = slope - slope_step, offset - offset_step, loss
            slope_step = (
                0.0
                if is_held
                else (by_slope * offsets - by_offset * mixed) / (slopes * offsets - mixed * mixed)
            )
            offset_step = (by_offset - mixed * slope_step) / offsets
            if slope_step * by_slope + offset_step * by_offset <= _ENOUGH * reached:
                break
        if slope >= _LEAST_SLOPE:
            break
    return -slope / shape[1], slope * centre / shape[1] - offset


def present_pairs(is_present: np.ndarray) -> Indices:
    first, second = np.triu_indices(len(is_present), 1)
    return (is_present[first] & is_present[second]).nonzero()[0]


class Coupling:
    """Turns the pairs' scores into the classes' probabilities. A class that is not present gets 0."""

    def __init__(self, sigmoids: Floats, is_present: np.ndarray) -> None:
        self._sigmoids, self._is_present = np.array(sigmoids, order="C"), is_present.copy()
        self._only_pair = present_pairs(is_present)[0] if np.count_nonzero(is_present) == 2 else None
        self.precision: Precision = np.float32 if len(sigmoids) > _MANY_PAIRS else np.float64

    def fill(self, by_pair: Floats, chances: Floats) -> None:
        """`by_pair` has a line for each pair, and is overwritten. `chances` has a column for each class."""
        if self._only_pair is not None:
            slope, offset = self._sigmoids[self._only_pair]
            odds = slope * by_pair[self._only_pair, : len(chances), None] + offset
            chances[:] = 0.0
            chances[:, self._is_present] = expit(odds * [-1.0, 1.0])
            return
        if by_pair.shape[1] % REGISTER:
            by_pair = np.concatenate(
                [by_pair, np.zeros((len(by_pair), -by_pair.shape[1] % REGISTER))], axis=1
            )
        _couple(by_pair, self._sigmoids, self._is_present, chances)


@inlined
def _pose(
    by_pair: Floats, row: int, sigmoids: Floats, is_present: np.ndarray, diagonal: Floats, image: Floats
) -> None:
    """Turn the scores into -Q's upper triangle. Leave Q's diagonal, and the sums of the triangle's lines."""
    pair = 0
    for a in range(len(is_present)):
        squares, total = load_register(diagonal, a * REGISTER), load_register(image, a * REGISTER)
        for b in range(a + 1, len(is_present)):
            at, product = pair * by_pair.shape[1] + row, register_of(0.0)
            if is_present[a] and is_present[np.uint64(b)]:
                slope, offset = _BITS * sigmoids[np.uint64(pair), 0], _BITS * sigmoids[np.uint64(pair), 1]
                wins = 1.0 / (1.0 + exp2(minimum(fma(load_register(by_pair, at), slope, offset), _MOST_BITS)))
                wins = minimum(maximum(wins, LEAST_PAIR_PROBABILITY), 1 - LEAST_PAIR_PROBABILITY)
                losses = 1.0 - wins
                product, squares = wins * losses, fma(losses, losses, squares)
                total = total + product
                store(diagonal, b * REGISTER, fma(wins, wins, load_register(diagonal, b * REGISTER)))
                store(image, b * REGISTER, load_register(image, b * REGISTER) + product)
            store(by_pair, at, product)
            pair += 1
        store(diagonal, a * REGISTER, squares)
        store(image, a * REGISTER, total)


@inlined
def _multiply(triangle: Floats, row: int, diagonal: Floats, vector: Floats, image: Floats) -> None:
    for at in range(0, len(vector), REGISTER):
        store(image, at, load_register(diagonal, at) * load_register(vector, at))
    place = row
    for a in range(0, len(vector), REGISTER):
        own, total = load_register(vector, a), load_register(image, a)
        for b in range(a + REGISTER, len(vector), REGISTER):
            value = 0.0 - load_register(triangle, place)
            total = fma(value, load_register(vector, b), total)
            store(image, b, fma(value, own, load_register(image, b)))
            place += triangle.shape[1]
        store(image, a, total)


@compiled
def _couple(by_pair: Floats, sigmoids: Floats, is_present: np.ndarray, chances: Floats) -> None:
    """Conjugate gradients within the plane of the sum, from even chances, for a vector of rows at a time."""
    classes, size, even = len(is_present), len(is_present) * REGISTER, 0.0
    for present in is_present:
        even += present
    enough, zero = _SOLVED_IN_FLOAT32 if by_pair.itemsize == 4 else _SOLVED_IN_FLOAT64, register_of(0.0)
    for row in range(0, len(chances), REGISTER):
        work = aligned(np.zeros(6 * size + 8))[: 6 * size].reshape(6, size)
        diagonal, inverse, point, residual, direction, image = (
            work[0],
            work[1],
            work[2],
            work[3],
            work[4],
            work[5],
        )
        _pose(by_pair, row, sigmoids, is_present, diagonal, image)
        softness, previous = zero, register_of(np.inf)
        for at in range(0, size, REGISTER):
            weight = 1.0 * is_present[at // REGISTER]
            store(inverse, at, weight / (load_register(diagonal, at) + _LEAST_DIAGONAL))
            store(point, at, register_of(weight / even))
            store(residual, at, (load_register(image, at) - load_register(diagonal, at)) / even)
            softness = softness + load_register(inverse, at)
        is_open = register_of(1.0)  # a row that is done stands still, whatever its neighbours need
        for _ in range(classes + _SPARE_ITERATIONS):
            mean = squares = error = curvature = zero
            for at in range(0, size, REGISTER):
                mean = fma(load_register(inverse, at), load_register(residual, at), mean)
            for at in range(0, size, REGISTER):
                left = load_register(residual, at) - mean / softness
                scaled = left * load_register(inverse, at)
                store(residual, at, left)
                squares, error = fma(scaled, left, squares), fma(scaled, scaled, error)
            is_open = if_greater(error, enough, is_open, 0.0)
            if largest(is_open) == 0:
                break
            carried, previous = if_greater(is_open, 0.0, squares / previous, 0.0), squares
            for at in range(0, size, REGISTER):
                scaled = load_register(residual, at) * load_register(inverse, at)
                store(direction, at, fma(carried, load_register(direction, at), scaled))
            _multiply(by_pair, row, diagonal, direction, image)
            for at in range(0, size, REGISTER):
                curvature = fma(load_register(direction, at), load_register(image, at), curvature)
            length = if_greater(is_open * curvature, 0.0, squares / curvature, 0.0)
            for at in range(0, size, REGISTER):
                store(point, at, fma(length, load_register(direction, at), load_register(point, at)))
                store(residual, at, load_register(residual, at) - length * load_register(image, at))
        for lane in range(min(REGISTER, len(chances) - row)):
            total = 0.0
            for label in range(classes):
                total += max(point[label * REGISTER + lane], 0.0)
            for label in range(classes):
                chances[row + lane, label] = max(point[label * REGISTER + lane], 0.0) / total
