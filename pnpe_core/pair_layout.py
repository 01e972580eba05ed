"""LIBSVM's layout: vectors grouped by class, each with a coefficient for every other class."""

import numpy as np
from scipy import sparse

from pnpe_core.arrays import Floats, Indices, Matrix


def pair_numbers(classes: int) -> Indices:
    """For each class, the numbers of its pairs, in the order of the other classes."""
    numbers = np.zeros((classes, classes), np.int64)
    numbers[np.triu_indices(classes, 1)] = np.arange(classes * (classes - 1) // 2)
    return (numbers + numbers.T)[~np.eye(classes, dtype=bool)].reshape(classes, classes - 1)


def pair_sums(values: Matrix, coefficients: Floats, counts: Indices) -> Matrix:
    """For each pair, the sum of its coefficients times `values`, which has a row for each support vector."""
    numbers = pair_numbers(max(len(counts), 2))[np.repeat(np.arange(len(counts)), counts)].T
    places = numbers.ravel(), np.tile(np.arange(coefficients.shape[1]), len(coefficients))
    shape = len(coefficients) * (len(coefficients) + 1) // 2, coefficients.shape[1]
    return sparse.csr_matrix((coefficients.ravel(), places), shape) @ values
