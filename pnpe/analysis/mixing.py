"""Rows that take some of their columns from other rows."""

import numpy as np

from pnpe.features.inputs import Inputs


def mix(inputs: Inputs, rows: np.ndarray, donors: np.ndarray, swapped: np.ndarray) -> Inputs:
    """Each of `rows`, with its donor's values where `swapped` is true.

    `swapped` has a column for each of the dense columns and then the sparse ones, and a line for each row or
    one for all.
    """
    values = {
        name: column[np.where(swapped[:, place], donors, rows)]
        for place, (name, column) in enumerate(inputs.values.items())
    }
    if inputs.sparse is None:
        return Inputs(len(rows), values)
    theirs = swapped[:, len(values) :]
    mixed = (inputs.sparse[rows].multiply(~theirs) + inputs.sparse[donors].multiply(theirs)).tocsr()
    mixed.eliminate_zeros()
    mixed.sort_indices()
    return Inputs(len(rows), values, mixed)


def width(inputs: Inputs) -> int:
    """Of `swapped`."""
    return len(inputs.values) + (0 if inputs.sparse is None else inputs.sparse.shape[1])
