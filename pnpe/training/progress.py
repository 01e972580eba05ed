"""What a running job tells of itself."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Literal

from pydantic import BaseModel, Field

from pnpe.training.report import Candidate
from pnpe_core import Progress

Phase = Literal["search", "validation", "final"]
Stage = Literal["reading", "kernel", "trial", "scoring"]  # those outside the engine


class SearchState(BaseModel):
    metric: str
    candidates: list[Candidate]
    planned: int


class TargetProgress(BaseModel):
    name: str
    number: int = Field(description="From 1.")
    of: int


class JobProgress(BaseModel):
    phase: Phase
    stage: str
    problem: int = Field(description="Of the pairs of classes, a search's candidates, or the kernel's steps.")
    problems: int
    primal: float | None
    dual: float | None
    gap: float | None
    support_vectors: int
    elapsed: float
    search: SearchState | None = None
    target: TargetProgress | None = Field(default=None, description="Of a list of targets, the current one.")


class Reporter:
    """Turns the engine's reports into the job's. They keep the search's last state once it has ended."""

    def __init__(self, send: Callable[[JobProgress], None]) -> None:
        self._send = send
        self._search: SearchState | None = None

    def searching(self, state: SearchState, elapsed: float) -> None:
        self._search = state
        self._send(
            JobProgress(
                phase="search",
                stage="search",
                problem=len(state.candidates),
                problems=state.planned,
                primal=None,
                dual=None,
                gap=None,
                support_vectors=0,
                elapsed=elapsed,
                search=state,
            )
        )

    def calibrating(self) -> "Reporter":
        """For the fit of a fold, which is not the model's."""
        changes = {"stage": "calibration", "search": self._search}
        return Reporter(lambda progress: self._send(progress.model_copy(update=changes)))

    def stepping(self, phase: Phase, stage: Stage, step: int, steps: int, elapsed: float) -> None:
        objectives = dict.fromkeys(("primal", "dual", "gap"))
        place = {"stage": stage, "problem": step, "problems": steps, "support_vectors": 0}
        self._send(JobProgress.model_validate({"phase": phase, "elapsed": elapsed, **place, **objectives}))

    def fitting(self, phase: Phase, progress: Progress) -> None:
        fields = asdict(progress)
        fields.update({name: None for name in ("primal", "dual", "gap") if not math.isfinite(fields[name])})
        self._send(JobProgress(phase=phase, search=self._search, **fields))
