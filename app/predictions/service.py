"""The one predictor behind every way of asking."""

import csv
from collections.abc import Sequence
from functools import lru_cache

from app.db.engine import Database
from app.errors import Invalid, quoted
from app.models import service as models
from app.predictions.schemas import Predictions
from app.tabular.features import Row
from app.training.classifier import Classifier

_LOADED_MODELS = 16
_UNCONVERGED = "This model did not reach its tolerance. Its `warnings` say what to change."


class Predictor:
    def __init__(self, database: Database) -> None:
        self._database = database
        # A model never changes, so only the name has to be looked up afresh.
        self._loaded = lru_cache(_LOADED_MODELS)(self._load)

    def predict(self, reference: str, rows: Sequence[object]) -> Predictions:
        with self._database.transaction() as session:
            model_id = models.find(session, reference).id
        classifier, warnings = self._loaded(model_id)
        values = classifier.features.from_rows([_as_row(row, number) for number, row in enumerate(rows, 1)])
        codes, scores = classifier.predict(values)
        return Predictions(
            model_id=model_id,
            predictions=[classifier.classes[code] for code in codes],
            scores=scores.tolist(),
            probabilities=None,
            warnings=warnings,
        )

    def predict_csv(self, reference: str, lines: list[str]) -> Predictions:
        try:
            rows = [next(csv.reader([line], skipinitialspace=True, strict=True)) for line in lines]
        except csv.Error as error:
            raise Invalid("invalid_row", f"Each `x` must be one CSV row ({error}).") from None
        return self.predict(reference, rows)

    def _load(self, model_id: str) -> tuple[Classifier, list[str]]:
        classifier, report = models.load(self._database, model_id)
        return classifier, [] if report.certificate["converged"] else [_UNCONVERGED]


def _as_row(row: object, number: int) -> Row:
    if not isinstance(row, list | dict):
        raise Invalid(
            "invalid_row",
            f"`rows` is a list of rows, each a list or an object, but row {number} is {quoted(row)}.",
        )
    return row
