"""Carries out a request's options."""

from pnpe.features.inputs import Inputs
from pnpe.scoring.answer import Addition, Answer
from pnpe.scoring.options import PredictionOptions
from pnpe.scoring.predictor import Outputs, TablePredictor


def answer(
    model: TablePredictor, inputs: Inputs, outputs: Outputs, warnings: list[str], options: PredictionOptions
) -> Answer:
    additions: dict[str, Addition] = {}
    return Answer(inputs, outputs, warnings, additions)
