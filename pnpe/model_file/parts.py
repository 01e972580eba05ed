"""The optional parts that a model file may hold."""

from pnpe.scoring.background import Background
from pnpe.scoring.predictor import Part

PARTS: list[type[Part]] = [Background]
