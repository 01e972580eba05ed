"""What a running job tells of itself."""

import math
from dataclasses import asdict
from typing import Literal, Self

from pydantic import BaseModel

from app.training.report import Candidate
from pnpe_core import Progress

Phase = Literal["search", "validation", "final"]


class SearchState(BaseModel):
    metric: str
    candidates: list[Candidate]
    planned: int


class JobProgress(BaseModel):
    phase: Phase
    stage: str
    problem: int
    problems: int
    primal: float | None
    dual: float | None
    gap: float | None
    support_vectors: int
    elapsed: float
    search: SearchState | None = None

    @classmethod
    def of(cls, phase: Phase, progress: Progress) -> Self:
        fields = asdict(progress)
        fields.update({name: None for name in ("primal", "dual", "gap") if not math.isfinite(fields[name])})
        return cls(phase=phase, **fields)
