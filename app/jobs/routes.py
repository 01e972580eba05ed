from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic import BaseModel, Field

from app.db.pages import Page, PageRequest
from app.jobs import events, service
from app.jobs.queue import JobQueue
from app.jobs.schemas import Job, Wait
from app.jobs.watching import JobWatcher
from app.specification import TrainRequest
from app.web.callers import while_connected
from app.web.dependencies import CurrentDatabase, CurrentSettings, from_runtime

router = APIRouter(tags=["jobs"])

CurrentQueue = Annotated[JobQueue, from_runtime("queue")]
CurrentWatcher = Annotated[JobWatcher, from_runtime("watcher")]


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
    request: Request,
    settings: CurrentSettings,
    queue: CurrentQueue,
    watcher: CurrentWatcher,
    body: TrainRequest,
    query: Annotated[Wait, Query()],
    response: Response,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Job:
    """Check a training request and queue it."""
    job = await run_in_threadpool(service.submit, watcher.database, settings, queue, body, idempotency_key)
    response.headers["Location"] = f"/jobs/{job.id}"
    return await get_job(request, watcher, job.id, query)


@router.get("/jobs")
def list_jobs(database: CurrentDatabase, page: Annotated[PageRequest, Query()]) -> Page[Job]:
    return service.list_page(database, page)


@router.get("/jobs/{job_id}")
async def get_job(
    request: Request, watcher: CurrentWatcher, job_id: str, query: Annotated[Wait, Query()]
) -> Job:
    return await while_connected(request, service.wait_for(watcher, job_id, query.wait))


@router.get("/jobs/{job_id}/events", response_class=StreamingResponse, responses=_EVENTS_ANSWER)
def follow_job(
    watcher: CurrentWatcher, job_id: str, last_event_id: Annotated[int, Header(ge=0, lt=10**9)] = 0
) -> Response:
    """Server-sent events from the job's start: `status` and `progress`, then `end` with the job."""
    if events.is_over(watcher.database, job_id, last_event_id):
        return Response(status_code=204)  # tells an EventSource not to connect again
    return EventSourceResponse(
        _encoded(events.follow(watcher, job_id, last_event_id)),
        headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"},
    )


async def _encoded(stream: AsyncIterator[list[events.Event]]) -> AsyncIterator[bytes]:
    async for news in stream:
        messages = (
            format_sse_event(id=str(each.number), event=each.name, data_str=each.data) for each in news
        )
        yield b"".join(messages) or format_sse_event(comment="waiting")


@router.post("/jobs/{job_id}/cancel")
def cancel_job(database: CurrentDatabase, queue: CurrentQueue, job_id: str) -> Job:
    return service.cancel(database, queue, job_id)


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(database: CurrentDatabase, job_id: str) -> None:
    """Its model stays."""
    service.remove(database, job_id)
