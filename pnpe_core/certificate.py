"""The evidence that comes with a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pnpe_core.arrays import TINY

MOST_LISTED = 5000  # problems in `as_dict`: those of 100 classes, or a megabyte of JSON
RECORD = np.dtype(
    [
        *((name, "<f8") for name in ("primal", "dual", "gap", "violation")),
        *((name, "?") for name in ("converged", "proved")),
        ("newton_steps", "<i4"),
        *((name, "<i8") for name in ("pair_steps", "kernel_evaluations")),
    ]
)
_NAMES = RECORD.names or ()
MERGING: dict[str, Any] = {
    "gap": np.maximum,
    "violation": np.maximum,
    "converged": np.logical_and,
    "proved": np.logical_and,
}


@dataclass(frozen=True)
class Certificate:
    """`primal` is the true objective of the model, and no model within `scope` has one below `dual`.

    With several binary problems the objectives and the counts are sums, `gap` and `violation` are the worst,
    and `problems` holds each one's own certificate, in the order of `intercept_`. Cells are summed
    in the same way.

    >>> from pnpe_core import SVC
    >>> certificate = SVC().fit([[0.0], [1.0], [2.0]], ["a", "b", "c"]).certificate_
    >>> certificate.proved, certificate.gap <= 1e-3, certificate.scope, len(certificate.problems)
    (True, True, 'exact', 3)
    """

    primal: float
    dual: float
    gap: float
    violation: float
    converged: bool
    proved: bool
    newton_steps: int
    pair_steps: int  # of SMO
    kernel_evaluations: int
    problems: Sequence["Certificate"] = ()
    scope: str = "exact"  # what the proof covers: here, every model of this kernel
    objective: str = "hinge"  # or "huber", if the figures are those of the smoothed loss
    # If the scope is "cells": how many there are, and how many are optimal only over a basis.
    cells: int | None = None
    cells_with_bases: int | None = None

    @property
    def has_basis(self) -> bool:
        return self.scope == "basis" or bool(self.cells_with_bases)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def as_dict(self, most_listed: int = MOST_LISTED) -> dict[str, Any]:
        """Plain values, for JSON. The problems are left out if there are more than `most_listed`."""
        listed = self.problems if len(self.problems) <= most_listed else ()
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given | {"problems": [problem.as_dict() for problem in listed]}

    def as_record(self) -> tuple[Any, ...]:
        return tuple(self[name] for name in _NAMES)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Certificate":
        whole, parts = cls(**fields), [cls.from_dict(part) for part in fields["problems"]]
        return replace(
            whole, problems=CertificateTable(records(parts), whole.scope, whole.objective) if parts else ()
        )

    @classmethod
    def of_all(cls, parts: Sequence["Certificate"]) -> "Certificate":
        if len(parts) == 1:
            return parts[0]
        table = (
            parts
            if isinstance(parts, CertificateTable)
            else CertificateTable(records(parts), parts[0].scope, parts[0].objective)
        )
        totals: dict[str, Any] = {
            name: MERGING.get(name, np.add).reduce(table.records[name]).item() for name in _NAMES
        }
        return cls(**totals, problems=table, scope=table.scope, objective=table.objective)


class CertificateTable(Sequence[Certificate]):
    """The certificates of many problems in one array: 1,000 classes have half a million."""

    def __init__(self, records: np.ndarray, scope: str = "exact", objective: str = "hinge") -> None:
        self.records, self.scope, self.objective = records, scope, objective

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return CertificateTable(self.records[place], self.scope, self.objective)
        return replace(Certificate(*self.records[place].item()), scope=self.scope, objective=self.objective)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and np.array_equal(self.records, records(other))

    def __hash__(self) -> int:
        return hash(self.records.tobytes())

    def __repr__(self) -> str:
        return f"<{len(self):,} certificates>"


def records(certificates: Iterable[Certificate]) -> np.ndarray:
    if isinstance(certificates, CertificateTable):
        return certificates.records
    return np.array([certificate.as_record() for certificate in certificates], RECORD)


def relative_gap(dual: float, gap: float, floor: float = TINY) -> float:
    return gap / max(abs(dual), abs(dual + gap), floor)


def violation_bound(tol: float) -> float:
    """In margin units. A tenth decides few labels, and a tighter `tol` should tighten this too."""
    return min(0.1, 100 * tol)
