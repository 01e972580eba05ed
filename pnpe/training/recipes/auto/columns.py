"""What the kernel's parameters start from: each column's knots and scale, and each level's place."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pnpe.features.metric import Metric, Parts
from pnpe.training.recipes.auto.encoding import typical_square, usual_range

MOST_NARROW = 96  # numbers: with more, only a shortlist is warped, since a warp costs three inner products
_SHORTLIST, _SCREENING_BINS = 48, 8
_QUANTILES = 16  # of the rows, and as many of the distinct values
_ROUNDING = 1e-13  # of a column's range: values so near are one, or ranks would magnify rounding errors
_UNLIKE_SPANS = 10  # as between an income and an age, but not two pixels
_FEWEST_TO_PLACE = 20  # rows of a level: with fewer, its place would give their targets away
_FEWEST_CODES, _FEWEST_A_CODE, _LEAST_GAP = 8, 8, 1e-9
_JAGGED = 6.0  # the upper quartile of the bends, where chance gives 1.3
_PRIOR_ROWS, _LEAST_SPREAD = 10, 0.05  # shrink a level's mean, and a column of them
_SAMPLE_ROWS, _SAMPLE_VALUES, _SCALING_ROWS = 20_000, 4_000_000, 1000


class Survey(NamedTuple):
    metric: Metric  # its numbers, and each of its blocks, have a mean squared distance of 1 between rows
    rises: (
        np.ndarray
    )  # of each warp from knot to knot, had it followed the rank, the value or the distinct values
    is_placed: np.ndarray  # for each level


def survey(parts: Parts, levels: list[int], targets: sparse.csr_array, seed: int) -> Survey:
    """`targets` has one column of numbers, or a column for each class."""
    height, width = parts.numbers.shape
    rows = np.random.default_rng(seed).permutation(height)[
        : min(_SAMPLE_ROWS, _SAMPLE_VALUES // (width + 1) + 500)
    ]
    (low, high), sample = usual_range(parts.numbers), targets[rows]
    numbers = parts.numbers[rows].clip(low, high)
    within = (numbers - low) / np.where(high > low, high - low, 1.0)
    warped = varied = np.flatnonzero(np.ptp(within, axis=0) > 0)
    spreads, spans = within.std(axis=0), (high - low)[varied]
    factors = np.zeros(width)
    factors[varied] = 1 / spreads[varied]
    if len(varied) > MOST_NARROW:
        scores = [_explained(_bins(within[:, column]), sample) for column in varied]
        warped = np.sort(varied[np.argsort(scores, kind="stable")[-_SHORTLIST:]])
        if spans.max() <= _UNLIKE_SPANS * np.median(spans):
            factors[varied] = spans / spans.max()
    warps = [_warp(np.sort(numbers[:, column])) for column in warped]
    for column in warped.tolist():
        if (lookup := _lookup(numbers[:, column], sample)) is not None:
            warped, warps = np.append(warped, column), [*warps, lookup]
    places = [_places(codes, count, targets) for codes, count in zip(parts.codes.T, levels, strict=True)]
    metric = Metric(
        levels=levels,
        radii=np.ones(sum(levels)),
        places=np.concatenate([[], *(own for own, _ in places)]),
        placed=[number for number, (_, is_placed) in enumerate(places) if is_placed.any()],
        warped=warped.tolist(),
        knots=np.ravel([knots for knots, _ in warps]),
        heights=np.zeros(0),
        low=low,
        high=high,
        centres=within.mean(axis=0),
        factors=factors / (np.sqrt(2) * np.linalg.norm(factors * spreads) or 1.0),
        block_factors=np.array(
            [typical_square(block[rows[:_SCALING_ROWS]]) ** -0.5 for block in parts.blocks]
        ),
    )
    rises = np.array([own for _, own in warps]).reshape(len(warps), 3, 2 * _QUANTILES)
    return Survey(metric, rises, np.concatenate([np.zeros(0, bool), *(own for _, own in places)]))


def _warp(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The knots, and three sets of rises that each give the column a deviation of 1."""
    is_new = np.append(True, np.diff(ordered) > _ROUNDING * (ordered[-1] - ordered[0]))
    knots = distinct = ordered[is_new]
    ordered = distinct[np.cumsum(is_new) - 1]
    if len(distinct) > 2 * _QUANTILES + 1:
        shares = np.linspace(0, 1, _QUANTILES + 1)
        knots = np.union1d(
            np.quantile(ordered, shares, method="nearest"),
            np.quantile(distinct, (shares[1:] + shares[:-1])[1:] / 2, method="nearest"),
        )
    ranks = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")
    values = (knots - knots[0]) / (knots[-1] - knots[0])
    within, spare = (ordered - knots[0]) / (knots[-1] - knots[0]), 2 * _QUANTILES + 1 - len(knots)
    rises = [
        np.pad(np.diff(heights) / np.interp(within, values, heights).std(), (0, spare))
        for heights in (ranks, values, np.searchsorted(distinct, knots))
    ]
    return np.pad(knots, (0, spare), "edge"), np.array(rises)


