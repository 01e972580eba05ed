"""LIBSVM's layout: vectors grouped by class, each with a coefficient for every other class.

A basis is *shared*: its vectors are grouped so too, but each has a coefficient for every pair. With two
classes the layouts are the same.
"""

import numpy as np
from scipy import sparse

from pnpe_core.arrays import Floats, Indices, Matrix


def pair_numbers(classes: int) -> Indices:
    """For each class, the numbers of its pairs, in the order of the other classes."""
    numbers = np.zeros((classes, classes), np.int64)
    numbers[np.triu_indices(classes, 1)] = np.arange(classes * (classes - 1) // 2)
    return (numbers + numbers.T)[~np.eye(classes, dtype=bool)].reshape(classes, classes - 1)


def is_shared(coefficients: Floats, counts: Indices) -> bool:
    return len(coefficients) > max(len(counts) - 1, 1)


def groups(coefficients: Floats, counts: Indices) -> list[tuple[Indices, slice]]:
    """Runs of vectors, and the pair to which each line of their coefficients belongs."""
    if is_shared(coefficients, counts):
        return [(np.arange(len(coefficients)), slice(0, coefficients.shape[1]))]
    ends = np.cumsum(counts).tolist()
    return list(zip(pair_numbers(max(len(ends), 2)), map(slice, [0, *ends], ends), strict=False))


def unshared(coefficients: Floats, counts: Indices) -> tuple[Indices, Floats, Indices]:
    """A shared basis as LIBSVM needs it: each class but the last has a copy, for its pairs with later ones.

    Return which vector each copy is, their coefficients, and the counts.
    """
    classes, size = len(counts), coefficients.shape[1]
    lines, (first, second) = np.zeros((classes - 1, classes - 1, size)), np.triu_indices(classes, 1)
    lines[second - 1, first] = coefficients
    vectors, counts = np.tile(np.arange(size), classes - 1), np.append(np.full(classes - 1, size), 0)
    return vectors, lines.reshape(classes - 1, -1), counts


def pair_sums(values: Matrix, coefficients: Floats, counts: Indices) -> Matrix:
    """For each pair, the sum of its coefficients times `values`, which has a row for each support vector."""
    if is_shared(coefficients, counts):
        return sparse.csr_matrix(coefficients) @ values
    numbers = pair_numbers(max(len(counts), 2))[np.repeat(np.arange(len(counts)), counts)].T
    places = numbers.ravel(), np.tile(np.arange(coefficients.shape[1]), len(coefficients))
    shape = len(coefficients) * (len(coefficients) + 1) // 2, coefficients.shape[1]
    return sparse.csr_matrix((coefficients.ravel(), places), shape) @ values
