"""What a loaded model answers for the rows of a request."""

from collections.abc import Sequence

from app.features.inputs import as_warnings
from app.features.rows import read_rows
from app.predictions.schemas import Predictions
from app.training.model import TrainedModel


def answer(model_id: str, model: TrainedModel, cautions: list[str], rows: Sequence[object]) -> Predictions:
    inputs, remarks = read_rows(model.schema, rows)
    codes, scores, _ = model.predict(inputs)
    return Predictions(
        model_id=model_id,
        predictions=[model.manifest.classes[code] for code in codes],
        scores=scores.tolist(),
        probabilities=None,
        warnings=cautions + as_warnings(remarks + model.manifest.pipeline.remarks(inputs)),
    )
