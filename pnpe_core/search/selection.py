"""A whole search: from the axes and the folds to the winner."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from pnpe_core.arrays import TINY, Floats
from pnpe_core.search import automatic
from pnpe_core.search.cross_validation import CrossValidator, Point
from pnpe_core.search.folds import FoldIndices
from pnpe_core.search.ranking import rank
from pnpe_core.search.results import Candidate, Selection


def select(
    validator: CrossValidator,
    grid: Mapping[str, Sequence[float]],
    centres: Mapping[str, float],
    splits: Sequence[FoldIndices],
    ranks: Floats,
    metric: str,
) -> Selection:
    """`grid` holds the axes that the caller listed, and `centres` those whose range is ours to pick."""
    listed = {**grid, **automatic.first_net(centres)}
    axes = {name: sorted(set(values), key=_in_order) for name, values in listed.items()}
    middle = {name: values[(len(values) - 1) // 2] for name, values in axes.items()} | dict(centres)

    def oddness(point: Point) -> float:
        return sum(_distance(value, middle[name]) for name, value in point)

    def ranked() -> dict[Point, Candidate]:
        """A tie goes to the most ordinary candidate."""
        return rank(validator.rounds, lambda point: (oddness(point), str(point)))

    # Time may run out, so the middle of the grid comes first.
    points = sorted(
        (tuple(zip(axes, values, strict=True)) for values in product(*axes.values())), key=oddness
    )
    if splits and centres:
        automatic.halve(validator, points, centres, splits, ranks, lambda: list(ranked()))
    elif splits:
        validator.score(points, splits, len(ranks), validator.seconds_left)
    candidates = list(ranked().values())
    best = candidates[0].params if candidates else middle
    warnings = [] if not candidates else _edge_warnings(best, [candidate.params for candidate in candidates])
    if validator.was_cut_short:
        warnings.append(
            "The search was cut short, so a better candidate may not have been scored. Raise its max_seconds."
        )
    if not candidates:
        cause = (
            f" {validator.first_error}"
            if validator.first_error
            else ""
            if splits
            else " The rows are too few to split."
        )
        warnings.append(f"No candidate got a score, so the middle of the grid was taken.{cause}")
    return Selection(
        best, candidates, metric, len(splits), validator.elapsed, not validator.was_cut_short, warnings
    )


def _in_order(value: Any) -> tuple[bool, Any]:
    return isinstance(value, str), value  # gamma may be "scale"


def _distance(one: Any, other: Any) -> float:
    if isinstance(one, str) or isinstance(other, str):
        return 0.0
    return abs(math.log((abs(one) + TINY) / (abs(other) + TINY)))


def _edge_warnings(best: Mapping[str, Any], tried: Sequence[Mapping[str, Any]]) -> list[str]:
    warnings = []
    for name, value in best.items():
        numbers = [params[name] for params in tried if not isinstance(params[name], str)]
        low, high = min(numbers, default=0), max(numbers, default=0)
        is_least_possible = (name, value) in (("epsilon", 0), ("degree", 1), ("coef0", 0))
        if low < high and value in (low, high) and not is_least_possible:
            side = "lower" if value == low else "higher"
            warnings.append(f"The best {name}, {value:g}, is on the edge of the grid. Try {side} values too.")
    return warnings
