"""Deals an earlier model's vectors out to the cells that their rows are now in."""

from typing import Any, Self

import numpy as np

from pnpe_core.arrays import Indices
from pnpe_core.cells.model import CellModel, lines_among, pairs_among
from pnpe_core.cells.routing import groups
from pnpe_core.fitting import Fit
from pnpe_core.kernels.functions import Kernel
from pnpe_core.model import KernelModel
from pnpe_core.retraining import find_rows
from pnpe_core.settings import TrainingSet


class Starts:
    def __init__(self, earlier: Fit, found: Indices, rows: TrainingSet, members: list[Indices]) -> None:
        """`found` has the row of each of its vectors, or -1."""
        self._earlier, self._found, self._members = earlier, found, members
        counts, cells = earlier.model.counts, np.full(len(rows.targets) + 1, len(members))
        self._labels = np.repeat(np.arange(len(counts)), counts)
        for number, own in enumerate(members):
            cells[own] = number
        self._vectors = groups(cells[found], len(members) + 1)

    @classmethod
    def of(
        cls, earlier: Fit | None, support_rows: Any, kernel: Kernel, rows: TrainingSet, members: list[Indices]
    ) -> Self | None:
        """None if the earlier model is of no use here."""
        if earlier is None:
            return None
        model = earlier.model
        if type(model.kernel) is not type(kernel) or len(model.counts) != max(rows.classes, 1):
            return None
        if model.certificate.has_basis:  # it has no duals
            return None
        return cls(earlier, find_rows(model.vectors, model.support, rows.X, support_rows), rows, members)

    def for_cell(self, number: int, present: Indices) -> Fit | None:
        model, own = self._earlier.model, self._vectors[number]
        if not len(own := own[np.isin(self._labels[own], present)]):
            return None
        counts, intercepts = (
            np.bincount(self._labels[own], minlength=len(model.counts))[present],
            model.intercepts,
        )
        if isinstance(model, CellModel):  # those of the cell that most of the vectors were in
            intercepts = model.part(int(np.bincount(model.cells.owners[own]).argmax())).intercepts
        part = KernelModel(
            model.kernel,
            np.empty((0, 0)),
            np.searchsorted(self._members[number], self._found[own]),
            counts,
            model.coefficients[lines_among(present, counts), own],
            intercepts[pairs_among(present, len(model.counts))],
            model.certificate,
        )
        return Fit(part, self._earlier.C)
