"""What a loaded model answers."""

from collections.abc import Sequence

import pnpe
from app.predictions.schemas import Predictions
from pnpe.scoring.predictor import Outputs


def answer(model_id: str, model: pnpe.Model, rows: Sequence[object]) -> Predictions:
    return as_predictions(model_id, model, *model.score_rows(rows))


def as_predictions(model_id: str, model: pnpe.Model, outputs: Outputs, warnings: list[str]) -> Predictions:
    manifest = model.predictor.manifest
    return Predictions(
        model_id=model_id,
        predictions=manifest.in_own_terms(outputs.predicted),
        scores=outputs.scores.tolist(),
        probabilities=None if outputs.probabilities is None else outputs.probabilities.tolist(),
        classes=manifest.classes,
        warnings=warnings,
    )
