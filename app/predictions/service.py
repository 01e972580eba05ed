"""Predictions for the rows of a request."""

import csv
import threading
from collections.abc import Sequence
from functools import partial

from anyio import to_thread

from app.db.engine import Database
from app.predictions.answers import answer
from app.predictions.cache import ModelCache
from app.predictions.schemas import Predictions
from app.settings import MEGABYTE, Settings
from pnpe.errors import Invalid, TooLarge

# Rows times the model's size. Up to this, scoring costs about as much as handing it to a thread.
_QUICK_BYTES = 16 * MEGABYTE
_QUICK_ROWS = 16


class RowScorer:
    def __init__(self, database: Database, settings: Settings, warmed: threading.Event) -> None:
        self.cache = ModelCache(database, settings)
        self._most_rows, self._warmed = settings.max_predict_rows, warmed

    async def predict(self, reference: str, rows: Sequence[object], short: bool = False) -> Predictions:
        """`short` rows came in a URL, so that reading them cannot take long."""
        self.check_count(len(rows))
        description, model, file_bytes = await self.cache.get(reference)
        work = partial(answer, description.id, model, rows)
        is_quick = short and len(rows) <= _QUICK_ROWS and len(rows) * file_bytes <= _QUICK_BYTES
        return work() if is_quick and self._warmed.is_set() else await to_thread.run_sync(work)

    async def predict_csv(self, reference: str, lines: list[str]) -> Predictions:
        try:
            rows = [next(csv.reader([line], skipinitialspace=True, strict=True)) or [""] for line in lines]
        except csv.Error as error:
            raise Invalid("invalid_row", f"Each `x` must be one CSV row ({error}).") from None
        return await self.predict(reference, rows, short=True)

    def check_count(self, rows: int) -> None:
        if rows > self._most_rows:
            raise TooLarge(
                "too_large",
                f"The request has {rows:,} `rows`, and the limit is {self._most_rows:,}. "
                "Send them in parts or as a file, or raise PNPE_MAX_PREDICT_ROWS.",
            )
