"""A search that picks its own ranges.

The candidates lie on a lattice with steps of 4, around values that suit the data's scale. A wide net is
judged on a small sample. The best quarter go on to one four times as large, and so on up to all the rows. At
each size the search also walks from the leader to its neighbours, so it can leave the first net.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

from pnpe_core.arrays import Floats
from pnpe_core.search.cross_validation import CrossValidator, Point
from pnpe_core.search.folds import FoldIndices

STEP = 4.0  # scores change slowly enough that the best point is near the best value
FIRST_STEPS = {"C": range(-1, 6), "gamma": range(-3, 3)}  # from the centre
_FARTHEST_STEPS = {"C": (-5, 8), "gamma": (-8, 6)}  # beyond these, fits are slow or all alike
_FIRST_ROWS, _GROWTH = 2500, 4  # a quarter of the candidates on four times the rows cost about as much
_SAMPLE_FOLDS, _LEAST_SAMPLE_TEST = 2, 3000  # test rows that tell accuracies a point apart
_LEAST_SURVIVORS, _MOST_WALKS = 3, 4  # a sample's leader is often not the whole's
_RESERVE = 0.8  # of the larger samples' even share of the time


def first_net(centres: Mapping[str, float]) -> dict[str, list[float]]:
    return {name: [centre * STEP**step for step in FIRST_STEPS[name]] for name, centre in centres.items()}


def halve(
    validator: CrossValidator,
    points: list[Point],
    centres: Mapping[str, float],
    splits: Sequence[FoldIndices],
    ranks: Floats,
    ranked: Callable[[], list[Point]],
) -> None:
    """`ranked` gives the points that have been judged, the best first."""
    shares = [1.0]
    while shares[0] * len(ranks) > _FIRST_ROWS:
        shares.insert(0, shares[0] / _GROWTH)
    for rung, share in enumerate(shares):
        rows = int((ranks < share).sum())
        sample = splits if share == 1 else [_sample(split, ranks, share) for split in splits[-_SAMPLE_FOLDS:]]
        reserve = validator.seconds_left * (1 - 1 / (len(shares) - rung)) * _RESERVE
        tried, survivors = set(points), max(len(points) // _GROWTH, _LEAST_SURVIVORS)
        for _ in range(1 + _MOST_WALKS):
            validator.score(points, sample, rows, validator.seconds_left - reserve)
            if not ranked():
                return
            points = [point for point in _neighbours(ranked()[0], centres) if point not in tried]
            if not points or validator.seconds_left <= reserve:
                break
            tried.update(points)
        points = ranked()[:survivors]


def _sample(split: FoldIndices, ranks: Floats, share: float) -> FoldIndices:
    """Scoring is cheap, so a sample is tested on more than its share: that is what tells candidates apart."""
    test_share = max(share, _LEAST_SAMPLE_TEST / len(split.test))
    return FoldIndices(split.train[ranks[split.train] < share], split.test[ranks[split.test] < test_share])


def _neighbours(point: Point, centres: Mapping[str, float]) -> list[Point]:
    """One step along each axis, and along the ridge where a higher C makes up for a lower gamma."""
    moves = [dict(zip(centres, steps, strict=True)) for steps in product((-1, 0, 1), repeat=len(centres))]
    limits, near = {name: [STEP**end for end in _FARTHEST_STEPS[name]] for name in centres}, []
    for move in (move for move in moves if any(move.values()) and abs(sum(move.values())) < 2):
        params = {name: value * STEP ** move.get(name, 0) for name, value in point}
        if all(low <= params[name] / centres[name] <= high for name, (low, high) in limits.items()):
            near.append(tuple(params.items()))
    return near
