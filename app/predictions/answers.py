"""A model's outputs, as the fields of `Predictions`."""

from collections.abc import Callable, Iterable
from typing import Any

from app.predictions.cache import Loaded
from app.predictions.json_text import listed_lazily
from pnpe.scoring.answer import Answer


def as_predictions(
    loaded: Loaded,
    answer: Answer,
    spread: Callable[[Iterable[Any]], Iterable[Any]] = lambda values: values,
) -> dict[str, Any]:
    """`spread` puts whatever there is one of for each row in the row's place."""
    manifest, outputs = loaded.model.predictor.manifest, answer.outputs
    probabilities = outputs.probabilities
    return {
        "model_id": loaded.description.id,
        "predictions": spread(manifest.in_own_terms(outputs.predicted)),
        "scores": spread(listed_lazily(outputs.scores)),
        "probabilities": None if probabilities is None else spread(listed_lazily(probabilities)),
        "classes": manifest.classes,
        **{name: spread(each.by_row()) for name, each in answer.additions.items()},
        "warnings": answer.warnings,
    }
