"""What a search tells its caller."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Candidate:
    """One set of parameters, and how it scored.

    >>> from pnpe_core import SVCCV
    >>> selection = SVCCV(C=1, gamma=1, folds=2).select([[0], [1], [8], [9]], [0, 0, 1, 1])
    >>> selection.candidates[0].score
    1.0
    """

    params: dict[str, float]
    score: float  # the mean over the folds; higher is better
    spread: float  # their standard deviation
    rows: int  # the size of the sample that it was last judged on
    folds: int  # how many gave a score
    scores: tuple[float, ...] = field(default=(), compare=False, repr=False)  # by fold, with NaN for none
    fit_seconds: tuple[float, ...] = field(default=(), compare=False, repr=False)
    score_seconds: tuple[float, ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class SearchProgress:
    """What a search's callback gets.

    >>> from pnpe_core import SVCCV
    >>> reports = []
    >>> search = SVCCV(C=[1, 2], gamma=1, folds=2)
    >>> _ = search.select([[0], [1], [8], [9]], [0, 0, 1, 1], callback=reports.append)
    >>> len(reports[-1].candidates), reports[-1].planned
    (2, 2)
    """

    candidates: list[Candidate]
    planned: int  # so far; an automatic search adds more as it goes
    elapsed: float


@dataclass(frozen=True)
class Selection:
    """The outcome of a search.

    >>> from pnpe_core import SVCCV
    >>> selection = SVCCV(C=[1], gamma=1, folds=2).select([[0], [1], [8], [9]], [0, 0, 1, 1])
    >>> selection.best, selection.complete
    ({'C': 1}, True)
    """

    best: dict[str, float]
    candidates: list[Candidate]  # the best first
    metric: str
    folds: int
    seconds: float
    complete: bool  # false if time ran out, or the callback stopped it
    warnings: list[str]


SearchCallback = Callable[[SearchProgress], object]
