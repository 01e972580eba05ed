"""The rows and the solutions of all pairs of classes, in arrays: 1,000 classes have half a million pairs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pnpe_core.arrays import Floats, Indices
from pnpe_core.certificate import RECORD, Certificate, CertificateTable
from pnpe_core.solvers.solution import Solution, Start


class ClassRows(NamedTuple):
    rows: Indices  # of the engine's matrix, by class and then in order
    edges: Indices  # where each class begins among them, and where the last ends
    bounds: Floats
    huber: float

    def span(self, label: int) -> slice:
        return slice(self.edges[label], self.edges[label + 1])


def pair_of(number: int, classes: int) -> tuple[int, int]:
    """The classes of a pair, in the order (0, 1), (0, 2) and so on."""
    ends = np.cumsum(np.arange(classes - 1, 0, -1))
    first = int(np.searchsorted(ends, number, side="right"))
    return first, int(classes + number - ends[first])


class PairStarts(Sequence[Start]):
    """A start for each pair, made on demand from coefficients in the model's layout. A row of -1 is gone."""

    def __init__(
        self, rows: Indices, edges: Indices, coefficients: Floats, biases: Floats, stretch: float
    ) -> None:
        self.rows, self.edges, self.coefficients = rows, edges, coefficients
        self.biases, self.stretch = biases, stretch

    def __len__(self) -> int:
        return len(self.biases)

    def __getitem__(self, number: Any) -> Any:
        if not 0 <= number < len(self):
            raise IndexError(number)
        first, second = pair_of(number, len(self.edges) - 1)
        one, other = (slice(self.edges[label], self.edges[label + 1]) for label in (first, second))
        rows = np.append(self.rows[one], self.rows[other])
        beta = np.append(self.coefficients[second - 1, one], self.coefficients[first, other])
        return Start(rows[beta != 0], beta[beta != 0], self.biases[number], self.stretch)


class PairSolutions:
    """The coefficients are in the model's layout, with a column for each of the classes' rows."""

    def __init__(self, classes: ClassRows) -> None:
        self.classes, self.count = classes, len(classes.edges) - 1
        pairs = self.count * (self.count - 1) // 2
        self.coefficients = np.zeros((self.count - 1, len(classes.rows)))
        self.biases, self.records = np.zeros(pairs), np.zeros(pairs, RECORD)
        self.is_solved, self._scope = np.zeros(pairs, bool), "exact"
        self._objective = "hinge"

    def as_starts(self) -> PairStarts:
        return PairStarts(self.classes.rows, self.classes.edges, self.coefficients, self.biases, 1.0)

    def lay(self, starts: PairStarts, height: int) -> None:
        """Begin from the coefficients of an earlier model, where its vectors still are in the same class."""
        places, labels = np.full(height + 1, -1), np.arange(self.count)  # the last entry is row -1's
        places[self.classes.rows] = np.arange(len(self.classes.rows))
        places, owners = places[starts.rows], np.repeat(labels, np.diff(starts.edges))
        is_kept = (self.classes.edges[owners] <= places) & (places < self.classes.edges[owners + 1])
        self.coefficients[:, places[is_kept]] = starts.coefficients[:, is_kept]

    def put(self, number: int, solution: Solution) -> None:
        first, second = pair_of(number, self.count)
        for label, line in ((first, second - 1), (second, first)):
            span = self.classes.span(label)
            members, own = self.classes.rows[span], self.coefficients[line, span]
            places = np.searchsorted(members, solution.rows)
            is_member = np.append(members, -1)[places] == solution.rows
            own[:] = 0.0
            own[places[is_member]] = solution.beta[is_member]
        self.biases[number], self.records[number] = solution.bias, solution.certificate.as_record()
        self.is_solved[number] = True
        if solution.certificate.scope != "exact":
            self._scope = solution.certificate.scope
        if solution.certificate.objective != "hinge":
            self._objective = solution.certificate.objective

    def certificate(self) -> Certificate:
        return Certificate.of_all(CertificateTable(self.records, self._scope, self._objective))
