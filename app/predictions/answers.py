"""What a loaded model answers for the rows of a request."""

from collections.abc import Sequence

from app.predictions.schemas import Predictions
from pnpe.features.inputs import as_warnings
from pnpe.features.rows import read_rows
from pnpe.scoring.predictor import TrainedModel


def answer(model_id: str, model: TrainedModel, cautions: list[str], rows: Sequence[object]) -> Predictions:
    inputs, remarks = read_rows(model.schema, rows)
    predicted, scores, probabilities = model.predict(inputs)
    return Predictions(
        model_id=model_id,
        predictions=model.manifest.in_own_terms(predicted),
        scores=scores.tolist(),
        probabilities=None if probabilities is None else probabilities.tolist(),
        warnings=cautions + as_warnings(remarks + model.manifest.pipeline.remarks(inputs)),
    )
