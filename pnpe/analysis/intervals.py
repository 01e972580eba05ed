"""Split conformal prediction: ranges for numbers, and sets of labels for classes.

Each calibration row has a misfit: its error over its spread, or how little the model favoured its label. An
interval holds every answer whose misfit is no larger than that of the wanted share of those rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from pnpe.analysis.spread import Spread
from pnpe.analysis.unseen import Unseen, effective_rows
from pnpe.errors import Invalid
from pnpe.features.arrays import Floats
from pnpe.features.inputs import Inputs
from pnpe.scoring.answer import Addition
from pnpe.scoring.output import as_text
from pnpe.scoring.predictor import Manifest, Outputs, Part, TablePredictor

_MOST_MISFITS = 1000  # to store, which puts the levels a tenth of a point apart
# Ranges are narrowest on average if they grow less than the errors do, and hardly at all if the spread is
# mostly noise. The calibration rows choose among these powers of it, by the width at the usual levels.
_POWERS, _USUAL_LEVELS = (0.1, 0.4, 0.7, 1.0), np.linspace(0.8, 0.95, 8)
_ROUNDING = 1e-9
_LARGEST = np.finfo(float).max


class Calibration(Part):
    """Rising misfits, each with the share of new rows whose own will be no larger."""

    member: ClassVar = "calibration.json"
    purpose: ClassVar = "give intervals"

    misfits: Floats = np.zeros(0)
    levels: Floats = np.zeros(0)
    spread: Spread = Spread()
    power: float = Field(default=1.0, ge=0, le=1)
    is_positive: bool = False  # no target was below 0, so no range is

    @classmethod
    def for_labels(cls, rows: Unseen) -> Self:
        by_class = _label_misfits(rows.outputs)
        own = by_class[np.arange(len(by_class)), rows.truth.clip(max=by_class.shape[1] - 1)]
        # No set holds a label that is not a class.
        return cls(**_ranked(np.where(rows.truth < by_class.shape[1], own, _LARGEST), rows.weights))

    @classmethod
    def for_numbers(cls, rows: Unseen, spread: Spread, is_positive: bool) -> Self:
        predicted = rows.outputs.predicted
        sizes, spreads = np.abs(rows.truth - predicted), spread.of_rows(rows.inputs, predicted)
        power = min(
            _POWERS,
            key=lambda power: (
                np.quantile(sizes / spreads**power, _USUAL_LEVELS).mean() * (spreads**power).mean()
            ),
        )
        ranked = _ranked(sizes / spreads**power, rows.weights)
        return cls(**ranked, spread=spread, power=power, is_positive=is_positive)

    def fits(self, model: TablePredictor) -> bool:
        return (
            self.misfits.ndim == 1
            and self.misfits.shape == self.levels.shape
            and all(
                np.isfinite(each).all() and (each[1:] >= each[:-1]).all()
                for each in (self.misfits, self.levels)
            )
            and bool(model.manifest.classes or (self.misfits >= 0).all())
            and self.spread.fits(model.schema)
        )

    @property
    def highest_level(self) -> float | None:
        return float(np.floor((self.levels[-1] + _ROUNDING) * 1e6) / 1e6) if len(self.levels) else None

    def limit(self, level: float) -> float:
        if self.highest_level is None:
            raise Invalid(
                "too_few_rows",
                "Intervals are set on rows that the model was not trained on, and it had none. "
                "Retrain it with `validation` above 0, or with a test set.",
            )
        if level - _ROUNDING > self.levels[-1]:
            raise Invalid(
                "too_few_rows",
                f"This model had too few held-out rows for an `interval` of {level:g}. Ask for at most "
                f"{self.highest_level:g}, or retrain it with more rows held out.",
            )
        return float(self.misfits[np.searchsorted(self.levels, level - _ROUNDING)])


@dataclass(frozen=True)
class Ranges(Addition):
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
    calibration = model.part(Calibration)
    limit, predicted = calibration.limit(level), outputs.predicted
    if model.manifest.classes:
        return LabelSets(model.manifest, _label_misfits(outputs) <= limit)
    with np.errstate(over="ignore"):
        reach = limit * calibration.spread.of_rows(inputs, predicted) ** calibration.power
        least = np.minimum(predicted, 0) if calibration.is_positive else -_LARGEST
        return Ranges(np.maximum(predicted - reach, least), np.minimum(predicted + reach, _LARGEST))


def highest_level(model: TablePredictor) -> float | None:
    return model.part(Calibration).highest_level if Calibration in model.parts else None


def _label_misfits(outputs: Outputs) -> np.ndarray:
    """By row and class. The likeliest labels first make the smallest sets (Sadinle et al., 2019)."""
    favour = outputs.scores if outputs.probabilities is None else outputs.probabilities
    return np.column_stack([favour, -favour]) if favour.ndim == 1 else -favour


def _ranked(misfits: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """A new row is as likely to take any place among these, which makes one place more than rows."""
    order, rows = np.argsort(misfits), effective_rows(weights)
    levels = np.cumsum(weights[order] / weights.max())
    levels *= rows / (rows + 1) / levels[-1]
    kept = np.unique(np.linspace(0, len(order) - 1, _MOST_MISFITS).round().astype(np.intp))
    return {"misfits": misfits[order[kept]].clip(max=_LARGEST), "levels": levels[kept]}
