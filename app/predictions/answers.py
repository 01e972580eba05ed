"""A model's outputs, as the fields of `Predictions`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import pnpe
from app.predictions.cache import Loaded
from app.predictions.json_text import listed_lazily
from pnpe.multi_target import merged_warnings
from pnpe.scoring.answer import Answer
from pnpe.scoring.options import NO_OPTIONS, PredictionOptions

Spread: TypeAlias = Callable[[Iterable[Any]], Iterable[Any]]


def answer_rows(
    loaded: Loaded, rows: Sequence[object], options: PredictionOptions = NO_OPTIONS
) -> dict[str, Answer]:
    """By the names of `Model.members`. The rows are counted."""
    answers = {
        name: each.answer_rows(rows, asked) for name, (each, asked) in loaded.model.members(options).items()
    }
    loaded.tally.add(answers)
    return answers


def warnings_of(answers: Mapping[str, Answer]) -> list[str]:
    return merged_warnings({name: each.warnings for name, each in answers.items()})


def as_predictions(
    loaded: Loaded, answers: Mapping[str, Answer], warnings: list[str], spread: Spread = lambda values: values
) -> dict[str, Any]:
    """`spread` puts whatever there is one of for each row in the row's place."""
    model = loaded.model
    if model.targets:
        fields = _by_target({name: _by_row(model.targets[name], each) for name, each in answers.items()})
    else:
        fields = _by_row(model, answers[""])
    return {
        "model_id": loaded.description.id,
        **{name: None if rows is None else spread(rows) for name, rows in fields.items()},
        "classes": model.classes,
        "warnings": warnings,
    }


def _by_row(model: pnpe.Model, answer: Answer) -> dict[str, Iterable[Any] | None]:
    predicted, scores, probabilities = answer.outputs
    return {
        "predictions": model.predictor.manifest.in_own_terms(predicted),
        "scores": listed_lazily(scores),
        "probabilities": None if probabilities is None else listed_lazily(probabilities),
        **{name: each.by_row() for name, each in answer.additions.items()},
    }


def _by_target(targets: Mapping[str, Mapping[str, Iterable[Any] | None]]) -> dict[str, Iterable[Any] | None]:
    """In each field, a row is an object by the targets that have that field."""
    fields: dict[str, Iterable[Any] | None] = {}
    for field in dict.fromkeys(chain.from_iterable(targets.values())):
        having = {name: rows for name, each in targets.items() if (rows := each.get(field)) is not None}
        fields[field] = _objects(having) if having else None
    return fields


def _objects(columns: Mapping[str, Iterable[Any]]) -> Iterable[dict[str, Any]]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
