import json
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic import BaseModel, Field

from app.db.pages import Page, PageRequest
from app.jobs import events, service
from app.jobs.queue import JobQueue
from app.jobs.schemas import Job, Wait
from app.specification import TrainRequest
from app.web.dependencies import CurrentDatabase, CurrentSettings, from_runtime

router = APIRouter(tags=["jobs"])

CurrentQueue = Annotated[JobQueue, from_runtime("queue")]


class ServerEvent(BaseModel):
    id: str
    event: Literal["status", "progress", "end"]
    data: str = Field(description="JSON: the new status, a job's `progress`, or the job.")


_EVENTS_ANSWER: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/event-stream": {"schema": ServerEvent.model_json_schema()}}},
    204: {"description": "`Last-Event-ID` is that of the `end` event."},
}


@router.post("/train", status_code=202)
async def train(
    database: CurrentDatabase,
    settings: CurrentSettings,
    queue: CurrentQueue,
    request: TrainRequest,
    query: Annotated[Wait, Query()],
    response: Response,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Job:
    """Check a training request and queue it."""
    job = await run_in_threadpool(service.submit, database, settings, queue, request, idempotency_key)
    response.headers["Location"] = f"/jobs/{job.id}"
    return await service.wait_for(database, job.id, query.wait)


@router.get("/jobs")
def list_jobs(database: CurrentDatabase, page: Annotated[PageRequest, Query()]) -> Page[Job]:
    return service.list_page(database, page)


@router.get("/jobs/{job_id}")
async def get_job(database: CurrentDatabase, job_id: str, query: Annotated[Wait, Query()]) -> Job:
    return await service.wait_for(database, job_id, query.wait)


@router.get("/jobs/{job_id}/events", response_class=StreamingResponse, responses=_EVENTS_ANSWER)
def follow_job(
    database: CurrentDatabase, job_id: str, last_event_id: Annotated[int, Header(ge=0, lt=10**9)] = 0
) -> Response:
    """Server-sent events from the job's start: `status` and `progress`, then `end` with the job."""
    if events.is_over(database, job_id, last_event_id):
        return Response(status_code=204)  # tells an EventSource not to connect again
    return EventSourceResponse(
        _encoded(events.follow(database, job_id, last_event_id)),
        headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"},
    )


async def _encoded(stream: AsyncIterator[events.Event | None]) -> AsyncIterator[bytes]:
    async for event in stream:
        if event is None:
            yield format_sse_event(comment="waiting")
        else:
            yield format_sse_event(id=str(event.number), event=event.name, data_str=json.dumps(event.data))


@router.post("/jobs/{job_id}/cancel")
def cancel_job(database: CurrentDatabase, queue: CurrentQueue, job_id: str) -> Job:
    return service.cancel(database, queue, job_id)


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(database: CurrentDatabase, job_id: str) -> None:
    """Its model stays."""
    service.remove(database, job_id)
