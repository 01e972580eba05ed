"""The evidence that comes with a model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Certificate:
    """`primal` is the true objective of the model, and no model's objective is below `dual`.

    With several binary problems the objectives and the counts are sums, `gap` and `violation` are the worst,
    and `problems` holds each one's own certificate, in the order of `intercept_`.
    """

    primal: float
    dual: float
    gap: float
    violation: float
    converged: bool
    proved: bool
    newton_steps: int
    pair_steps: int
    kernel_evaluations: int
    problems: tuple["Certificate", ...] = ()

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"problems": [problem.as_dict() for problem in self.problems]}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Certificate":
        return replace(cls(**fields), problems=tuple(map(cls.from_dict, fields["problems"])))

    @classmethod
    def of_all(cls, parts: Sequence["Certificate"]) -> "Certificate":
        if len(parts) == 1:
            return parts[0]
        return cls(
            primal=sum(part.primal for part in parts),
            dual=sum(part.dual for part in parts),
            gap=max(part.gap for part in parts),
            violation=max(part.violation for part in parts),
            converged=all(part.converged for part in parts),
            proved=all(part.proved for part in parts),
            newton_steps=sum(part.newton_steps for part in parts),
            pair_steps=sum(part.pair_steps for part in parts),
            kernel_evaluations=sum(part.kernel_evaluations for part in parts),
            problems=tuple(parts),
        )


def relative_gap(dual: float, gap: float, floor: float = 1e-300) -> float:
    return gap / max(abs(dual), abs(dual + gap), floor)
