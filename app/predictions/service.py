"""Answers the questions that are small enough for the API's own process."""

import asyncio
import threading

from anyio import to_thread
from pydantic_core import to_json

from app.db.engine import Database
from app.drift.recorder import Recorder
from app.predictions.cache import Loaded, ModelCache
from app.predictions.explaining import SHARE_FOR_ROWS, checked_seconds
from app.predictions.questions import Question, QuestionOrder, check_count
from app.settings import MEGABYTE, Settings

# The work is about the rows times the model's size. Up to the first, it costs as much as handing it to a
# thread. Past the second it takes a good part of a second, and should stop if its caller does.
_QUICK_WORK, _MOST_WORK = 16 * MEGABYTE, 64_000 * MEGABYTE
_MOST_SECONDS = 0.5  # likewise, of explaining
_QUICK_ROWS, _QUICK_BODY_BYTES = 16, 8192
# Parsing more than this, or spelling more scores, would hold the interpreter's lock for too long.
MOST_BODY_BYTES, _MOST_SCORES = MEGABYTE, 200_000
_BODIES_AT_ONCE = 4


class RowScorer:
    def __init__(
        self, database: Database, settings: Settings, warmed: threading.Event, recorder: Recorder
    ) -> None:
        self._recorder = recorder
        self.cache = ModelCache(database, settings)
        self.most_rows, self._warmed = settings.max_predict_rows, warmed
        self._settings = settings
        self._turns = asyncio.Semaphore(_BODIES_AT_ONCE)

    async def answer_body(self, order: QuestionOrder, body: bytes) -> bytes | None:
        """JSON, or None if it is work for the pool."""
        if len(body) <= _QUICK_BODY_BYTES:
            return await self.answer(order.parse(body), is_short=True)
        async with self._turns:
            return await self.answer(await to_thread.run_sync(order.parse, body), is_short=False)

    async def answer(self, question: Question, is_short: bool) -> bytes | None:
        """Likewise. The rows of a short question cannot take long to read."""
        loaded = await self.cache.get(question.reference)
        rows = question.count(loaded.description)
        check_count(rows, self.most_rows)
        work = rows * loaded.file_bytes
        if question.asked.explain is not None:
            given = loaded, question.asked, rows, self._settings, SHARE_FOR_ROWS
            if await to_thread.run_sync(checked_seconds, *given) > _MOST_SECONDS:
                return None
        elif is_short and rows <= _QUICK_ROWS and work <= _QUICK_WORK and self._warmed.is_set():
            return self._answer_here(question, loaded)
        if work > _MOST_WORK or rows * loaded.scores_per_row > _MOST_SCORES:
            return None
        return await to_thread.run_sync(self._answer_here, question, loaded)

    def _answer_here(self, question: Question, loaded: Loaded) -> bytes:
        answer = to_json(question.answer(loaded))
        self._recorder.note(loaded.description.id, loaded.tally)
        return answer
