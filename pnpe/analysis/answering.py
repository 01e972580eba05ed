"""Carries out a request's options."""

from pnpe.analysis.intervals import intervals
from pnpe.analysis.reasons import explain
from pnpe.analysis.thresholds import relabelled
from pnpe.features.inputs import Inputs
from pnpe.scoring.answer import Addition, Answer
from pnpe.scoring.options import PredictionOptions
from pnpe.scoring.predictor import Outputs, TablePredictor


def answer(
    model: TablePredictor, inputs: Inputs, outputs: Outputs, warnings: list[str], options: PredictionOptions
) -> Answer:
    additions: dict[str, Addition] = {}
    if options.threshold is not None:
        outputs = relabelled(model.manifest, outputs, options.threshold)
    if options.interval is not None:
        additions["intervals"] = intervals(model, inputs, outputs, options.interval)
    if options.explain is not None:
        additions["explanations"] = explain(model, inputs, outputs, options.explain)
    return Answer(inputs, outputs, warnings, additions)
