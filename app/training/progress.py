"""What a running job tells of itself."""

import math
from dataclasses import asdict
from typing import Literal, Self

from pydantic import BaseModel

from pnpe_core import Progress

Phase = Literal["validation", "final"]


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

    @classmethod
    def of(cls, phase: Phase, progress: Progress) -> Self:
        fields = asdict(progress)
        fields.update({name: None for name in ("primal", "dual", "gap") if not math.isfinite(fields[name])})
        return cls(phase=phase, **fields)
