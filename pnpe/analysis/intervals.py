"""Split conformal prediction: ranges for numbers, and sets of labels for classes.

Each calibration row has a misfit: its error over its spread, or how little the model favoured its label. An
interval holds every answer whose misfit is no larger than that of the wanted share of those rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, Field

from pnpe.analysis.spread import Spread
from pnpe.analysis.unseen import Unseen, effective_rows
from pnpe.errors import Invalid
from pnpe.features.arrays import Floats
from pnpe.features.inputs import Inputs
from pnpe.features.labels import Label
from pnpe.scoring.answer import Addition
from pnpe.scoring.output import as_text
from pnpe.scoring.predictor import Manifest, ModelPart, Outputs, TablePredictor

_MOST_MISFITS = 500  # to store, which puts the levels a fifth of a point apart
_FEWEST_OF_A_CLASS = 20  # for ranks of its own, whose levels are then at most 5 points apart
# Ranges are narrowest on average if they grow less than the errors do, and hardly at all if the spread is
# mostly noise. The calibration rows choose among these powers of it, by the width at the usual levels.
_POWERS, _USUAL_LEVELS = (0.1, 0.4, 0.7, 1.0), np.linspace(0.8, 0.95, 8)
_ROUNDING, _TIE = 1e-9, 1e-6
_LARGEST = np.finfo(float).max


class Ranks(BaseModel):
    """Rising misfits, each with the share of new rows whose own will be no larger."""

    misfits: Floats = np.zeros(0)
    levels: Floats = np.zeros(0)

    @classmethod
    def of(cls, misfits: np.ndarray, weights: np.ndarray) -> Self:
        """A new row is as likely to take any place among these, which makes one place more than rows."""
        if not len(misfits):
            return cls()
        order, rows = np.argsort(misfits), effective_rows(weights)
        levels = np.cumsum(weights[order] / weights.max())
        levels *= rows / (rows + 1) / levels[-1]
        kept = np.unique(np.linspace(0, len(order) - 1, _MOST_MISFITS).round().astype(np.intp))
        return cls(misfits=misfits[order[kept]].clip(max=_LARGEST), levels=levels[kept])

    def limit(self, level: float, otherwise: float) -> float:
        """`otherwise` is for a level that these rows are too few for.

        A refit moves tied rows all at once, so a limit on a tie goes halfway to the next misfit.
        """
        if (place := np.searchsorted(self.levels, level - _ROUNDING)) == len(self.levels):
            return otherwise
        misfit = self.misfits[place]
        tied = np.flatnonzero(np.isclose(self.misfits, misfit, rtol=_TIE, atol=0))
        following = np.append(self.misfits, otherwise)[tied[-1] + 1]
        return float(misfit if len(tied) == 1 else misfit / 2 + following / 2)

    def is_sound(self) -> bool:
        return self.misfits.shape == self.levels.shape == (self.levels.size,) and all(
            np.isfinite(each).all() and (each[1:] >= each[:-1]).all() for each in (self.misfits, self.levels)
        )


class ConformalCalibration(ModelPart):
    member: ClassVar = "calibration.json"
    purpose: ClassVar = "give intervals"

    overall: Ranks = Ranks()
    by_label: list[tuple[Label, Ranks]] = Field(default=[])
    other_labels: Ranks = Ranks()  # those of too few rows, together
    spread: Spread = Spread()
    power: float = Field(default=1.0, ge=0, le=1)
    is_positive: bool = False  # no target was below 0, so no range is

    @classmethod
    def for_labels(cls, rows: Unseen, classes: list[Label]) -> Self:
        """Each class is covered by itself. One limit for all would leave a rare class out of every set."""
        known = np.flatnonzero(rows.truth < len(classes))
        truth, weights = rows.truth[known], rows.weights[known]
        misfits = _label_misfits(rows.outputs)[known, truth]
        common = np.flatnonzero(np.bincount(truth) >= _FEWEST_OF_A_CLASS)

        def ranks(chosen: np.ndarray) -> Ranks:
            return Ranks.of(misfits[chosen], weights[chosen])

        return cls(
            overall=Ranks.of(misfits, weights),
            by_label=[(classes[code], ranks(truth == code)) for code in common],
            other_labels=ranks(~np.isin(truth, common)),
        )

    @classmethod
    def for_numbers(cls, rows: Unseen, spread: Spread, is_positive: bool) -> Self:
        predicted = rows.outputs.predicted
        sizes, spreads = np.abs(rows.truth - predicted), spread.of_rows(rows.inputs, predicted)

        def mean_width(power: float) -> float:
            return float(np.quantile(sizes / spreads**power, _USUAL_LEVELS).mean() * (spreads**power).mean())

        power = min(_POWERS, key=mean_width)
        overall = Ranks.of(sizes / spreads**power, rows.weights)
        return cls(overall=overall, spread=spread, power=power, is_positive=is_positive)

    def fits(self, model: TablePredictor) -> bool:
        return (
            all(each.is_sound() for each in (self.overall, self.other_labels, *dict(self.by_label).values()))
            and bool(model.manifest.classes or (self.overall.misfits >= 0).all())
            and self.spread.fits(model.schema)
        )

    @property
    def highest_level(self) -> float | None:
        levels = self.overall.levels
        return float(np.floor((levels[-1] + _ROUNDING) * 1e6) / 1e6) if len(levels) else None

    def limits(self, level: float, classes: list[Label]) -> np.ndarray:
        """The largest misfit to hold, for each class if any. One of too few rows gets the largest of all."""
        if self.highest_level is None:
            raise Invalid(
                "too_few_rows",
                "Intervals are set on rows that the model was not trained on, and it had none. "
                "Retrain it with `validation` above 0, or with a test set.",
            )
        if level - _ROUNDING > self.overall.levels[-1]:
            raise Invalid(
                "too_few_rows",
                f"This model had too few held-out rows for an `interval` of {level:g}. Ask for at most "
                f"{self.highest_level:g}, or retrain it with more rows held out.",
            )
        own = dict(self.by_label)
        ranks = [own.get(label, self.other_labels) for label in classes] or [self.overall]
        return np.array([each.limit(level, self.overall.misfits[-1]) for each in ranks])


@dataclass(frozen=True)
class PredictedRanges(Addition):
    low: np.ndarray
    high: np.ndarray

    def by_row(self) -> Iterable[Any]:
        return ([float(low), float(high)] for low, high in zip(self.low, self.high, strict=True))

    def columns(self) -> dict[str, np.ndarray]:
        return {"interval_low": self.low, "interval_high": self.high}


@dataclass(frozen=True)
class LabelSets(Addition):
    manifest: Manifest
    held: np.ndarray  # by row and class

    def by_row(self) -> Iterable[Any]:
        return (list(compress(self.manifest.classes, row.tolist())) for row in self.held)

    def columns(self) -> dict[str, np.ndarray]:
        cells = (as_text(" | ".join(compress(self.manifest.spellings, row.tolist()))) for row in self.held)
        return {"interval": np.fromiter(cells, object)}


def intervals(model: TablePredictor, inputs: Inputs, outputs: Outputs, level: float) -> Addition:
    if model.manifest.task == "novelty":
        raise Invalid("invalid_request", "`interval` does not apply to novelty. Leave it out.")
    calibration = model.part(ConformalCalibration)
    limit, predicted = calibration.limits(level, model.manifest.classes), outputs.predicted
    if model.manifest.classes:
        return LabelSets(model.manifest, _label_misfits(outputs) <= limit)
    with np.errstate(over="ignore"):
        reach = limit * calibration.spread.of_rows(inputs, predicted) ** calibration.power
        least = np.minimum(predicted, 0) if calibration.is_positive else -_LARGEST
        return PredictedRanges(np.maximum(predicted - reach, least), np.minimum(predicted + reach, _LARGEST))


def highest_level(model: TablePredictor) -> float | None:
    return model.part(ConformalCalibration).highest_level if ConformalCalibration in model.parts else None


def _label_misfits(outputs: Outputs) -> np.ndarray:
    """By row and class. Cutting the probabilities makes the smallest sets (Sadinle et al., 2019)."""
    if outputs.scores.ndim == 1:  # they rank as the probabilities do, without the noise of a refit's sigmoid
        return np.column_stack([outputs.scores, -outputs.scores])
    return -(outputs.scores if outputs.probabilities is None else outputs.probabilities)
