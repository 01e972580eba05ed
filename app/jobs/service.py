"""Submits, awaits, cancels and deletes jobs."""

import asyncio
import time

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from app.db.engine import Database
from app.db.pages import Page, PageRequest, read_page
from app.errors import Conflict
from app.ids import new_id
from app.jobs import lifecycle, planning
from app.jobs.queue import JobQueue
from app.jobs.schemas import Job
from app.jobs.tables import UNFINISHED, JobRow
from app.models import service as models
from app.settings import Settings
from app.training.request import TrainRequest

_POLL_SECONDS = 0.05


def submit(
    database: Database,
    settings: Settings,
    queue: JobQueue,
    request: TrainRequest,
    idempotency_key: str | None,
) -> Job:
    request, schema = planning.resolve(database, settings, request)
    row = JobRow(id=new_id("job"), request=request.model_dump(), idempotency_key=idempotency_key)
    try:
        with database.transaction() as session:
            session.add(row)
            session.flush()
            if request.promote:
                models.check_features_kept(session, str(request.name), schema.features)
            queue.enqueue(session, row.id)
            return Job.model_validate(row)
    except IntegrityError:
        if idempotency_key is None:
            raise
        return _submitted_before(database, request, idempotency_key)


def _submitted_before(database: Database, request: TrainRequest, idempotency_key: str) -> Job:
    with database.transaction() as session:
        job = Job.model_validate(
            session.scalar(select(JobRow).where(JobRow.idempotency_key == idempotency_key))
        )
    if job.request.model_dump() != request.model_dump():
        raise Conflict(
            "idempotency_key_reused",
            f"Job {job.id} has this Idempotency-Key but another request. Use a new key.",
        )
    return job


def get(database: Database, job_id: str) -> Job:
    with database.transaction() as session:
        return Job.model_validate(JobRow.get(session, job_id))


async def wait_for(database: Database, job_id: str, seconds: float) -> Job:
    """The job as soon as it ends, or as it stands after `seconds`. Waiting holds no thread."""
    deadline = time.monotonic() + seconds
    while True:
        job = await asyncio.to_thread(get, database, job_id)
        if job.status not in UNFINISHED or time.monotonic() >= deadline:
            return job
        await asyncio.sleep(_POLL_SECONDS)


def list_page(database: Database, request: PageRequest) -> Page[Job]:
    return read_page(database, JobRow, request, Job.model_validate)


def cancel(database: Database, job_id: str) -> Job:
    """A job that has already ended stays as it is."""
    with database.transaction() as session:
        lifecycle.cancel(session, JobRow.get(session, job_id).id)
    return get(database, job_id)


def remove(database: Database, job_id: str) -> None:
    with database.transaction() as session:
        row = JobRow.get(session, job_id)
        if row.status in UNFINISHED:
            raise Conflict("job_unfinished", f"The job is {row.status}. Cancel it first.")
        session.execute(delete(JobRow).where(JobRow.id == job_id))
