"""The rows of a request to /predict."""

import csv
from collections.abc import Callable
from typing import Any

from app.errors import parsed
from app.models.schemas import Model
from app.predictions.answers import answer_rows, as_predictions, warnings_of
from app.predictions.cache import Loaded
from app.predictions.json_text import ItemCounter
from app.predictions.questions import Question, QuestionOrder, check_count
from app.predictions.schemas import PredictQuery, PredictRequest
from pnpe.errors import Invalid


class RowsQuestion(Question):
    def __init__(self, request: PredictRequest, most_rows: int) -> None:
        check_count(len(request.rows), most_rows)
        self.reference, self.request = request.model, request
        self.asked = request

    def count(self, model: Model) -> int:
        return len(self.request.rows)

    def answer(self, loaded: Loaded) -> dict[str, Any]:
        answers = answer_rows(loaded, self.request.rows, self.request)
        return as_predictions(loaded, answers, warnings_of(answers))


class PredictOrder(QuestionOrder):
    def parse(self, body: bytes) -> Question:
        return RowsQuestion(parsed(PredictRequest, body), self.most_rows)

    def screen(self) -> Callable[[bytes], None]:
        rows = ItemCounter()
        return lambda chunk: check_count(rows.feed(chunk), self.most_rows)


def as_request(query: PredictQuery) -> PredictRequest:
    """The POST that asks the same."""
    try:
        rows = [next(csv.reader([line], skipinitialspace=True, strict=True)) or [""] for line in query.x]
    except csv.Error as error:
        raise Invalid("invalid_row", f"Each `x` must be one CSV row ({error}).") from None
    return PredictRequest(model=query.model, rows=rows, **query.asked())
