"""What the protocols for predictions share: a body that the API or, if it is large, the pool answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from app.models.schemas import Model
from app.predictions.cache import Loaded, load_in_pool
from app.predictions.explaining import SHARE_FOR_ROWS, checked_seconds
from app.predictions.json_text import write_json
from app.processes.orders import Context, Lane, Order, Receipt
from app.settings import MEGABYTE
from pnpe.errors import TooLarge
from pnpe.scoring.options import NO_OPTIONS, PredictionOptions

_LARGE_BODY_BYTES = 8 * MEGABYTE


def check_count(rows: int, most: int) -> None:
    if rows > most:
        raise TooLarge(
            "too_large",
            f"The request has more `rows` than the limit of {most:,}. "
            "Send them in parts or as a file, or raise PNPE_MAX_PREDICT_ROWS.",
        )


class Question(ABC):
    """A parsed request for predictions."""

    reference: str  # to the model
    asked: PredictionOptions = NO_OPTIONS

    @abstractmethod
    def count(self, model: Model) -> int:
        """Its rows."""

    @abstractmethod
    def answer(self, loaded: Loaded) -> dict[str, Any]:
        """The body, for `write_json`."""


class QuestionOrder(Order):
    """A protocol's way of reading a body."""

    most_rows: int

    @abstractmethod
    def parse(self, body: bytes) -> Question: ...

    @abstractmethod
    def screen(self) -> Callable[[bytes], None]:
        """A function for a large body's chunks, which refuses too many rows before any is parsed."""

    def lane(self, input_bytes: int) -> Lane:
        return "many_rows" if input_bytes > _LARGE_BODY_BYTES else "rows"

    def run(self, context: Context) -> Receipt:
        question = self.parse(context.input.read_bytes())
        loaded = load_in_pool(context.database, question.reference)
        check_count(rows := question.count(loaded.description), self.most_rows)
        checked_seconds(loaded, question.asked, rows, context.settings, SHARE_FOR_ROWS)
        with context.output.open("wb") as output:
            write_json(output, question.answer(loaded))
        return Receipt(id=loaded.description.id, counts=loaded.tally.take())
