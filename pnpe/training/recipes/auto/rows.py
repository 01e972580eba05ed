"""Which rows a fit uses, and what each weighs."""

from dataclasses import replace

import numpy as np

from pnpe.training.data.examples import Examples

# The cost of a fit grows with the square of its rows. A pair of many classes has only some of them.
MOST_ROWS, MOST_WIDE_ROWS, MOST_WITH_MANY_CLASSES = 40_000, 25_000, 100_000
_WIDE = 200  # features
_VALUES_A_SECOND, _OF_FEATURES = 2e7, 100  # rows squared for each second of a budget, with so many features
_FEWEST_ROWS = 500


def weights(examples: Examples) -> np.ndarray:
    """With a mean of 1 over the rows that count, so that their scale does not matter."""
    if examples.weights is None:
        return np.ones(len(examples))
    relative = examples.weights / examples.weights.max()
    return relative / relative[examples.weighted].mean()


def affordable(examples: Examples, seconds: float, seed: int, has_many_classes: bool = False) -> Examples:
    """All the rows, or a sample that keeps the rarer classes whole and whose weights make up for that."""
    inputs, counted = examples.inputs, examples.weighted
    features = len(inputs.values) + sum(examples.schema.widths.values())
    features += 0 if inputs.sparse is None else inputs.sparse.nnz // len(examples)
    most = MOST_WITH_MANY_CLASSES if has_many_classes else MOST_WIDE_ROWS if features > _WIDE else MOST_ROWS
    most = int(
        min(most, max((seconds * _VALUES_A_SECOND / (1 + features / _OF_FEATURES)) ** 0.5, _FEWEST_ROWS))
    )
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
    sample = examples[kept]
    return replace(sample, weights=weights(sample) * (counts / np.maximum(quotas, 1))[labels[kept]])


def _quotas(counts: np.ndarray, most: int) -> np.ndarray:
    """In proportion to the roots of the counts, but no class gives more than it has."""
    quotas, left, roots = np.zeros_like(counts), most, np.sqrt(counts)
    order = np.argsort(counts, kind="stable")
    for label, remaining in zip(order, np.cumsum(roots[order][::-1])[::-1], strict=True):
        quotas[label] = min(counts[label], max(int(left * roots[label] / remaining), 1))
        left -= quotas[label]
    return quotas
