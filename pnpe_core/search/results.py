"""What a search tells its caller."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    params: dict[str, float]
    score: float  # the mean over the folds; higher is better
    spread: float  # their standard deviation
    rows: int  # the size of the sample that it was last judged on
    folds: int  # how many gave a score


@dataclass(frozen=True)
class SearchProgress:
    candidates: list[Candidate]
    planned: int  # so far; an automatic search adds more as it goes
    elapsed: float


@dataclass(frozen=True)
class Selection:
    best: dict[str, float]
    candidates: list[Candidate]  # the best first
    metric: str
    folds: int
    seconds: float
    complete: bool  # false if time ran out, or the callback stopped it
    warnings: list[str]


SearchCallback = Callable[[SearchProgress], object]
