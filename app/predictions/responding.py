"""Sends a question to the API's own scorer or to the pool, by its size."""

from collections.abc import AsyncIterator

from fastapi import Request, Response

from app.predictions.questions import QuestionOrder
from app.predictions.rows import PredictOrder, RowsQuestion
from app.predictions.schemas import PredictRequest
from app.predictions.service import MOST_BODY_BYTES, RowScorer
from app.web.delegating import delegate

_JSON = "application/json"


async def respond_to_body(request: Request, scorer: RowScorer, order: QuestionOrder) -> Response:
    body, rest = bytearray(), request.stream()
    async for chunk in rest:
        body += chunk
        if len(body) > MOST_BODY_BYTES:
            return await delegate(request, order, _chunks(bytes(body), rest), order.screen())
    if answer := await scorer.answer_body(order, bytes(body)):
        return Response(answer, media_type=_JSON)
    return await delegate(request, order, _chunks(bytes(body)))


async def respond_to_query(request: Request, scorer: RowScorer, asked: PredictRequest) -> Response:
    if answer := await scorer.answer(RowsQuestion(asked, scorer.most_rows), is_short=True):
        return Response(answer, media_type=_JSON)
    order = PredictOrder(most_rows=scorer.most_rows)
    return await delegate(request, order, _chunks(asked.model_dump_json().encode()))


async def _chunks(first: bytes, rest: AsyncIterator[bytes] | None = None) -> AsyncIterator[bytes]:
    yield first
    if rest is not None:
        async for chunk in rest:
            yield chunk
