"""From kernel values to the pairs' scores, and from those to the classes'.

A class's score is its votes, plus its summed scores squeezed into (-1/3, 1/3) so that they only break ties.
The vectors lie across the rows, so a row's result does not depend on the rows beside it.
"""

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.jit import compiled, inlined
from pnpe_core.simd import REGISTER, aligned, fma, if_greater, load_register, register_of, store

_BLOCK = 8  # classes whose sums are taken together: as many as keep both multipliers busy


def blocked(coefficients: Floats, edges: Indices) -> Floats:
    """The model's coefficients by block of classes, then by vector, then by class within the block."""
    classes, vectors = len(edges) - 1, coefficients.shape[1]
    blocks = np.zeros((-(-classes // _BLOCK), vectors, _BLOCK))
    for other in range(classes):
        before, after, target = edges[other], edges[other + 1], blocks[other // _BLOCK, :, other % _BLOCK]
        target[:before] = coefficients[other - 1, :before]
        target[after:] = coefficients[min(other, classes - 2), after:]
    return blocks


@inlined
def _class_score(votes: float, total: float) -> float:
    return votes + total / (3 * (abs(total) + 1))


@compiled
def class_scores(by_pair: Floats, classes: int) -> Floats:
    scores, sums = np.zeros((by_pair.shape[1], classes)), np.zeros(classes)
    for row in range(len(scores)):
        pair = 0
        for first in range(classes):
            for second in range(first + 1, classes):
                score = by_pair[pair, row]
                scores[row, first] += score >= 0
                scores[row, second] += score < 0
                sums[first] += score
                sums[second] -= score
                pair += 1
            scores[row, first], sums[first] = _class_score(scores[row, first], sums[first]), 0.0
    return scores


@compiled
def own_scores(by_rival: Floats) -> Floats:
    """One class's score for each row, from its pairs' scores, signed in its favour."""
    scores = np.empty(len(by_rival))
    for row, line in enumerate(by_rival):
        votes = total = 0.0
        for score in line:
            votes, total = votes + (score >= 0), total + score
        scores[row] = _class_score(votes, total)
    return scores


@inlined
def _halves(values: Floats, row: int, weights: Floats, begin: int, end: int, halves: Floats, at: int) -> None:
    """What the vectors from `begin` to `end` add to their pairs with a block of classes."""
    a = b = c = d = e = f = g = h = register_of(0.0)
    for vector in range(begin, end):
        value, line = load_register(values, vector * values.shape[1] + row), weights[np.uint64(vector)]
        a, b, c, d = (
            fma(value, line[0], a),
            fma(value, line[1], b),
            fma(value, line[2], c),
            fma(value, line[3], d),
        )
        e, f, g, h = (
            fma(value, line[4], e),
            fma(value, line[5], f),
            fma(value, line[6], g),
            fma(value, line[7], h),
        )
    store(halves, at, a)
    store(halves, at + REGISTER, b)
    store(halves, at + 2 * REGISTER, c)
    store(halves, at + 3 * REGISTER, d)
    store(halves, at + 4 * REGISTER, e)
    store(halves, at + 5 * REGISTER, f)
    store(halves, at + 6 * REGISTER, g)
    store(halves, at + 7 * REGISTER, h)


@compiled
def score_pairs(
    values: Floats,
    begin: int,
    blocks: Floats,
    edges: Indices,
    intercepts: Floats,
    by_pair: Floats,
    by_class: Floats,
) -> None:
    """Fill `by_class` for the rows from `begin` on, and `by_pair` too unless it is empty."""
    classes, width = len(edges) - 1, -(-len(by_class) // REGISTER) * REGISTER
    size, line = classes * width, _BLOCK * REGISTER
    votes = aligned(np.zeros(2 * size + 2 * _BLOCK * line + 8))
    sums, halves = votes[size:], votes[2 * size :]
    for one in range(0, classes, _BLOCK):
        for other in range(one, classes, _BLOCK):
            one_end, other_end = min(one + _BLOCK, classes), min(other + _BLOCK, classes)
            ours, theirs = blocks[other // _BLOCK], blocks[one // _BLOCK]
            for row in range(0, width, REGISTER):
                for a in range(one, one_end):
                    _halves(values, begin + row, ours, edges[a], edges[a + 1], halves, (a - one) * line)
                mirror = _BLOCK * line if other > one else 0
                for b in range(other, other_end if mirror else 0):
                    _halves(
                        values,
                        begin + row,
                        theirs,
                        edges[b],
                        edges[b + 1],
                        halves,
                        mirror + (b - other) * line,
                    )
                for a in range(one, one_end):
                    won, total = load_register(votes, a * width + row), load_register(sums, a * width + row)
                    for b in range(max(a + 1, other), other_end):
                        pair, at = np.uint64(a * (2 * classes - a - 1) // 2 + b - a - 1), b * width + row
                        score = load_register(halves, (a - one) * line + (b - other) * REGISTER)
                        score = score + load_register(
                            halves, mirror + (b - other) * line + (a - one) * REGISTER
                        )
                        score = score + intercepts[pair]
                        lost = if_greater(0.0, score, 1.0, 0.0)
                        won, total = won + (1.0 - lost), total + score
                        store(votes, at, load_register(votes, at) + lost)
                        store(sums, at, load_register(sums, at) - score)
                        if len(by_pair):
                            store(by_pair, np.int64(pair) * by_pair.shape[1] + row, score)
                    store(votes, a * width + row, won)
                    store(sums, a * width + row, total)
    for row in range(len(by_class)):
        for label in range(classes):
            by_class[row, label] = _class_score(votes[label * width + row], sums[label * width + row])
