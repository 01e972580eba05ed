"""Carries out a request's options."""

from pnpe.analysis.reasons import explain
from pnpe.features.inputs import Inputs
from pnpe.scoring.answer import Addition, Answer
from pnpe.scoring.options import PredictionOptions
from pnpe.scoring.predictor import Outputs, TablePredictor


def answer(
    model: TablePredictor, inputs: Inputs, outputs: Outputs, warnings: list[str], options: PredictionOptions
) -> Answer:
    additions: dict[str, Addition] = {}
    if options.explain is not None:
        additions["explanations"] = explain(model, inputs, outputs, options.explain)
    return Answer(inputs, outputs, warnings, additions)
