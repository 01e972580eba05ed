from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from fastapi.concurrency import run_in_threadpool

from app.db.pages import Page, PageRequest
from app.jobs import service
from app.jobs.schemas import Job, Wait
from app.training.request import TrainRequest
from app.web.runtime import CurrentRuntime

router = APIRouter(tags=["jobs"])


@router.post("/train", status_code=202)
async def train(
    runtime: CurrentRuntime,
    request: TrainRequest,
    query: Annotated[Wait, Query()],
    response: Response,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None,
) -> Job:
    """Check a training request and queue it."""
    job = await run_in_threadpool(service.submit, runtime.database, runtime.queue, request, idempotency_key)
    response.headers["Location"] = f"/jobs/{job.id}"
    return await service.wait_for(runtime.database, job.id, query.wait)


@router.get("/jobs")
def list_jobs(runtime: CurrentRuntime, page: Annotated[PageRequest, Query()]) -> Page[Job]:
    return service.list_page(runtime.database, page)


@router.get("/jobs/{job_id}")
async def get_job(runtime: CurrentRuntime, job_id: str, query: Annotated[Wait, Query()]) -> Job:
    return await service.wait_for(runtime.database, job_id, query.wait)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(runtime: CurrentRuntime, job_id: str) -> Job:
    return service.cancel(runtime.database, job_id)


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(runtime: CurrentRuntime, job_id: str) -> None:
    """Its model stays."""
    service.remove(runtime.database, job_id)
