"""Learns the kernel by Adam (Kingma and Ba, 2015) on small batches, at a cost that rows do not raise."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pnpe.features.metric import Parts
from pnpe.training.recipes.auto.batches import BATCH_ROWS, Batches
from pnpe.training.recipes.auto.columns import survey
from pnpe.training.recipes.auto.criterion import sensitivity
from pnpe.training.recipes.auto.geometry import Geometry, Parameters, Shape
from pnpe_core.kernels.composite_engine import CompositeEngine

_RATE, _MOMENTUM, _MEMORY, _STEADY_SHARE = 0.2, 0.8, 0.95, 0.4  # the rate then falls evenly to near 0
_NOISE, _LEAST_NOISE = 0.2, 6e-5  # the first of the targets' variance, the second of the kernel's diagonal
_ROWS_FOR_STEPS, _MOST_STRETCH = 2000, 2.5
_LEAST_CLASS_NOISE = 0.03  # a batch's classes are often separable where the table's are not
_PRIOR = 3.0  # the precision of each parameter that belongs to a column
_FREE = ("noise", "amplitudes", "reaches", "gammas", "blocks")  # of the prior
_POOLED = ("bends", "radii", "places")  # few rows bear on each, so their steps share a scale
_NEAR_SHARE, _NEAR_FROM, _MOST_POOLED_ROWS = 0.5, 0.25, 20_000
# Each round finds its neighbours anew, by the kernel so far. Random batches keep the broad term true.
_POOL_GROWTH, _STEPS_A_ROUND, _RANDOM_EVERY, _REFINING_PACE = 3, 48, 6, 0.5


class Lesson(NamedTuple):
    """The rows to learn from."""

    parts: Parts
    owners: list[str]  # the user's column for each of the numbers
    levels: list[list[str]]  # the name of each code of each category
    targets: np.ndarray  # standardised numbers, or the numbers of classes
    weights: np.ndarray
    units: np.ndarray  # rows that share one would give each other away, so a batch has only one of them

    @property
    def are_classes(self) -> bool:
        return self.targets.dtype.kind == "i"


class Learner:
    def __init__(self, lesson: Lesson, seed: int) -> None:
        self.lesson, rows = lesson, len(lesson.targets)
        chances, columns, values = lesson.weights, np.zeros(rows, int), lesson.targets
        if lesson.are_classes:  # each class gets an equal share of a batch
            chances = lesson.weights / np.bincount(lesson.targets, lesson.weights)[lesson.targets]
            columns, values = lesson.targets, np.ones(rows)
        self.columns = survey(
            lesson.parts,
            list(map(len, lesson.levels)),
            sparse.csr_array((values, (np.arange(rows), columns))),
            seed,
        )
        self.geometry = Geometry(self.columns, lesson.parts)
        self.parameters = self.geometry.start()
        self._batches = Batches(lesson.parts, chances, lesson.units, seed)
        # Rows that are drawn again and again are no more evidence for it.
        self._evidence_rows = min(chances.sum() / np.quantile(chances, 0.999), self._batches.unit_count)
        self._fullest_pool = max(int(2 * self._evidence_rows), BATCH_ROWS)

    def take_over(self, earlier: "Learner") -> None:
        """Start from what it learned on fewer rows. Those may have lacked a level, or a column of flags."""
        theirs = earlier._names()
        for name, own in self._names().items():
            places = {key: place for place, key in enumerate(theirs[name])}
            found = np.array([places.get(key, -1) for key in own], int)
            axis = int(name == "weights")
            taken = earlier.parameters[name].take(found[found >= 0], axis)
            self.parameters[name][(slice(None),) * axis + (found >= 0,)] = taken

    def _names(self) -> dict[str, list[object]]:
        """What each parameter's entries are about."""
        metric, numbers = self.columns.metric, _numbered(self.lesson.owners)
        warped = _numbered([numbers[column] for column in metric.warped])
        levels: list[object] = [(place, name) for place, own in enumerate(self.lesson.levels) for name in own]
        weighed = [*range(len(metric.levels)), *(-1 - place for place in metric.placed), *warped]
        named = {"weights": weighed, "factors": numbers, "sources": warped, "bends": warped}
        return (
            {name: [*range(len(self.parameters[name]))] for name in _FREE}
            | named
            | {"radii": levels, "places": levels}
        )

    @property
    def shape(self) -> Shape:
        return self.geometry.shape(self.parameters)

    @property
    def noise(self) -> float:
        return float(
            _NOISE * np.exp(self.parameters["noise"][0]) + _LEAST_NOISE * sum(self.shape.kernel.amplitudes)
        )

    def run(self, steps: int, goes_on: Callable[[int, int], bool], pace: float = 1.0) -> None:
        """A long table gets more than `steps`: it has more to teach, and its fit takes longer anyway."""
        steps = round(steps * np.clip((self._evidence_rows / _ROWS_FOR_STEPS) ** 0.5, 1, _MOST_STRETCH))

        def batches() -> Iterator[np.ndarray]:
            neighbours = None
            for step in range(1, steps + 1):
                if not goes_on(step - 1, steps):
                    return
                if neighbours is None and (step > _NEAR_FROM * steps or pace < 1):
                    pool = self._batches.draw(min(self._fullest_pool, _MOST_POOLED_ROWS))
                    neighbours = self._batches.neighbours(self.shape, pool)
                is_near = int(step * _NEAR_SHARE) > int((step - 1) * _NEAR_SHARE)
                yield neighbours() if neighbours and is_near else self._batches.draw()

        self._descend(batches(), steps, pace)

    def refine(self, goes_on: Callable[[int, int], bool], threads: int) -> bool:
        """Goes on with neighbours among ever more rows, until they are as close as a long table's own.

        False if those of `run` were about that close.
        """
        most = self._fullest_pool
        if self.lesson.are_classes:  # one rare class must not keep the detail between two common ones unseen
            most = max(most, 4 * int(np.sort(np.bincount(self.lesson.targets, minlength=2))[-2]))
        most = min(most, len(self.lesson.targets))
        if (rounds := round(math.log(most / _MOST_POOLED_ROWS, _POOL_GROWTH))) < 1:
            return False
        order, steps = self._batches.draw(most), rounds * _STEPS_A_ROUND

        def batches() -> Iterator[np.ndarray]:
            sizes, step = np.geomspace(_MOST_POOLED_ROWS, most, rounds + 1)[1:].round().astype(int), 0
            for size in sizes:
                tick = partial(goes_on, step, steps)
                for rows in self._batches.neighbourhoods(
                    self.shape, order[:size], _STEPS_A_ROUND, threads, tick
                ):
                    if not goes_on(step, steps):
                        return
                    step += 1
                    yield rows if step % _RANDOM_EVERY else self._batches.draw()

        self._descend(batches(), steps, _REFINING_PACE)
        return True

    def _descend(self, batches: Iterator[np.ndarray], steps: int, pace: float) -> None:
        means = {name: np.zeros_like(own) for name, own in self.parameters.items()}
        squares = dict(means)
        for step, rows in enumerate(batches, 1):
            if (gradient := self.gradient(rows)) is None:
                self.parameters["noise"] += 1
                continue
            rate = pace * _RATE * min(1.0, (1.03 - step / steps) / (1 - _STEADY_SHARE))
            for name, own in self.parameters.items():
                prior = 0.0 if name in _FREE else _PRIOR * min(1.0, len(rows) / self._evidence_rows)
                slope = gradient[name] + prior * own
                size = slope**2
                if name in _POOLED and size.size:
                    size = (size + size.mean(axis=-1, keepdims=True)) / 2
                means[name] = _MOMENTUM * means[name] + (1 - _MOMENTUM) * slope
                squares[name] = _MEMORY * squares[name] + (1 - _MEMORY) * size
                own -= (
                    rate
                    * means[name]
                    / (1 - _MOMENTUM**step)
                    / (np.sqrt(squares[name] / (1 - _MEMORY**step)) + 1e-3)
                )
            if self.lesson.are_classes:
                self.parameters["noise"][0] = max(
                    self.parameters["noise"][0], np.log(_LEAST_CLASS_NOISE / _NOISE)
                )

    def gradient(self, rows: np.ndarray) -> Parameters | None:
        shape, parts = self.shape, self.lesson.parts.take(rows)
        terms = CompositeEngine(shape.kernel, matrix := shape.metric.apply(parts)).each_term()
        noise = _NOISE * np.exp(self.parameters["noise"][0])
        whole = terms[0] + terms[1]
        whole += 1  # for the intercept
        whole.flat[:: len(rows) + 1] += noise + _LEAST_NOISE * sum(shape.kernel.amplitudes)
        if (weights := sensitivity(whole, self._targets(rows), self.lesson.are_classes)) is None:
            return None
        gradient, by_diagonal = (
            self.geometry.gradient(shape, parts, matrix, terms * weights),
            -weights.trace() / 2,
        )
        gradient["amplitudes"] += by_diagonal * _LEAST_NOISE * np.array(shape.kernel.amplitudes)
        gradient["noise"] = np.array([by_diagonal * noise])
        return gradient if all(np.isfinite(own).all() for own in gradient.values()) else None

    def _targets(self, rows: np.ndarray) -> np.ndarray:
        targets = self.lesson.targets[rows, None]
        if not self.lesson.are_classes:
            return targets.astype(np.float32)
        count = max(len(present := np.unique(targets)), 2)
        centred = ((targets == present) - 1 / count) * count / np.sqrt(count - 1)
        return centred[:, -1 if count == 2 else 0 :].astype(np.float32)


def _numbered(names: Iterable[object]) -> list[object]:
    """Each name with how often it came before."""
    counters: defaultdict[object, Iterator[int]] = defaultdict(itertools.count)
    return [(name, next(counters[name])) for name in names]
