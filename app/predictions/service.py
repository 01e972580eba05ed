"""Predictions for the rows of a request."""

import csv
from collections.abc import Sequence
from functools import lru_cache

from app.db.engine import Database
from app.errors import Invalid
from app.models import service as models
from app.predictions.answers import answer
from app.predictions.schemas import Predictions
from app.training.model import TrainedModel

_LOADED_MODELS = 16


class Predictor:
    def __init__(self, database: Database) -> None:
        self._database = database
        # A model never changes, so only the name has to be looked up afresh.
        self._loaded = lru_cache(_LOADED_MODELS)(self._load)

    def predict(self, reference: str, rows: Sequence[object]) -> Predictions:
        model_id = models.find_id(self._database, reference)
        model, cautions = self._loaded(model_id)
        return answer(model_id, model, cautions, rows)

    def predict_csv(self, reference: str, lines: list[str]) -> Predictions:
        try:
            rows = [next(csv.reader([line], skipinitialspace=True, strict=True)) or [""] for line in lines]
        except csv.Error as error:
            raise Invalid("invalid_row", f"Each `x` must be one CSV row ({error}).") from None
        return self.predict(reference, rows)

    def _load(self, model_id: str) -> tuple[TrainedModel, list[str]]:
        model, report = models.load(self._database, model_id)
        return model, report.cautions()