def _lookup(values: np.ndarray, targets: sparse.csr_array) -> tuple[np.ndarray, np.ndarray] | None:
    """A second warp, through the places of the commonest values, if each is unlike its neighbours.

    So it is with codes and set amounts. No warp that only rises could tell which of them are alike.
    """
    distinct, codes, rows = np.unique(values, return_inverse=True, return_counts=True)
    common = np.sort(np.argsort(-rows, kind="stable")[: 2 * _QUANTILES + 1])
    common = common[rows[common] >= _FEWEST_A_CODE]
    if len(common) < _FEWEST_CODES or np.diff(distinct[common]).min() <= _LEAST_GAP * np.ptp(distinct):
        return None
    places = np.full(len(distinct), len(common))
    places[common] = np.arange(len(common))
    means, rows = _means(places[codes], len(common), targets), rows[common]
    bends = np.diff(means, 2) ** 2 / (1 / rows[:-2] + 4 / rows[1:-1] + 1 / rows[2:])  # 1 on average by chance
    if np.quantile(bends, 0.75) < _JAGGED:
        return None
    heights, spare = means * rows / (rows + _PRIOR_ROWS), 2 * _QUANTILES + 1 - len(common)
    rises = np.pad(np.diff(heights) / np.interp(values, distinct[common], heights).std(), (0, spare))
    return np.pad(distinct[common], (0, spare), "edge"), np.tile(rises, (3, 1))


def _bins(values: np.ndarray) -> np.ndarray:
    edges = np.quantile(values, np.linspace(0, 1, _SCREENING_BINS + 1)[:-1])
    return np.searchsorted(np.unique(edges), values)


def _deviations(codes: np.ndarray, count: int, targets: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """For each code, its rows, and the sums of their targets less the mean."""
    members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), (count, len(codes)))
    rows, sums = np.bincount(codes, minlength=count), (members @ targets).toarray()
    return rows, sums - np.outer(rows, sums.sum(axis=0) / len(codes))


def _explained(codes: np.ndarray, targets: sparse.csr_array) -> float:
    rows, sums = _deviations(codes, codes.max() + 1, targets)
    return float(((sums**2).sum(axis=1) / np.maximum(rows, 1)).sum())


def _means(codes: np.ndarray, count: int, targets: sparse.csr_array) -> np.ndarray:
    """Each code's mean target, standardised, along the direction in which they differ most.

    Rows with the code `count` belong to none.
    """
    rows, sums = (own[:-1] for own in _deviations(codes, count + 1, targets))
    direction = np.linalg.svd(sums / np.sqrt(rows)[:, None], full_matrices=False)[2][0]
    means = sums @ direction / rows / ((targets @ direction).std() or 1.0)
    return means * (np.sign(means[0]) or 1.0)  # so that a refit finds the same way round


def _places(codes: np.ndarray, count: int, targets: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each common level's shrunken mean target."""
    rows = np.bincount(codes, minlength=count)
    is_placed, places = rows >= _FEWEST_TO_PLACE, np.zeros(count)
    if (common := int(is_placed.sum())) < 3:  # two levels are as far apart as their radii say
        return places, np.zeros(count, bool)
    places[is_placed] = _means(np.where(is_placed, np.cumsum(is_placed) - 1, common)[codes], common, targets)
    places *= rows / (rows + _PRIOR_ROWS)
    return places / (np.sqrt(rows @ places**2 / len(codes)) + _LEAST_SPREAD), is_placed
