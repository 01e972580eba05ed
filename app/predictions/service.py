"""Predictions for the rows of a request."""

import csv
from collections.abc import Sequence
from functools import lru_cache

from app.db.engine import Database
from app.errors import Invalid
from app.features.inputs import as_warnings
from app.features.rows import read_rows
from app.models import service as models
from app.predictions.schemas import Predictions
from app.training.classifier import Classifier

_LOADED_MODELS = 16


class Predictor:
    def __init__(self, database: Database) -> None:
        self._database = database
        # A model never changes, so only the name has to be looked up afresh.
        self._loaded = lru_cache(_LOADED_MODELS)(self._load)

    def predict(self, reference: str, rows: Sequence[object]) -> Predictions:
        model_id = models.find_id(self._database, reference)
        classifier, cautions = self._loaded(model_id)
        inputs, remarks = read_rows(classifier.schema, rows)
        codes, scores = classifier.predict(inputs)
        return Predictions(
            model_id=model_id,
            predictions=[classifier.manifest.classes[code] for code in codes],
            scores=scores.tolist(),
            probabilities=None,
            warnings=cautions + as_warnings(remarks + classifier.manifest.pipeline.remarks(inputs)),
        )

    def predict_csv(self, reference: str, lines: list[str]) -> Predictions:
        try:
            rows = [next(csv.reader([line], skipinitialspace=True, strict=True)) or [""] for line in lines]
        except csv.Error as error:
            raise Invalid("invalid_row", f"Each `x` must be one CSV row ({error}).") from None
        return self.predict(reference, rows)

    def _load(self, model_id: str) -> tuple[Classifier, list[str]]:
        classifier, report = models.load(self._database, model_id)
        return classifier, report.cautions()
