"""What a cut may be asked to achieve, and the cut on a curve that does."""

from typing import Annotated, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from pnpe.analysis.curves import Curve

Wanted = Annotated[float, Field(gt=0, le=1)]

_FEWEST_FLAGGED = 20  # rows; fewer reach any precision by luck
_STANDARD_ERRORS = 2.0
_NEAR_TOP = 0.2  # of the share; tied probabilities can leave no cut nearer
_ROUNDING = 1e-9


class Choice(NamedTuple):
    threshold: float  # as the curve has them
    is_met: bool = True


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class RecallAim(_Strict):
    name: ClassVar[Literal["recall"]] = "recall"
    recall: Wanted = Field(description="Find this share of the positive rows, and flag as few as that takes.")

    def meet(self, curve: Curve) -> Choice:
        """A new positive row is as likely to take any place among these, which makes one more than rows."""
        needed = min(self.recall * (1 + 1 / (curve.share * curve.rows)), 1)
        return Choice(curve.thresholds[np.argmax(curve.recall >= needed - _ROUNDING)])


class PrecisionAim(_Strict):
    name: ClassVar[Literal["precision"]] = "precision"
    precision: Wanted = Field(
        description="Find as many as can be, while this share of the flagged is positive."
    )

    def meet(self, curve: Curve) -> Choice:
        """If no cut does, the one that comes nearest."""
        is_sound = curve.flagged >= min(_FEWEST_FLAGGED / curve.rows, curve.share / 2)
        wanted = min(self.precision, curve.precision[is_sound].max()) - _ROUNDING
        place = np.where(is_sound & (curve.precision >= wanted), curve.recall, -1).argmax()
        return Choice(curve.thresholds[place], bool(curve.precision[place] >= self.precision - _ROUNDING))


class TopAim(_Strict):
    name: ClassVar[Literal["top"]] = "top"
    top: Wanted = Field(description="Flag this share of all the rows.")

    def meet(self, curve: Curve) -> Choice:
        misses = np.abs(curve.flagged - self.top)
        is_near = misses.min() <= max(_NEAR_TOP * self.top, 1 / curve.rows)
        return Choice(curve.thresholds[misses.argmin()], bool(is_near))


class Costs(_Strict):
    false_positive: float = Field(gt=0, le=1e30)
    false_negative: float = Field(gt=0, le=1e30)


class CostsAim(_Strict):
    name: ClassVar[Literal["costs"]] = "costs"
    costs: Costs = Field(description="Make the total cost of the mistakes least.")

    def meet(self, curve: Curve) -> Choice:
        """True probabilities are best cut at the false positive's share of the two costs.

        The cheapest cut on the curve is noisier, so it is taken only if it is cheaper beyond chance.
        """
        alarm = self.costs.false_positive / (self.costs.false_positive + self.costs.false_negative)
        prices, thresholds = np.array([alarm, 1 - alarm]), np.append(curve.thresholds, [1.0, alarm])
        recall, flagged = curve.at(thresholds)
        mistakes = curve.rows * np.column_stack([flagged - curve.share * recall, curve.share * (1 - recall)])
        saved = mistakes[-1] - mistakes[cheapest := (mistakes @ prices).argmin()]
        is_clear = saved @ prices > _STANDARD_ERRORS * np.sqrt(np.abs(saved) @ prices**2)
        return Choice(thresholds[cheapest] if is_clear else alarm)


Aim: TypeAlias = RecallAim | PrecisionAim | TopAim | CostsAim
