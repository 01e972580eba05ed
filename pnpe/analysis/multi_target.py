"""The evaluations of several targets, as one."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pnpe.analysis.evaluation import ComparedRows, Evaluation
from pnpe.analysis.schemas import EvaluationByTarget
from pnpe.errors import Invalid
from pnpe.multi_target import merged_warnings, naming
from pnpe.scoring.multi_target import side_by_side
from pnpe.scoring.output import Columns
from pnpe.scoring.scored import Scored


@dataclass(frozen=True)
class TargetEvaluations(ComparedRows):
    """Each target has its own rows: those that have it, or that were held out from it."""

    by_target: dict[str, Evaluation]
    omissions: list[str] = field(default_factory=list)

    @property
    def metrics(self) -> EvaluationByTarget:
        return EvaluationByTarget(targets={name: each.metrics for name, each in self.by_target.items()})

    @property
    def warnings(self) -> list[str]:
        return self.omissions + merged_warnings(
            {name: each.warnings for name, each in self.by_target.items()}
        )

    def columns(self, with_scores: bool) -> tuple[Scored, Columns]:
        return side_by_side({name: each.columns(with_scores) for name, each in self.by_target.items()})


def evaluate_each(targets: list[str], evaluate: Callable[[str], Evaluation]) -> TargetEvaluations:
    """A target that no row has is left out, unless all are."""
    found, faults = {}, []
    for name in targets:
        try:
            with naming(name):
                found[name] = evaluate(name)
        except Invalid as error:
            if error.code not in ("no_labels", "missing_column"):
                raise
            faults.append(error)
    if not found:
        raise faults[0]
    return TargetEvaluations(found, [f"Not scored. {error}" for error in faults])
