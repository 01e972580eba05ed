"""The compiled loops for Shapley values. The vectors lie across the lanes, a *panel* at a time."""

from typing import Any, NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled, inlined, subroutine
from pnpe_core.simd import (
    REGISTER,
    aligned,
    exp2,
    filled,
    fma,
    if_greater,
    lane_count,
    largest,
    load,
    load_register,
    maximum,
    register_of,
    store,
)

SQUARED, ABSOLUTE, CATEGORY = range(3)


class Distances(NamedTuple):
    """What adds to each term's exponent, in base 2. The entries are in the order of their groups."""

    starts: Indices  # of each group's entries, and the end
    columns: Indices
    kinds: Indices
    slopes: Floats  # a line for each term
    amplitudes: Floats
    categories: int  # a radius is this far after its code


class Sides(NamedTuple):
    rows: Floats
    background: Floats
    differs: np.ndarray  # by background row, row and group; where the two agree, a group has no value
    distances: Distances


@compiled
def _buffer(size: int) -> Floats:
    return aligned(np.zeros(size + 8))


@subroutine
def _pack(vectors: Floats, first: int, panel: Floats) -> None:
    """Spare lanes get zeros."""
    lanes = lane_count(panel)
    for lane in range(lanes):
        for column in range(vectors.shape[1]):
            panel[column * lanes + lane] = (
                vectors[first + lane, column] if first + lane < len(vectors) else 0.0
            )


@subroutine
def _factors(panel: Floats, row: Floats, distances: Distances, term: int, out: Floats, at: int) -> None:
    lanes, starts = lane_count(out), distances.starts
    for group in range(len(starts) - 1):
        exponent = filled(out, 0.0)
        for entry in range(starts[group], starts[group + 1]):
            column, kind = distances.columns[entry], distances.kinds[entry]
            theirs = load(panel, column * lanes)
            apart = theirs - row[column]
            distance = apart * apart if kind == SQUARED else maximum(apart, 0.0 - apart)
            if kind == CATEGORY:
                code = column - distances.categories
                unlike = load(panel, code * lanes) - row[code]
                distance = if_greater(0.25, unlike * unlike, distance, theirs + row[column])
            exponent = fma(distance, distances.slopes[term, entry], exponent)
        store(out, at + group * lanes, exp2(exponent))


@inlined
def _shared(factors: Floats, differs: np.ndarray) -> Any:
    """The product of the factors that the two rows have alike."""
    product = filled(factors, 1.0)
    for group in range(len(differs)):
        if not differs[group]:
            product = product * load(factors, group * lane_count(factors))
    return product


@compiled
def integrate(
    vectors: Floats, weights: Floats, sides: Sides, points: Floats, shares: Floats, values: Floats
) -> None:
    """Adds to `values`, by row and group, the sum over the background. `weights` is one column."""
    rows, background, differs, distances = sides
    lanes, count = lane_count(weights), len(distances.starts) - 1
    size, varying = count * lanes, np.zeros(count, np.int64)
    panel, scales = _buffer(vectors.shape[1] * lanes), _buffer(lanes)
    own, sums = _buffer(len(rows) * size), _buffer(len(rows) * size)
    theirs, rises, before, totals = _buffer(size), _buffer(size), _buffer(size), _buffer(size)
    for first in range(0, len(vectors), lanes):
        _pack(vectors, first, panel)
        _pack(weights, first, scales)
        for term in range(len(distances.amplitudes)):
            for row in range(len(rows)):
                _factors(panel, rows[row], distances, term, own, row * size)
            for other in range(len(background)):
                _factors(panel, background[other], distances, term, theirs, 0)
                for row in range(len(rows)):
                    fixed = (
                        load(scales, 0) * _shared(theirs, differs[other, row]) * distances.amplitudes[term]
                    )
                    used = 0
                    for group in range(count):
                        if differs[other, row, group]:
                            at = varying[used] = group * lanes
                            store(rises, at, load(own, row * size + at) - load(theirs, at))
                            store(totals, at, filled(totals, 0.0))
                            used += 1
                    for node in range(len(points)):  # the product of those before times that of those after
                        product, point = filled(totals, shares[node]), points[node]
                        for place in range(used):
                            at = varying[np.uint64(place)]
                            store(before, at, product)
                            product = product * fma(load(rises, at), point, load(theirs, at))
                        product = fixed
                        for place in range(used):
                            at = varying[np.uint64(used - 1 - place)]
                            store(totals, at, fma(product, load(before, at), load(totals, at)))
                            product = product * fma(load(rises, at), point, load(theirs, at))
                    for at in varying[:used]:
                        total = fma(load(totals, at), load(rises, at), load(sums, row * size + at))
                        store(sums, row * size + at, total)
    for at in range(len(rows) * size):
        values[at // size, at % size // lanes] += sums[at]


@compiled
def add_gains(vectors: Floats, weights: Floats, sides: Sides, orders: Indices, gains: Floats) -> None:
    """For the first row. `gains` is laid out as `orders`, with a value for each column of `weights`."""
    rows, background, differs, distances = sides
    lanes, count, terms = lane_count(weights), len(distances.starts) - 1, len(distances.amplitudes)
    size, steps, starts = count * lanes, np.zeros(count, np.int64), np.zeros(count, np.int64)
    panel, scales = _buffer(vectors.shape[1] * lanes), _buffer(weights.shape[1] * lanes)
    own, ratios, gained = _buffer(terms * size), _buffer(terms * size), _buffer(size)
    origins, spare = _buffer(terms * lanes), _buffer(lanes)
    for first in range(0, len(vectors), lanes):
        _pack(vectors, first, panel)
        _pack(weights, first, scales)
        for term in range(terms):
            _factors(panel, rows[0], distances, term, own, term * size)
        for other in range(len(background)):
            for term in range(terms):
                _factors(panel, background[other], distances, term, ratios, term * size)
                product = filled(own, distances.amplitudes[term])
                for group in range(count):  # no factor is 0, since exp2 has a floor
                    at = term * size + group * lanes
                    product = product * load(ratios, at)
                    if differs[other, 0, group]:
                        store(ratios, at, load(own, at) / load(ratios, at))
                store(origins, term * lanes, product)
            for number in range(orders.shape[1]):
                used = 0
                for step in range(orders.shape[2]):
                    group = orders[other, number, step]
                    steps[used], starts[used] = step, group * lanes
                    used += differs[other, 0, group]
                for term in range(terms):
                    product = load(origins, term * lanes)
                    for place in range(used):
                        after = product * load(ratios, term * size + starts[np.uint64(place)])
                        gain, product = after - product, after
                        store(gained, place * lanes, gain + load(gained, place * lanes) if term else gain)
                for score in range(weights.shape[1]):
                    scale = load(scales, score * lanes)
                    if largest(scale * scale) > 0:  # most vectors are in one pair of the predicted class
                        _add_products(gained, scales, score, steps[:used], spare, gains[other, number])


@inlined
def _add_products(
    gained: Floats, scales: Floats, score: int, steps: Indices, spare: Floats, out: Floats
) -> None:
    lanes = lane_count(gained)
    for place in range(len(steps)):
        sums, total = register_of(0.0), 0.0
        for at in range(0, lanes, REGISTER):
            sums = fma(
                load_register(gained, place * lanes + at), load_register(scales, score * lanes + at), sums
            )
        store(spare, 0, sums)
        for lane in range(REGISTER):
            total += spare[lane]
        out[np.uint64(steps[place]), np.uint64(score)] += total
