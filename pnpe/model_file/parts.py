"""The optional parts that a model file may hold."""

from pnpe.analysis.drift.reference import Reference
from pnpe.analysis.intervals import Calibration
from pnpe.analysis.remeasuring import HeldOutChances
from pnpe.scoring.background import Background
from pnpe.scoring.predictor import Part

PARTS: list[type[Part]] = [Reference, Background, Calibration, HeldOutChances]
