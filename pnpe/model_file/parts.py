"""The optional parts that a model file may hold."""

from pnpe.analysis.drift.reference import Reference
from pnpe.analysis.intervals import ConformalCalibration
from pnpe.analysis.remeasuring import HeldOutChances
from pnpe.scoring.background import Background
from pnpe.scoring.predictor import ModelPart

PARTS: list[type[ModelPart]] = [Reference, Background, ConformalCalibration, HeldOutChances]
