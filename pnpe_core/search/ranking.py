"""Orders candidates that were not all scored on the same folds, or on the same sample."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from pnpe_core.arrays import Floats
from pnpe_core.search.results import Candidate

Key = TypeVar("Key")

_SWEEPS = 20  # of alternating means, which settle in a few


def rank(
    rounds: Mapping[int, Mapping[Key, Candidate]], tie_break: Callable[[Key], Any]
) -> dict[Key, Candidate]:
    """The best first. `rounds` holds the candidates that were scored on each size of sample.

    A larger sample outranks a smaller one, unless time ran out before the smaller one's leader got there.
    """
    ranked: dict[Key, Candidate] = {}
    for _, scored in sorted(rounds.items()):
        if ranked and next(iter(ranked)) not in scored:
            break
        merits = dict(zip(scored, _merits(np.array([each.scores for each in scored.values()])), strict=True))
        in_order = sorted(scored, key=lambda key: (-merits[key], -scored[key].folds, tie_break(key)))
        ranked = {key: scored[key] for key in in_order} | {
            key: ranked[key] for key in ranked if key not in scored
        }
    return ranked


def _merits(scores: Floats) -> Floats:
    """Each line's mean, allowing for how hard the folds are that it has a score on."""
    scores = scores[:, np.isfinite(scores).any(axis=0)]
    merits = np.nanmean(scores, axis=1)
    for _ in range(_SWEEPS if np.isnan(scores).any() else 0):
        merits = np.nanmean(scores - np.nanmean(scores - merits[:, None], axis=0), axis=1)
    return merits
