"""Which rows a fit uses, and what each weighs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pnpe.training.data.examples import Examples
from pnpe.training.specification import Params
from pnpe_core.resources import memory_bytes

# The cost of an exact fit grows with the square of its rows. A pair of many classes has only some of them.
MOST_ROWS, MOST_WITH_MANY_CLASSES = 25_000, 100_000
MOST_SMOOTHED_CLASSES = 8  # with more, the pairs are many and small, and the hinge's solver is far quicker
_REFIT_GROWTH = 1.26  # so that the default refit of an exact model is exact too
# For each second of a budget, with so many features: an exact fit's rows squared, and another's rows.
_VALUES_A_SECOND, _ROWS_A_SECOND, _OF_FEATURES = 2e7, 1e4, 100
_FEWEST_ROWS = 500
_FEWEST_IF_HURRIED = 20_000  # where time is short, fewer rows are not worth a trial of the layouts
_BYTES_A_FEATURE = 16  # once it is encoded, as a warp and as a number
_MEMORY_MULTIPLE = 2  # of the solver's memory, for the encoded rows


class RowLimits(NamedTuple):
    exact: int  # the most rows for an exact fit
    rows: int  # and for any


def weights(examples: Examples) -> np.ndarray:
    """With a mean of 1 over the rows that count, so that their scale does not matter."""
    if examples.weights is None:
        return np.ones(len(examples))
    relative = examples.weights / examples.weights.max()
    return relative / relative[examples.weighted].mean()


def limits(examples: Examples, classes: int, seconds: float, params: Params, was_exact: bool) -> RowLimits:
    inputs = examples.inputs
    features = len(inputs.values) + sum(examples.schema.widths.values())
    features += 0 if inputs.sparse is None else inputs.sparse.nnz // len(examples)
    exact = (
        MOST_WITH_MANY_CLASSES if classes > MOST_SMOOTHED_CLASSES else MOST_ROWS
    ) * _REFIT_GROWTH**was_exact
    seconds /= 1 + features / _OF_FEATURES
    in_time = max((seconds * _VALUES_A_SECOND) ** 0.5, _FEWEST_ROWS)
    room = _MEMORY_MULTIPLE * max(memory_bytes(params.memory_mb), memory_bytes(None))
    most = min(seconds * _ROWS_A_SECOND, room / _BYTES_A_FEATURE / max(features, 1))
    is_asked = params.max_vectors or params.cell_rows
    if in_time < exact and min(most, len(examples.weighted)) <= _FEWEST_IF_HURRIED and not is_asked:
        most = 0
    exact = min(exact, in_time)
    return RowLimits(int(exact), int(max(most, exact)))


def sample(examples: Examples, most: int, seed: int) -> Examples:
    """All the rows, or a sample that keeps the rarer classes whole and whose weights make up for that."""
    counted = examples.weighted
    if len(counted) <= most:
        return examples
    labels = examples.targets.strata if examples.targets.classes else np.zeros(len(examples), int)
    counts = np.bincount(labels[counted], minlength=labels.max() + 1)
    quotas, random = _quotas(counts, most), np.random.default_rng(seed)
    order = random.permutation(counted)
    order = order[np.argsort(labels[order], kind="stable")]
    kept = order[np.arange(len(order)) - (np.cumsum(counts) - counts)[labels[order]] < quotas[labels[order]]]
    present, firsts = np.unique(labels, return_index=True)
    kept = np.union1d(kept, firsts[counts[present] == 0])  # a class of no weight stays among the classes
    chosen = examples[kept]
    return replace(chosen, weights=weights(chosen) * (counts / np.maximum(quotas, 1))[labels[kept]])


def _quotas(counts: np.ndarray, most: int) -> np.ndarray:
    """In proportion to the roots of the counts, but no class gives more than it has."""
    quotas, left, roots = np.zeros_like(counts), most, np.sqrt(counts)
    order = np.argsort(counts, kind="stable")
    for label, remaining in zip(order, np.cumsum(roots[order][::-1])[::-1], strict=True):
        quotas[label] = min(counts[label], max(int(left * roots[label] / remaining), 1))
        left -= quotas[label]
    return quotas
